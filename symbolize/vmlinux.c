#include "symbolize/vmlinux.h"

#include "base/decompress.h"
#include "base/file.h"
#include "symbolize/elf_symbols.h"

void vmlinux_list_places(const char *release, string_list *paths)
{
	static const char *const places[][2] = {
		{ "/usr/lib/debug/boot/vmlinux-", "" },	       // Debian and Ubuntu
		{ "/usr/lib/debug/lib/modules/", "/vmlinux" }, // Fedora
		{ "/lib/modules/", "/build/vmlinux" },
		{ "/boot/vmlinux-", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		vector_push(paths, string_format("%s%s%s", places[i][0], release, places[i][1]));
}

char *vmlinux_advice(const char *release)
{
	return string_format("install linux-image-%s-dbg (Debian), linux-image-%s-dbgsym (Ubuntu) "
			     "or kernel-debuginfo-%s (Fedora)",
			     release, release, release);
}

char *vmlinux_running_build_id(void)
{
	AUTO_VECTOR byte_buffer notes = { 0 };

	kernel_file_read("/sys/kernel/notes", &notes);
	return build_id_in_notes(cursor_over(notes.items, notes.count));
}

static bool is_boot_image(const char *path)
{
	AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path);
	u8 start[0x206];

	return fd >= 0 && file_read_at(fd, start, sizeof(start), 0) == 0 &&
	       (compression_of(start, sizeof(start)) != COMPRESSION_NONE ||
		memcmp(start, "MZ", 2) == 0 || memcmp(start + 0x202, "HdrS", 4) == 0);
}

int vmlinux_open(const char *path, const char *build_id, const char *release, struct binary **ret,
		 struct error *error)
{
	AUTO_FREE char *advice = vmlinux_advice(release);
	AUTO(binary) struct binary *binary = NULL;
	int err = binary_open(AT_FDCWD, path, &binary);
	u64 text_start;

	if (err == -ENOEXEC && is_boot_image(path))
		return fail(error, err,
			    "%s is a compressed boot image (vmlinuz), which has no symbols; "
			    "for the uncompressed vmlinux, %s",
			    path, advice);
	if (err == -ENOEXEC || err == -ENODEV)
		return fail(error, err, "%s is not an ELF file, so not a vmlinux; %s", path,
			    advice);
	if (err)
		return fail(error, err, "cannot open the vmlinux %s: %s; check the path, or %s",
			    path, strerror(-err), advice);
	if (build_id && !*build_id)
		return fail(error, -ESTALE,
			    "kernel %s has no build ID to check %s against; leave out --vmlinux",
			    release, path);
	if (build_id && !string_equal(binary->build_id, build_id))
		return fail(
			error, -ESTALE,
			"%s is another build: its build ID is %s, and that of kernel %s is %s; %s",
			path, *binary->build_id ? binary->build_id : "missing", release, build_id,
			advice);
	if (!elf_symbols_value(binary, "_stext", &text_start))
		return fail(error, -ENOEXEC, "%s is stripped of its symbols; %s", path, advice);
	*ret = TAKE(binary);
	return 0;
}
