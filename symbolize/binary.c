#include "symbolize/binary.h"

#include <elfutils/libdwelf.h>
#include <sys/stat.h>

#include "base/decompress.h"
#include "base/file.h"
#include "base/text.h"

#define MAX_SEGMENTS 4096
#define MAX_BUILD_ID 64
#define COMPRESS_ZSTD 2 // ELFCOMPRESS_ZSTD, which older headers lack

/* Debug information packs to about a fifth. */
static u64 unpacking_limit(u64 size)
{
	return 64 * MIB + 64 * MIN(size, UINT32_MAX);
}

/* What a section's first bytes say that it unpacks to. libelf would read all of it to tell. */
static u64 declared_size(const struct binary *binary, const GElf_Shdr *header, bool is_gnu_style)
{
	union {
		Elf32_Chdr narrow;
		Elf64_Chdr wide;
		struct __attribute__((packed)) {
			char magic[4];
			u64 big_endian_size;
		} gnu;
	} start = { 0 };

	file_read_at(binary->fd, &start, sizeof(start), header->sh_offset);
	if (is_gnu_style)
		return be64toh(start.gnu.big_endian_size);
	return binary->header.e_ident[EI_CLASS] == ELFCLASS32 ? start.narrow.ch_size
							      : start.wide.ch_size;
}

/* libelf and libdw unpack sections by themselves, those with the sections' names too. */
static bool unpacks_within_limit(const struct binary *binary)
{
	struct stat status;
	u64 room = unpacking_limit(fstat(binary->fd, &status) ? 0 : status.st_size);
	GElf_Shdr header;

	for (Elf_Scn *section = NULL;
	     gelf_getshdr(section = elf_nextscn(binary->elf, section), &header);)
		if ((header.sh_flags & SHF_COMPRESSED) &&
		    __builtin_sub_overflow(room, declared_size(binary, &header, false), &room))
			return false;
	for (struct section section = { 0 }; binary_next_section(binary, &section);)
		if (strstr(section.name, ".zdebug") &&
		    __builtin_sub_overflow(room, declared_size(binary, &section.header, true),
					   &room))
			return false;
	return true;
}

static char *read_build_id(Elf *elf)
{
	const void *bytes = NULL;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

	return text_hex(bytes, size > 0 && size <= MAX_BUILD_ID ? size : 0);
}

int binary_create(int fd, struct binary **ret)
{
	AUTO(binary) struct binary *binary = NEW(struct binary);
	size_t segment_count;
	GElf_Phdr segment;

	elf_version(EV_CURRENT);
	binary->fd = fd;
	binary->elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!gelf_getehdr(binary->elf, &binary->header) ||
	    binary->header.e_ident[EI_DATA] != ELFDATA2LSB ||
	    elf_getphdrnum(binary->elf, &segment_count) || segment_count > MAX_SEGMENTS)
		return -ENOEXEC;
	if (!unpacks_within_limit(binary))
		return -EFBIG;
	for (size_t i = 0; i < segment_count; i++)
		if (gelf_getphdr(binary->elf, (int)i, &segment))
			vector_push(&binary->segments, segment);
	binary->build_id = read_build_id(binary->elf);
	*ret = TAKE(binary);
	return 0;
}

int binary_open(int root, const char *path, struct binary **ret)
{
	int fd = file_open_regular(root, path);

	return fd < 0 ? fd : binary_create(fd, ret);
}

int binary_unpack(const void *bytes, size_t size, struct binary **ret)
{
	AUTO_VECTOR byte_buffer unpacked = { 0 };
	int err = decompress(bytes, size, MIN(unpacking_limit(size), BINARY_MAX_SECTION / 2),
			     &unpacked);

	if (err)
		return err;

	int fd = file_from_memory(unpacked.items, unpacked.count);
	return fd < 0 ? fd : binary_create(fd, ret);
}

static void release_data(struct binary *binary)
{
	elf_end(binary->elf);
	vector_each(bytes, &binary->unpacked)
		free(*bytes);
	vector_deinit(&binary->unpacked);
}

void binary_destroy(struct binary *binary)
{
	if (!binary)
		return;
	release_data(binary);
	close_fd(&binary->fd);
	vector_deinit(&binary->segments);
	free(binary->build_id);
	free(binary);
}

void binary_trim(struct binary *binary)
{
	release_data(binary);
	binary->elf = elf_begin(binary->fd, ELF_C_READ, NULL);
}

bool binary_has_build_id(const struct binary *binary, const char *build_id)
{
	const char *rest = string_after(build_id, binary->build_id);

	return *binary->build_id && rest && !rest[strspn(rest, "0")];
}

/*
 * lld and mold pack segments tightly, so the first page of a mapping also holds the end of the
 * segment before, which has another bias. The mapping is that of the code it overlaps most.
 */
