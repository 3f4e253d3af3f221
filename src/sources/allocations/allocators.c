#include "src/sources/allocations/allocators.h"

#include "base/table.h"
#include "base/units.h"
#include "src/probe/functions.h"
#include "src/probe/operands.h"
#include "src/probe/stepping.h"
#include "symbolize/exits.h"
#include "symbolize/go.h"

/*
 * For each enum allocation_value, the argument that holds it, counted from 1, or 0 for none. A
 * function without a size argument frees.
 */
struct signature {
	const char *name;
	u8 arguments[ALLOCATION_VALUES];
	bool may_throw;
	bool is_named; // by --allocator, so it might throw or switch stacks
};

// clang-format off
static const struct signature signatures[] = {
	// name, { size, count, old block, place of the result }
	{ "malloc", { 1 } },
	{ "calloc", { 2, 1 } },
	{ "realloc", { 2, 0, 1 } },
	{ "reallocarray", { 3, 2, 1 } },
	{ "memalign", { 2 } },
	{ "aligned_alloc", { 2 } },
	{ "posix_memalign", { 3, 0, 0, 1 } },
	{ "valloc", { 1 } },
	{ "pvalloc", { 1 } },
	{ "mallocx", { 1 } },
	{ "rallocx", { 2, 0, 1 } },
	{ "zalloc", { 1 } },
	{ "malloc_aligned", { 1 } },
	{ "zalloc_aligned", { 1 } },
	{ "realloc_aligned", { 2, 0, 1 } },
	{ "free", { 0, 0, 1 } },
	{ "free_sized", { 0, 0, 1 } },
	{ "free_aligned_sized", { 0, 0, 1 } },
	{ "dallocx", { 0, 0, 1 } },
	{ "sdallocx", { 0, 0, 1 } },
};
// clang-format on

static const struct signature operator_new = { "new", { 1 }, .may_throw = true };
static const struct signature operator_delete = { "delete", { 0, 0, 1 } };
static const struct signature memory_filler = { "memset", { 0, 0, 1 } };

static const struct {
	const char *prefix, *name;
} families[] = {
	{ "", NULL },	       { "_rjem_", "jemalloc" }, { "je_", "jemalloc" },
	{ "tc_", "tcmalloc" }, { "mi_", "mimalloc" },
};

struct entry {
	u64 address;
	const struct signature *signature;
	u64 size; // of its code
};

struct survey {
	TABLE(struct entry) entries; // by address, so aliases share an entry
	const char *name;
	bool has_malloc;
};

static void survey_deinit(struct survey *survey)
{
	table_clear(&survey->entries.base);
}

void allocators_deinit(struct allocators *allocators)
{
	vector_each(allocator, &allocators->found)
		free(allocator->description);
	vector_deinit(&allocators->found);
}

/*
 * Recognizes the mangled names of operator new and delete, with their sized, aligned and nothrow
 * forms. Placement new allocates nothing, so it gets NULL like any other name.
 */
static const struct signature *signature_of_operator(const char *name)
{
	static const char *const endings[] = { "",
					       "m",
					       "RKSt9nothrow_t",
					       "St11align_val_t",
					       "mSt11align_val_t",
					       "St11align_val_tRKSt9nothrow_t" };
	const char *of_new = string_after(name, "_Znwm") ?: string_after(name, "_Znam");
	const char *ending = of_new ?: string_after(name, "_ZdlPv") ?: string_after(name, "_ZdaPv");

	for (size_t i = 0; ending && i < ARRAY_SIZE(endings); i++)
		if (string_equal(ending, endings[i]) && !(of_new && *ending == 'm'))
			return of_new ? &operator_new : &operator_delete;
	return NULL;
}

static void survey_function(void *context, const char *name, const GElf_Sym *symbol, bool is_old)
{
	struct survey *survey = context;
	const struct signature *found = signature_of_operator(name);

	if (string_equal(name, "gnu_get_libc_version") || string_equal(name, "__libc_malloc"))
		survey->name = survey->name ?: "glibc's malloc";
	for (size_t i = 0; i < ARRAY_SIZE(families) && !is_old && !found; i++) {
		const char *rest = string_after(name, families[i].prefix);

		// Without an allocator's prefix, "zalloc" and "*_aligned" are a program's own
		// wrappers.
		for (size_t j = 0; rest && j < ARRAY_SIZE(signatures); j++)
			if (string_equal(rest, signatures[j].name) &&
			    (i || !(strstr(rest, "zalloc") || strstr(rest, "_aligned"))))
				found = &signatures[j];
		if (found && (families[i].name || string_equal(rest, "mallocx")))
			survey->name = families[i].name ?: "jemalloc";
	}
	if (!found || GELF_ST_TYPE(symbol->st_info) != STT_FUNC)
		return;
	survey->has_malloc |= found->arguments[ALLOCATION_SIZE] && !found->may_throw;

	struct entry *entry = table_get(&survey->entries.base, &symbol->st_value);
	if (!entry->signature || found->may_throw)
		entry->signature = found;
	entry->size = symbol->st_size;
}

