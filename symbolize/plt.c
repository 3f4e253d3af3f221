#include "symbolize/plt.h"

#include "base/table.h"

struct got_slot {
	u64 address;
	char *stub_name;
};

typedef TABLE(struct got_slot) got_slots;

bool plt_is_section(const struct section *section)
{
	return (section->header.sh_flags & SHF_EXECINSTR) &&
	       (string_after(section->name, ".plt") || string_equal(section->name, ".iplt"));
}

static const char *target_of(struct binary *binary, const struct section *relocations,
			     const GElf_Rela *relocation, const struct symbol_table *table)
{
	Elf_Scn *symbols = elf_getscn(binary->elf, relocations->header.sh_link);
	GElf_Shdr header;
	GElf_Sym entry;

	// Without a symbol it is an IFUNC of this file, and the addend is its resolver.
	if (!GELF_R_SYM(relocation->r_info)) {
		const struct symbol *resolver = symbol_table_find(table, relocation->r_addend);

		return resolver ? symbol_name(table, resolver) : NULL;
	}
	if (!gelf_getshdr(symbols, &header) ||
	    !gelf_getsym(elf_getdata(symbols, NULL), GELF_R_SYM(relocation->r_info), &entry))
		return NULL;
	return elf_strptr(binary->elf, header.sh_link, entry.st_name);
}

static void name_slots(struct binary *binary, const struct section *relocations,
		       const struct symbol_table *table, got_slots *slots)
{
	Elf_Data *data = binary_section_data(binary, relocations);
	GElf_Rela relocation;

	for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
		struct got_slot *slot = table_find(&slots->base, &relocation.r_offset);
		const char *target =
			slot ? target_of(binary, relocations, &relocation, table) : NULL;

		if (target && *target && !slot->stub_name)
			slot->stub_name = string_format("%s@plt", target);
	}
}

static void find_stubs(struct binary *binary, plt_stub_vector *stubs)
{
	for (struct section section = { 0 }; binary_next_section(binary, &section);) {
		Elf_Data *data =
			plt_is_section(&section) ? binary_section_data(binary, &section) : NULL;

		if (!data)
			continue;

		struct cursor code = cursor_over(data->d_buf, data->d_size);
		if (binary->header.e_machine == EM_X86_64)
			plt_scan_x86_64(code, section.header.sh_addr, stubs);
		else if (binary->header.e_machine == EM_AARCH64)
			plt_scan_arm64(code, section.header.sh_addr, stubs);
	}
}

void plt_add_symbols(struct binary *binary, struct symbol_table *table)
{
	AUTO_TABLE got_slots slots = { MAP_OF(struct got_slot, address) };
	AUTO_VECTOR plt_stub_vector stubs = { 0 };

	find_stubs(binary, &stubs);
	vector_each(stub, &stubs)
		table_intern(&slots.base, &stub->slot);
	for (struct section section = { 0 }; stubs.count && binary_next_section(binary, &section);)
		if (section.header.sh_type == SHT_RELA && (section.header.sh_flags & SHF_ALLOC))
			name_slots(binary, &section, table, &slots);

	vector_each(stub, &stubs) {
		const struct got_slot *slot = table_find(&slots.base, &stub->slot);
		struct symbol symbol = { stub->start, stub->size, .rank = RANK_MADE_UP };

		if (slot->stub_name)
			symbol_table_add(table, symbol, slot->stub_name, strlen(slot->stub_name));
	}
	table_each(slot, &slots)
		free(slot->stub_name);
}
