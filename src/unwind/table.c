#include "src/unwind/table.h"

#include "base/table.h"
#include "src/unwind/arch.h"
#include "src/unwind/cfi.h"
#include "src/unwind/go.h"
#include "src/unwind/v8.h"
#include "symbolize/exports.h"

#define PAGE_MASK ((1U << UNWIND_PAGE_BITS) - 1)
#define MAX_PAGES 65536
#define MAX_ENTRY_STUB 512
#define MAX_FIBER_MAKER 256
#define FUNCTION_ALIGNMENT 16

// The most code of one file for which rules are inferred. Inference needs about 12 bytes of memory
// for each byte of code, and at worst 48.
#define MAX_INFERRED_BYTES (2 * MIB)

enum {
	RULE_NUMBER_NONE,
	RULE_NUMBER_UNSUPPORTED
};

struct range {
	u64 start, end;
};

struct builder {
	struct binary *binary;
	VECTOR(struct range) code; // the executable parts of the file, in order
	size_t next_code;
	u64 inferred_bytes;
	struct unwind_table *table;
	TABLE(struct unwind_rule) rules;
	u32 last_rule;
	u64 covered; // rows have been added up to this address
};

static u32 rule_number(struct builder *builder, const struct unwind_rule *rule)
{
	if (builder->rules.count > UNWIND_MAX_RULE && !table_find(&builder->rules.base, rule))
		return RULE_NUMBER_UNSUPPORTED;
	return table_intern(&builder->rules.base, rule);
}

static void add_row(void *context, u64 address, const struct unwind_rule *rule)
{
	struct builder *builder = context;
	struct unwind_table *table = builder->table;
	u32 number = rule_number(builder, rule), offset = address & PAGE_MASK;

	if (number == builder->last_rule)
		return;
	if (!table->pages.count)
		table->base = address - offset;

	u64 page = (address - table->base) >> UNWIND_PAGE_BITS;
	if (page >= MAX_PAGES)
		return;
	while (table->pages.count <= page) {
		vector_push(&table->pages, table->rows.count);
		vector_push(&table->rows, UNWIND_ROW(0, builder->last_rule));
	}
	if (*vector_last(&table->rows) >= UNWIND_ROW(offset, 0))
		table->rows.count--;
	vector_push(&table->rows, UNWIND_ROW(offset, number));
	builder->last_rule = number;
}

static void add_inferred_rows(struct builder *builder, u64 start, u64 end)
{
	AUTO_VECTOR rule_range_vector inferred = { 0 };

	end = start + MIN(end - start, MAX_INFERRED_BYTES - builder->inferred_bytes);
	builder->inferred_bytes += end - start;
	arch_infer_rules(builder->binary, start, end, &inferred);
	vector_each(code, &inferred) {
		add_row(builder, code->start, &code->rule);
		add_row(builder, code->end, &(struct unwind_rule){ .kind = RULE_NONE });
	}
}

/* Add rows for a range that no unwind entry covers, inferring rules where that is possible. */
static void add_gap(struct builder *builder, u64 start, u64 end)
{
	add_row(builder, start, &(struct unwind_rule){ .kind = RULE_NONE });
	// Most gaps only align the next function.
	if (end - start < FUNCTION_ALIGNMENT && end % FUNCTION_ALIGNMENT == 0)
		return;
	for (; builder->next_code < builder->code.count; builder->next_code++) {
		const struct range *code = &builder->code.items[builder->next_code];
		u64 from = MAX(start, code->start), to = MIN(end, code->end);

		if (from < to && v8_is_builtins(builder->binary, to - from)) {
			add_row(builder, from, &(struct unwind_rule){ .flags = RULE_IS_BUILTIN });
			add_row(builder, to, &(struct unwind_rule){ .kind = RULE_NONE });
		} else if (from < to && builder->inferred_bytes < MAX_INFERRED_BYTES) {
			add_inferred_rows(builder, from, to);
		}
		if (code->end > end)
			break;
		start = MAX(start, to);
	}
}

/* Call before adding the rows from @start to @end. Fills the gap since the previous range. */
static void begin_range(struct builder *builder, u64 start, u64 end)
{
	if (start > builder->covered)
		add_gap(builder, builder->covered, start);
	builder->covered = end;
}

