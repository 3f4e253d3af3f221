/* The modules that are loaded in the running kernel. */
#pragma once

#include "symbolize/symbol_table.h"

struct module {
	u64 start, size;
	char *name, *path, *build_id;
	struct symbol_table symbols;
};

typedef VECTOR(struct module) module_vector;

/** Add them, by address, without their symbols and build IDs. */
void modules_list(module_vector *modules);
void module_vector_deinit(module_vector *modules);

bool modules_are_same(const module_vector *a, const module_vector *b);

/** NULL if none lies there. */
struct module *modules_find(const module_vector *modules, u64 address);

/** Read its build ID, unless it has that. */
void module_identify(struct module *module);

/** A number that is cheap to get, and changes with every load and unload. */
long modules_change_count(void);