bool binary_offset_to_address(const struct binary *binary, u64 offset, u64 size, u64 *ret)
{
	u64 best_score = 0;

	vector_each(segment, &binary->segments) {
		u64 start = MAX(offset, segment->p_offset);
		u64 end = MIN(offset + size, segment->p_offset + segment->p_filesz);

		if (segment->p_type != PT_LOAD || start >= end)
			continue;

		u64 score = (end - start) | (u64)(segment->p_flags & PF_X) << 63;
		if (score > best_score) {
			best_score = score;
			*ret = segment->p_vaddr - segment->p_offset;
		}
	}
	return best_score;
}

bool binary_read(const struct binary *binary, u64 address, void *bytes, size_t size)
{
	vector_each(segment, &binary->segments) {
		u64 offset = address - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && offset < segment->p_filesz)
			return file_read_at(binary->fd, bytes, size, segment->p_offset + offset) ==
			       0;
	}
	return false;
}

const GElf_Phdr *binary_segment(const struct binary *binary, u32 type)
{
	vector_each(segment, &binary->segments)
		if (segment->p_type == type)
			return segment;
	return NULL;
}

bool binary_next_section(const struct binary *binary, struct section *section)
{
	size_t names;

	if (elf_getshdrstrndx(binary->elf, &names))
		return false;
	section->handle = elf_nextscn(binary->elf, section->handle);
	if (!gelf_getshdr(section->handle, &section->header))
		return false;
	section->name = elf_strptr(binary->elf, names, section->header.sh_name) ?: "";
	return true;
}

bool binary_find_section(const struct binary *binary, const char *name, struct section *ret)
{
	*ret = (struct section){ 0 };
	while (binary_next_section(binary, ret))
		if (ret->header.sh_type != SHT_NOBITS && string_equal(ret->name, name))
			return true;
	return false;
}

/* libelf learned zstd only in 0.189. Its handle is made to look as if it had done the work. */
static Elf_Data *unpack_zstd_section(struct binary *binary, const struct section *section,
				     size_t size)
{
	size_t skip = gelf_fsize(binary->elf, ELF_T_CHDR, 1, EV_CURRENT);
	Elf_Data *data = elf_getdata(section->handle, NULL);
	AUTO_VECTOR byte_buffer unpacked = { 0 };
	GElf_Shdr header = section->header;

	if (!data || data->d_size < skip ||
	    decompress((u8 *)data->d_buf + skip, data->d_size - skip, size, &unpacked))
		return NULL;
	data->d_buf = unpacked.items;
	data->d_size = header.sh_size = unpacked.count;
	data->d_type = ELF_T_BYTE;
	vector_push(&binary->unpacked, TAKE(unpacked.items));
	header.sh_flags &= ~(u64)SHF_COMPRESSED;
	return gelf_update_shdr(section->handle, &header) ? data : NULL;
}

Elf_Data *binary_section_data(struct binary *binary, const struct section *section)
{
	GElf_Chdr packing;

	if (section->header.sh_type == SHT_NOBITS || section->header.sh_size > BINARY_MAX_SECTION)
		return NULL;
	if (gelf_getchdr(section->handle, &packing)) {
		if (packing.ch_size > BINARY_MAX_SECTION)
			return NULL;
		if (packing.ch_type == COMPRESS_ZSTD)
			return unpack_zstd_section(binary, section, packing.ch_size);
		if (elf_compress(section->handle, 0, 0) < 0)
			return NULL;
	}
	return elf_getdata(section->handle, NULL);
}

struct cursor binary_section_bytes(struct binary *binary, const char *name)
{
	struct section section;
	Elf_Data *data = NULL;

	if (binary_find_section(binary, name, &section))
		data = binary_section_data(binary, &section);
	return data && data->d_buf ? cursor_over(data->d_buf, data->d_size) : (struct cursor){ 0 };
}

bool elf_note_next(struct cursor *notes, const char *owner, u32 type, struct cursor *ret)
{
	while (cursor_left(notes)) {
		u64 name_size = cursor_u32(notes), size = cursor_u32(notes);
		bool has_type = cursor_u32(notes) == type;
		struct cursor name = cursor_split(notes, roundup(name_size, 4));
		struct cursor padded = cursor_split(notes, roundup(size, 4));

		*ret = cursor_split(&padded, size);
		if (!notes->failed && has_type && string_equal(cursor_string(&name), owner))
			return true;
	}
	return false;
}

char *build_id_in_notes(struct cursor notes)
{
	struct cursor content;

	return elf_note_next(&notes, ELF_NOTE_GNU, NT_GNU_BUILD_ID, &content)
		       ? text_hex(content.at, cursor_left(&content))
		       : string_copy("");
}
