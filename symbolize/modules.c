#include "symbolize/modules.h"

#include "base/file.h"
#include "symbolize/binary.h"

static int compare_modules(const void *left, const void *right)
{
	return COMPARE(((const struct module *)left)->start, ((const struct module *)right)->start);
}

void modules_list(module_vector *modules)
{
	AUTO_FREE char *listing = kernel_file_text("/proc/modules");

	for (char *rest = listing, *line; (line = strsep(&rest, "\n"));) {
		struct module module = { 0 };
		const char *address = strstr(line, " 0x");
		const char *name = strsep(&line, " ");

		if (!address)
			continue;
		module.size = strtoull(line, NULL, 10);
		module.start = strtoull(address + 1, NULL, 16);
		module.name = string_copy(name);
		module.path = string_format("/%s", name);
		vector_push(modules, module);
	}
	vector_sort(modules, compare_modules);
}

void module_vector_deinit(module_vector *modules)
{
	vector_each(module, modules) {
		free(module->name);
		free(module->path);
		free(module->build_id);
		symbol_table_deinit(&module->symbols);
	}
	vector_deinit(modules);
}

bool modules_are_same(const module_vector *a, const module_vector *b)
{
	bool is_same = a->count == b->count;

	for (size_t i = 0; is_same && i < a->count; i++)
		is_same = a->items[i].start == b->items[i].start &&
			  a->items[i].size == b->items[i].size &&
			  string_equal(a->items[i].name, b->items[i].name);
	return is_same;
}

struct module *modules_find(const module_vector *modules, u64 address)
{
	struct module *module = vector_floor(modules, start, address);

	return module && address - module->start < module->size ? module : NULL;
}

void module_identify(struct module *module)
{
	if (module->build_id)
		return;

	AUTO_FREE char *path =
		string_format("/sys/module/%s/notes/.note.gnu.build-id", module->name);
	AUTO_VECTOR byte_buffer notes = { 0 };

	kernel_file_read(path, &notes);
	module->build_id = build_id_in_notes(cursor_over(notes.items, notes.count));
}

long modules_change_count(void)
{
	return kernel_file_number("/sys/kernel/uevent_seqnum", 0);
}