/* Where to probe a call of @entry. A function that the user has named may be assembly code. */
static u64 cheapest_start(const struct probe_file *file, const struct entry *entry)
{
	return entry->signature->is_named
		       ? entry->address
		       : stepping_cheap_entry(file->binary, entry->address, entry->size);
}

static struct site site_for(const struct allocators *allocators, enum site_role role,
			    enum return_place place, const struct signature *signature)
{
	// The allocator whose sites are being added is the next one in the list.
	u32 number = role == ROLE_FREE ? 0 : allocators->found.count;
	struct site site = { .program = allocators->bpf_program,
			     .action = { number, role, .place = place },
			     .name = "the allocator" };

	for (size_t i = 0; signature && i < ALLOCATION_VALUES; i++) {
		u8 argument = signature->arguments[i];
		struct bpf_value if_absent = { .offset = i == ALLOCATION_COUNT ? 1 : 0,
					       .kind = VALUE_CONSTANT };

		site.action.values[i] = argument ? operand_of_argument(argument - 1) : if_absent;
	}
	return site;
}

/* These return their first argument. calloc() and realloc() often end with a jump to one. */
static bool jumps_to_memset(struct probe_file *file, const struct function_exit *exit)
{
	AUTO_FREE char *name = exit->target ? probe_file_import_at(file, exit->target) : NULL;

	return name && (string_equal(name, "memset") || string_equal(name, "memcpy") ||
			string_equal(name, "memmove"));
}

static struct site site_at_exit(const struct allocators *allocators, struct probe_file *file,
				const struct function_exit *exit)
{
	if (!exit->is_tail_call)
		return site_for(allocators, ROLE_ALLOCATED, AT_INSTRUCTION, NULL);
	if (jumps_to_memset(file, exit))
		return site_for(allocators, ROLE_ALLOCATED, AT_JUMP_TO_MEMSET, &memory_filler);
	return site_for(allocators, ROLE_ALLOCATED, AT_TAIL_CALL, NULL);
}

/*
 * Probe the entry and each exit of a function. The tail calls of operator new get no site, because
 * they lead to malloc() or the like, which has its own probes.
 */
static void add_at_exits(const struct allocators *allocators, struct site_finder *finder,
			 struct probe_file *file, const struct entry *entry,
			 const function_exit_vector *exits)
{
	bool ends_at_jumps = !entry->signature->may_throw;
	// If the whole function is one jump, its entry is also its exit. Two probes on one
	// instruction run in no fixed order, so a single site does both jobs.
	bool is_one_jump =
		ends_at_jumps && exits->count == 1 && exits->items[0].address == entry->address;

	sites_add_at(finder,
		     site_for(allocators, ROLE_ALLOCATE,
			      is_one_jump ? AT_TAIL_CALL : AT_INSTRUCTION, entry->signature),
		     file, cheapest_start(file, entry));
	vector_each(exit, exits)
		if (!is_one_jump && (!exit->is_tail_call || ends_at_jumps))
			sites_add_at(finder, site_at_exit(allocators, file, exit), file,
				     exit->address);
}

/* The kernel's return probe costs less, and is safe unless a function throws or switches stacks. */
static void add_with_trampoline(const struct allocators *allocators, struct site_finder *finder,
				struct probe_file *file, const struct entry *entry)
{
	struct site returned = site_for(allocators, ROLE_ALLOCATED, AT_TRAMPOLINE, NULL);
	u64 start = cheapest_start(file, entry);

	returned.kind = SITE_URETPROBE;
	sites_add_at(finder, site_for(allocators, ROLE_ALLOCATE, AT_TRAMPOLINE, entry->signature),
		     file, start);
	sites_add_at(finder, returned, file, start);
}

