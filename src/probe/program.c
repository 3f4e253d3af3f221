#include "src/probe/program.h"

struct function_filter {
	elf_symbol_visitor *visit;
	void *context;
};

static void visit_if_function(void *context, const char *name, const GElf_Sym *symbol, bool is_old)
{
	const struct function_filter *filter = context;
	int type = GELF_ST_TYPE(symbol->st_info);

	if (type == STT_FUNC || type == STT_GNU_IFUNC)
		filter->visit(filter->context, name, symbol, is_old);
}

void program_each_function(struct program *program, elf_symbol_visitor *visit, void *context)
{
	elf_symbols_each(program->binary, program->debug, visit_if_function,
			 &(struct function_filter){ visit, context });
}

struct object_search {
	const char *name;
	u64 address;
};

static void note_if_named(void *context, const char *name, const GElf_Sym *symbol,
			  UNUSED bool is_old)
{
	struct object_search *search = context;

	if (string_equal(name, search->name))
		search->address = symbol->st_value;
}

bool program_find_object(struct program *program, const char *name, u64 *ret)
{
	struct object_search search = { .name = name };

	elf_symbols_each(program->binary, program->debug, note_if_named, &search);
	*ret = search.address;
	return search.address;
}

const struct symbol_table *program_symbols(struct program *program)
{
	struct fde_list fdes;

	if (!program->has_symbols) {
		fde_list_read(&fdes, program->binary, program->debug);
		elf_symbols_read(program->binary, program->debug, &fdes, &program->symbols);
		fde_list_deinit(&fdes);
	}
	program->has_symbols = true;
	return &program->symbols;
}

bool program_is_go(const struct program *program)
{
	struct section section;

	return binary_find_section(program->binary, ".go.buildinfo", &section) ||
	       binary_find_section(program->binary, ".gopclntab", &section);
}

u64 program_offset(const struct program *program, u64 address)
{
	vector_each(segment, &program->binary->segments)
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			return address - segment->p_vaddr + segment->p_offset;
	return 0;
}
