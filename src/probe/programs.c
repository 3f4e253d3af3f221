#include "src/probe/programs.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <glob.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/file.h"
#include "src/resolve/opener.h"
#include "src/resolve/procfs.h"
#include "symbolize/debug_file.h"

#define MAX_COMMAND_WORDS 64
#define WORD_SEPARATORS " \t\n;&|=:'\"()"

struct process_reader {
	struct programs *programs;
	u32 pid;
};

static void destroy_last(struct programs *programs)
{
	struct program *program = programs->all.items[--programs->all.count];

	free(program->path);
	binary_destroy(program->binary);
	binary_destroy(program->debug);
	symbol_table_deinit(&program->symbols);
	free(program);
}

void programs_deinit(struct programs *programs)
{
	while (programs->all.count)
		destroy_last(programs);
	vector_deinit(&programs->all);
	table_clear(&programs->dropped.base);
}

void programs_drop_last(struct programs *programs)
{
	if (!programs->dropped.count)
		programs->dropped.base = SET_OF(struct file_identity);
	table_intern(&programs->dropped.base, &(*vector_last(&programs->all))->identity);
	destroy_last(programs);
}

static struct program *find_file(const struct programs *programs,
				 const struct file_identity *identity)
{
	vector_each(program, &programs->all)
		if (memcmp(&(*program)->identity, identity, sizeof(*identity)) == 0)
			return *program;
	return NULL;
}

/* Takes @fd, which may be an error. Returns the program, new or not, or NULL if it is none. */
static struct program *add(struct programs *programs, const char *path, int fd,
			   const struct mapping_site *site)
{
	AUTO_CLOSE int file = fd;
	struct binary *binary;
	struct stat status;

	if (file < 0 || fstat(file, &status))
		return NULL;

	struct file_identity identity = { status.st_dev, status.st_ino,
					  nanoseconds_of(status.st_mtim) };
	struct program *program = find_file(programs, &identity);
	if (program || table_find(&programs->dropped.base, &identity) ||
	    binary_create(TAKE_FD(file), &binary))
		return program;
	program = NEW(struct program);
	*program = (struct program){
		.path = string_copy(path),
		.binary = binary,
		.debug = site ? opener_find_debug_file(site, binary)
			      : debug_file_find(binary, AT_FDCWD, path),
		.identity = identity,
	};
	vector_push(&programs->all, program);
	return program;
}

static struct program *add_path(struct programs *programs, const char *path)
{
	AUTO_FREE char *resolved = realpath(path, NULL);

	return resolved ? add(programs, resolved, file_open_regular(AT_FDCWD, resolved), NULL)
			: NULL;
}

struct program *programs_add_copy(struct programs *programs, const char *path,
				  const struct binary *binary)
{
	size_t count = programs->all.count;
	struct program *program = add(programs, path, fcntl(binary->fd, F_DUPFD_CLOEXEC, 0), NULL);

	return programs->all.count > count ? program : NULL;
}

static void add_mapping(void *context, const struct mmap_record *mapping)
{
	const struct process_reader *reader = context;
	struct mapping_site site = { *mapping, .pid = reader->pid, .time = monotonic_now() };
	AUTO_FREE char *path = mapping_site_trim(&site);

	if (path[0] == '/')
		add(reader->programs, path, opener_open_mapped(&site), &site);
}

void programs_add_process(struct programs *programs, u32 pid)
{
	AUTO_VECTOR id_vector threads = { 0 };

	// A main thread that has exited shows no mappings, though the others live on.
	procfs_threads(pid, &threads);
	for (size_t i = 0; i < MIN(threads.count, 2); i++)
		procfs_mappings(threads.items[i], add_mapping,
				&(struct process_reader){ programs, threads.items[i] });
}

/* Even for a listing, the dynamic linker runs the auditing libraries that a file asks for. */
static bool asks_for_audit(struct binary *binary)
{
	const GElf_Phdr *dynamic = binary_segment(binary, PT_DYNAMIC);
	Elf64_Dyn entry;

	for (u64 at = dynamic->p_vaddr; binary_read(binary, at, &entry, sizeof(entry)) &&
					entry.d_tag != DT_AUDIT && entry.d_tag != DT_DEPAUDIT;
	     at += sizeof(entry))
		if (entry.d_tag == DT_NULL)
			return false;
	return true;
}