/* Add the sites of one function. Returns false if its returns cannot be probed safely. */
static bool add_entry(struct allocators *allocators, struct site_finder *finder,
		      struct probe_file *file, const struct entry *entry)
{
	const struct signature *signature = entry->signature;
	bool may_use_trampoline =
		!signature->may_throw && !signature->is_named && !allocators->forbids_trampolines;
	AUTO_VECTOR function_exit_vector exits = { 0 };

	if (!signature->arguments[ALLOCATION_SIZE]) {
		if (allocators->follows_frees)
			sites_add_at(finder,
				     site_for(allocators, ROLE_FREE, AT_INSTRUCTION, signature),
				     file, cheapest_start(file, entry));
		return true;
	}

	bool has_exits = (!may_use_trampoline || allocators->avoids_trampolines) &&
			 exits_find(file->binary, probe_file_symbols(file), entry->address, &exits);
	if (may_use_trampoline && (!has_exits || exits_have_tail_call(&exits)))
		add_with_trampoline(allocators, finder, file, entry);
	else if (has_exits)
		add_at_exits(allocators, finder, file, entry, &exits);
	return may_use_trampoline || has_exits;
}

bool allocators_add_known(struct allocators *allocators, struct site_finder *finder,
			  struct probe_file *file)
{
	SCOPED(survey) struct survey survey = { .entries.base = MAP_OF(struct entry, address) };
	struct error unfit;

	probe_file_each_function(file, survey_function, &survey);
	// Skip a file that has only operator new, such as libstdc++: its calls are counted in
	// malloc().
	if (!survey.has_malloc)
		return false;
	if (sites_check_file(file, &unfit)) {
		note(finder->notes, "%s", unfit.text);
		return false;
	}

	const struct signature *missed = NULL;
	table_each(entry, &survey.entries)
		if (!add_entry(allocators, finder, file, entry) && (!missed || missed->may_throw))
			missed = entry->signature;
	if (missed)
		note(finder->notes,
		     "the returns of %s in %s cannot be found (on x86-64 that takes libcapstone), "
		     "so %s",
		     missed->may_throw ? "C++'s new" : missed->name, file->path,
		     missed->may_throw ? "it counts only where it calls malloc"
				       : "it is not counted: this kernel's return probes could "
					 "kill the target");
	vector_push(
		&allocators->found,
		{ .description = string_format("%s in %s", survey.name ?: "malloc", file->path) });
	return true;
}

int allocators_add_named(struct allocators *allocators, struct site_finder *finder,
			 const char *spec, struct error *error)
{
	AUTO_FREE char *copy = string_copy(spec);
	char *function = copy, *library = strsep(&function, ":"),
	     *colon = function ? strrchr(function, ':') : NULL;
	AUTO_VECTOR address_vector starts = { 0 };
	struct probe_file *file;
	u64 size_argument = 1;

	if (colon && (colon == function || colon[-1] != ':')) {
		*colon++ = '\0';
		if (parse_number(string_after(colon, "arg") ?: colon, &size_argument) ||
		    !size_argument || size_argument > BPF_MAX_VALUES)
			return fail(error, -EINVAL,
				    "--allocator takes LIB[:FUNC[:SIZEARG]], where SIZEARG counts "
				    "from 1, not '%s'",
				    colon);
	}

	int err = target_files_find(finder->target_files, library, &file, error);
	if (err || (err = sites_check_file(file, error)))
		return err;
	if (!function)
		return allocators_add_known(allocators, finder, file)
			       ? 0
			       : fail(error, -ENOENT,
				      "%s defines no malloc or its like; name the function, as in "
				      "--allocator %s:FUNC:SIZEARG",
				      file->path, library);
	if (go_is_language_of(file->binary))
		return fail(error, -ENOTSUP,
			    "%s is Go code, whose returns cannot be probed; count its calls with "
			    "--probe p:%s:%s",
			    file->path, library, function);

	err = functions_find_in_file(file, function, &starts, error);
	vector_each(start, &starts) {
		struct signature signature = { function, { size_argument }, .is_named = true };

		if (!add_entry(allocators, finder, file,
			       &(struct entry){ .address = *start, .signature = &signature }))
			err = fail(error, -ENOTSUP,
				   "the returns of %s cannot be found in its code (on x86-64 that "
				   "takes libcapstone); count its calls with --probe",
				   function);
	}
	vector_push(&allocators->found,
		    { .description = string_format("%s in %s", function, file->path) });
	return err;
}