static int compare_ranges(const void *left, const void *right)
{
	return COMPARE(((const struct range *)left)->start, ((const struct range *)right)->start);
}

/* List the file's code. Sections are preferred, as an executable segment may hold data too. */
static void find_code(struct builder *builder)
{
	for (struct section section = { 0 }; binary_next_section(builder->binary, &section);)
		if (section.header.sh_flags & SHF_EXECINSTR)
			vector_push(&builder->code,
				    { section.header.sh_addr,
				      section.header.sh_addr + section.header.sh_size });

	bool has_sections = builder->code.count;
	vector_each(segment, &builder->binary->segments)
		if (!has_sections && segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
			vector_push(&builder->code,
				    { segment->p_vaddr, segment->p_vaddr + segment->p_filesz });
	vector_sort(&builder->code, compare_ranges);
}

static void add_rule_range(struct builder *builder, const struct rule_range *code, u64 limit)
{
	u64 start = MAX(code->start, builder->covered), end = MIN(code->end, limit);

	if (start >= end)
		return;
	begin_range(builder, start, end);
	add_row(builder, start, &code->rule);
}

/*
 * makecontext() uses the first byte of this function as a return address. Return addresses are
 * looked up one byte back, so the RULE_FIBER_START row lies just before the function.
 */
static void add_fiber_start(struct builder *builder, const struct fde *fde)
{
	builder->covered = MIN(builder->covered, fde->start - 1);
	begin_range(builder, fde->start - 1, fde->end);
	add_row(builder, fde->start - 1, &(struct unwind_rule){ .kind = RULE_FIBER_START });
	add_row(builder, fde->start, &(struct unwind_rule){ .kind = RULE_OUTERMOST });
}

/*
 * The fibers of Boost.Context, which PHP uses too, return to the end of make_fcontext(). That code
 * has no unwind entry, and begins by clearing the argument for _exit(). A build with Intel's CET
 * has an endbr64 before that.
 */
static void find_boost_fiber_start(const struct binary *binary, rule_range_vector *ret)
{
	static const u8 x86_64[] = { 0x48, 0x31, 0xff, 0xe8 }; // xor %rdi, %rdi; call
	static const u8 arm64[] = { 0x00, 0x00, 0x80, 0xd2 };  // mov x0, #0
	static const u8 endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };
	struct exports exports = exports_of(binary);
	u8 code[MAX_FIBER_MAKER];
	Elf64_Sym symbol;

	if (!exports_find(&exports, "make_fcontext", &symbol) || symbol.st_size > sizeof(code) ||
	    !binary_read(binary, symbol.st_value, code, symbol.st_size))
		return;

	const u8 *found =
		memmem(code, symbol.st_size,
		       binary->header.e_machine == EM_AARCH64 ? arm64 : x86_64, sizeof(x86_64));

	if (!found)
		return;

	size_t offset = found - code;

	if (offset >= sizeof(endbr64) && !memcmp(found - sizeof(endbr64), endbr64, sizeof(endbr64)))
		offset -= sizeof(endbr64);
	vector_push(ret, { symbol.st_value + offset - 1,
			   symbol.st_value + offset,
			   { .kind = RULE_FIBER_START } });
}

static bool needs_libraries(struct binary *binary)
{
	struct section section;
	GElf_Dyn entry;

	if (!binary_find_section(binary, ".dynamic", &section))
		return false;
	for (int i = 0; gelf_getdyn(binary_section_data(binary, &section), i, &entry); i++)
		if (entry.d_tag == DT_NEEDED)
			return true;
	return false;
}

/*
 * The entry point of ld.so has no unwind entry, yet the stacks of program start-up begin there. So
 * a short gap at a file's entry point is marked as outermost. A long gap holds more than a start-up
 * stub, and the entry point of an ordinary library is merely the start of its text.
 */
