#include "symbolize/elf_symbols.h"

#include "symbolize/go.h"
#include "symbolize/plt.h"

#define MAX_NAME (64 * KIB)
#define MAX_NAMES_SIZE (240 * MIB)
#define VERSION_HIDDEN 0x8000
#define MAX_GO_NAME 1024

struct symbol_source {
	struct binary *binary;
	Elf_Data *symbols, *versions;
	size_t count, strings;
	bool is_complete;
	size_t names_size;
};

static bool open_source(struct binary *binary, u32 type, struct symbol_source *ret)
{
	*ret = (struct symbol_source){ .binary = binary, .is_complete = type == SHT_SYMTAB };
	for (struct section section = { 0 }; binary && binary_next_section(binary, &section);) {
		if (section.header.sh_type == type) {
			ret->symbols = binary_section_data(binary, &section);
			ret->strings = section.header.sh_link;
		} else if (section.header.sh_type == SHT_GNU_versym && type == SHT_DYNSYM) {
			ret->versions = binary_section_data(binary, &section);
		}
	}
	if (!binary || !ret->symbols)
		return false;
	ret->count = ret->symbols->d_size / gelf_fsize(binary->elf, ELF_T_SYM, 1, EV_CURRENT);
	return true;
}

/* Any number of symbols can share one long name, so the names are counted as they are read. */
static const char *read_symbol(struct symbol_source *source, size_t index, GElf_Sym *ret)
{
	if (source->names_size >= MAX_NAMES_SIZE || !gelf_getsym(source->symbols, (int)index, ret))
		return NULL;

	const char *name = elf_strptr(source->binary->elf, source->strings, ret->st_name);
	size_t length = name ? strnlen(name, MAX_NAME) : 0;

	source->names_size += length;
	return length < MAX_NAME ? name : NULL;
}

static enum symbol_rank rank_of(const struct symbol_source *source, size_t index,
				const GElf_Sym *entry, const char *name)
{
	const char *at = strchr(name, '@');
	GElf_Versym version;

	if ((at && at[1] != '@') ||
	    (gelf_getversym(source->versions, (int)index, &version) && (version & VERSION_HIDDEN)))
		return RANK_OLD_VERSION;
	if (GELF_ST_BIND(entry->st_info) == STB_LOCAL)
		return RANK_LOCAL;
	return GELF_ST_BIND(entry->st_info) == STB_WEAK ? RANK_WEAK : RANK_GLOBAL;
}

/*
 * How far a symbol without a size can reach: through its unwind entry, or up to the next one. In a
 * table of exports the next symbol is no bound, since unlisted functions may lie between.
 */
static u64 reach_of(const struct symbol_source *source, const struct fde_list *fdes, u64 start,
		    const GElf_Shdr *section)
{
	const struct fde *fde = vector_floor(&fdes->fdes, start, start);
	size_t next = fde ? fde - fdes->fdes.items + 1 : 0;
	u64 end = section->sh_addr + section->sh_size;

	if (fde && start < fde->end && (source->is_complete || start == fde->start))
		return fde->end - start;
	if (next < fdes->fdes.count)
		end = MIN(end, fdes->fdes.items[next].start);
	return source->is_complete && start < end ? end - start : 0;
}

static bool names_code(const struct symbol_source *source, const GElf_Sym *entry, const char *name,
		       GElf_Shdr *section)
{
	int type = GELF_ST_TYPE(entry->st_info);
	bool is_marker = name[0] == '$' || string_after(name, ".L");

	return (type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && !is_marker)) &&
	       *name && gelf_getshdr(elf_getscn(source->binary->elf, entry->st_shndx), section) &&
	       (section->sh_flags & SHF_EXECINSTR);
}

static bool add_symbols(struct binary *binary, u32 type, const struct fde_list *fdes,
			struct symbol_table *table)
{
	struct symbol_source source;
	GElf_Shdr section;
	GElf_Sym entry;