/* As ldd does it, but always with our own dynamic linker, so that nothing of @program runs. */
static void add_needed(struct programs *programs, const struct program *program)
{
	AUTO_CLOSE int listing = memfd_create("libraries", MFD_CLOEXEC);
	SCOPED(string_list) string_list words = { 0 };
	AUTO_VECTOR byte_buffer text = { 0 };
	Dl_info linker;
	pid_t child;

	if (!binary_segment(program->binary, PT_DYNAMIC) || asks_for_audit(program->binary) ||
	    !dladdr((void *)getauxval(AT_BASE), &linker) ||
	    child_start((const char *[]){ linker.dli_fname, "--list", program->path, NULL },
			(int[]){ -1, listing, listing, -1 }, &child))
		return;
	child_succeeds(child);
	lseek(listing, 0, SEEK_SET);
	file_read_all(listing, MIB, &text);
	string_list_split(&words, buffer_text(&text), "\n");
	vector_each(line, &words) {
		char *path = strstr(*line, "=> /") ? strstr(*line, "=> /") + strlen("=> ") : *line,
		     *address = strstr(path, " (0x");

		if (*path == '/' && address) {
			*address = '\0';
			add_path(programs, path);
		}
	}
}

static struct program *add_first_match(struct programs *programs, const char *folders,
				       const char *pattern)
{
	SCOPED(string_list) string_list list = { 0 };
	struct program *program = NULL;

	string_list_split(&list, folders ?: "", ":");
	vector_each(folder, &list) {
		AUTO_FREE char *path = string_format("%s/%s", *folder, pattern);
		glob_t found = { 0 };

		if (!program && glob(path, 0, NULL, &found) == 0)
			for (size_t i = 0; i < found.gl_pathc && !program; i++)
				program = add_path(programs, found.gl_pathv[i]);
		globfree(&found);
	}
	return program;
}

static struct program *add_library(struct programs *programs, const char *pattern)
{
	Dl_info libc;

	dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc);

	AUTO_FREE char *folders = string_format(
		"%s:%.*s:/usr/local/lib:/usr/lib64:/usr/lib", getenv("LD_LIBRARY_PATH") ?: "",
		(int)(path_base(libc.dli_fname) - libc.dli_fname), libc.dli_fname);
	return add_first_match(programs, folders, pattern);
}

/* A script stands for the words of its first line. */
static void add_interpreter(string_list *words, const char *path)
{
	AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path);
	char head[256] = "";

	if (fd >= 0 && read(fd, head, sizeof(head) - 1) > 0 && string_after(head, "#!")) {
		head[strcspn(head, "\n")] = '\0';
		string_list_split(words, head + 2, " \t");
	}
}

void programs_add_command(struct programs *programs, const char *const *command)
{
	SCOPED(string_list) string_list words = { 0 };

	// So "env LD_PRELOAD=... PROGRAM" and "sh -c PROGRAM" are probed from the first call too.
	vector_push(&words, string_copy(*command));
	add_interpreter(&words, *command);
	while (*++command)
		string_list_split(&words, *command, WORD_SEPARATORS);
	for (size_t i = 0; i < MIN(words.count, MAX_COMMAND_WORDS); i++) {
		const char *word = words.items[i];
		size_t count = programs->all.count;
		struct program *program = NULL;

		if (strchr(word, '/'))
			program = add_path(programs, word);
		else if (!strpbrk(word, "*?["))
			program = strstr(word, ".so")
					  ? add_library(programs, word)
					  : add_first_match(programs, getenv("PATH"), word);
		// A file that cannot be run is the command's data, and may be anybody's.
		if (program && programs->all.count > count &&
		    (access(program->path, X_OK) == 0 || strstr(word, ".so")))
			add_needed(programs, program);
	}
	add_library(programs, "libc.so.6");
}

static bool has_name(const struct program *program, const char *name)
{
	const char *base = path_base(program->path),
		   *rest = string_after(base, name)
				   ?: string_after(string_after(base, "lib") ?: "", name);

	return string_equal(program->path, name) ||
	       (rest && (!*rest || *rest == '.' || fnmatch("-[0-9]*", rest, 0) == 0));
}

int programs_find(struct programs *programs, const char *name, struct program **ret,
		  struct error *error)
{
	AUTO_FREE char *library = string_format("%s%s%s", string_after(name, "lib") ? "" : "lib",
						name, strstr(name, ".so") ? "*" : ".so*");

	vector_each(program, &programs->all) {
		if (has_name(*program, name)) {
			*ret = *program;
			return 0;
		}
	}
	if (strchr(name, '/') && access(name, R_OK))
		return fail(error, -errno, "cannot read %s: %m; check the path", name);
	*ret = NULL;
	if (!strchr(name, '/'))
		*ret = add_library(programs, library)
			       ?: add_first_match(programs, getenv("PATH"), name);
	*ret = *ret ?: add_path(programs, name);
	if (*ret)
		return 0;
	if (strchr(name, '/'))
		return fail(error, -ENOEXEC,
			    "%s is no ELF program or library; for a script, name its interpreter",
			    name);
	return fail(error, -ENOENT,
		    "no library or program is called %s, in the target or on this system; "
		    "give its path",
		    name);
}