static void find_entry_stub(struct binary *binary, const struct fde_list *list,
			    rule_range_vector *ret)
{
	u64 entry = binary->header.e_entry;
	const struct fde *before = vector_floor(&list->fdes, start, entry);
	size_t next = before ? before - list->fdes.items + 1 : 0;

	bool has_unwind_entry = before && entry < before->end;

	if (!entry || has_unwind_entry || next == list->fdes.count)
		return;

	u64 gap_end = list->fdes.items[next].start;
	if (gap_end - entry > MAX_ENTRY_STUB)
		return;

	bool is_ordinary_library = !binary_segment(binary, PT_INTERP) && needs_libraries(binary);
	if (!is_ordinary_library)
		vector_push(ret, { entry, gap_end, { .kind = RULE_OUTERMOST } });
}

static int compare_rule_ranges(const void *left, const void *right)
{
	const struct rule_range *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

static void add_all_rows(struct builder *builder, struct binary *binary,
			 const struct fde_list *list)
{
	AUTO_VECTOR rule_range_vector known = { 0 };
	size_t next = 0;

	go_find_rules(binary, &known);

	u64 go_start = known.count ? known.items[0].start : 0,
	    go_end = known.count ? vector_last(&known)->end : 0;

	arch_find_stub_rules(binary, &known);
	find_entry_stub(binary, list, &known);
	find_boost_fiber_start(binary, &known);
	vector_sort(&known, compare_rule_ranges);

	vector_each(fde, &list->fdes) {
		// Prefer the rules from Go's own table. Go's FDEs mark no outermost frame, and do
		// not say where the frame pointer is saved.
		if (fde->start >= go_start && fde->start < go_end)
			continue;
		for (; next < known.count && known.items[next].start < fde->start; next++)
			add_rule_range(builder, &known.items[next], fde->start);

		const struct cie *cie = &list->cies.items[fde->cie];

		// Charge for the CIE's instructions too: they run again for each FDE, and any
		// number of FDEs may share a long CIE.
		if (!binary_spend(binary, cursor_left(&cie->instructions) + fde->instruction_size))
			break;
		if (fde->start && arch_is_fiber_start(binary, fde)) {
			add_fiber_start(builder, fde);
		} else {
			begin_range(builder, fde->start, fde->end);
			cfi_interpret(binary, cie, fde, add_row, builder);
		}
	}
	for (; next < known.count; next++)
		add_rule_range(builder, &known.items[next], UINT64_MAX);
	begin_range(builder, UINT64_MAX, UINT64_MAX);
}

struct unwind_table *unwind_table_create(struct binary *binary, const struct fde_list *fdes)
{
	struct unwind_table *table = NEW(struct unwind_table);
	struct builder builder = { .binary = binary,
				   .table = table,
				   .rules.base = SET_OF(struct unwind_rule) };

	rule_number(&builder, &(struct unwind_rule){ .kind = RULE_NONE });
	rule_number(&builder, &(struct unwind_rule){ .kind = RULE_UNSUPPORTED });
	find_code(&builder);
	add_all_rows(&builder, binary, fdes);
	vector_deinit(&builder.code);
	vector_push(&table->pages, table->rows.count);

	table_each(rule, &builder.rules)
		vector_push(&table->rules, *rule);
	table_clear(&builder.rules.base);
	return table;
}

void unwind_table_destroy(struct unwind_table *table)
{
	if (!table)
		return;
	vector_deinit(&table->pages);
	vector_deinit(&table->rows);
	vector_deinit(&table->rules);
	free(table);
}

const struct unwind_rule *unwind_table_find(const struct unwind_table *table, u64 address)
{
	u64 page = (address - table->base) >> UNWIND_PAGE_BITS;
	u32 key = UNWIND_ROW(address & PAGE_MASK, UNWIND_MAX_RULE);

	if (page >= table->pages.count - 1)
		return &table->rules.items[RULE_NUMBER_NONE];

	const u32 *row = &table->rows.items[table->pages.items[page]];
	for (u32 count = table->pages.items[page + 1] - table->pages.items[page]; count > 1;) {
		u32 half = count / 2;

		row += row[half] <= key ? half : 0;
		count -= half;
	}
	return &table->rules.items[UNWIND_ROW_RULE(*row)];
}

size_t unwind_table_memory(const struct unwind_table *table)
{
	return (table->pages.count + table->rows.count) * sizeof(u32) +
	       table->rules.count * sizeof(struct unwind_rule);
}