	if (!open_source(binary, type, &source))
		return false;
	for (size_t i = 0; i < source.count; i++) {
		const char *name = read_symbol(&source, i, &entry);

		if (!name || !names_code(&source, &entry, name, &section))
			continue;

		u64 size = entry.st_size ?: reach_of(&source, fdes, entry.st_value, &section);
		struct symbol symbol = {
			.start = entry.st_value,
			.size = MIN(size, UINT32_MAX),
			.rank = rank_of(&source, i, &entry, name),
			.is_open_ended = !entry.st_size,
			.is_indirect = GELF_ST_TYPE(entry.st_info) == STT_GNU_IFUNC,
		};

		if (size)
			symbol_table_add(table, symbol, name, strcspn(name, "@"));
	}
	return true;
}

static bool add_mini_debug_info(struct binary *binary, const struct fde_list *fdes,
				struct symbol_table *table)
{
	struct cursor packed = binary_section_bytes(binary, ".gnu_debugdata");
	AUTO(binary) struct binary *mini = NULL;

	return binary_unpack(packed.at, cursor_left(&packed), &mini) == 0 &&
	       add_symbols(mini, SHT_SYMTAB, fdes, table);
}

static bool add_go_functions(struct binary *binary, struct symbol_table *table)
{
	struct go_function function;
	struct go_table go;

	if (!go_table_open(binary, &go))
		return false;
	for (u32 i = 0; i < go.count && go_table_function(&go, i, &function); i++)
		symbol_table_add(table,
				 (struct symbol){ function.start,
						  MIN(function.end - function.start, UINT32_MAX),
						  .rank = RANK_GLOBAL },
				 function.name, strnlen(function.name, MAX_GO_NAME));
	return true;
}

/* An unwind entry gives an unnamed function one start in every sample. */
static void add_unnamed(const struct fde_list *fdes, struct symbol_table *table)
{
	AUTO_VECTOR VECTOR(struct symbol) unnamed = { 0 };

	vector_each(fde, &fdes->fdes)
		if (!symbol_table_find(table, fde->start))
			vector_push(&unnamed, { .start = fde->start,
						.size = MIN(fde->end - fde->start, UINT32_MAX),
						.rank = RANK_UNNAMED,
						.is_open_ended = true });
	vector_each(symbol, &unnamed)
		symbol_table_add(table, *symbol, "", 0);
}

bool elf_symbols_read(struct binary *binary, struct binary *debug, const struct fde_list *fdes,
		      struct symbol_table *table)
{
	static const struct fde_list no_fdes;

	fdes = fdes ?: &no_fdes;
	bool has_all = add_symbols(debug, SHT_SYMTAB, fdes, table) ||
		       add_symbols(binary, SHT_SYMTAB, fdes, table) ||
		       add_mini_debug_info(binary, fdes, table) || add_go_functions(binary, table);

	add_symbols(binary, SHT_DYNSYM, fdes, table);
	symbol_table_finish(table);
	plt_add_symbols(binary, table);
	symbol_table_finish(table);
	add_unnamed(fdes, table);
	symbol_table_finish(table);
	return has_all;
}

bool elf_symbols_value(struct binary *binary, const char *name, u64 *ret)
{
	struct symbol_source source;
	GElf_Sym entry;

	if (!open_source(binary, SHT_SYMTAB, &source))
		return false;
	for (size_t i = 0; i < source.count; i++) {
		const char *found = read_symbol(&source, i, &entry);

		if (found && string_equal(found, name)) {
			*ret = entry.st_value;
			return true;
		}
	}
	return false;
}

static bool visit_table(struct binary *binary, u32 type, elf_symbol_visitor *visit, void *context)
{
	struct symbol_source source;
	GElf_Sym entry;

	if (!open_source(binary, type, &source))
		return false;
	for (size_t i = 0; i < source.count; i++) {
		const char *name = read_symbol(&source, i, &entry);
		AUTO_FREE char *plain = name && strchr(name, '@')
						? string_copy_start(name, strcspn(name, "@"))
						: NULL;

		if (name && *name && entry.st_shndx != SHN_UNDEF)
			visit(context, plain ?: name, &entry,
			      rank_of(&source, i, &entry, name) == RANK_OLD_VERSION);
	}
	return true;
}

void elf_symbols_each(struct binary *binary, struct binary *debug, elf_symbol_visitor *visit,
		      void *context)
{
	if (!visit_table(debug, SHT_SYMTAB, visit, context))
		visit_table(binary, SHT_SYMTAB, visit, context);
	visit_table(binary, SHT_DYNSYM, visit, context);
}
