/* An executable or a library in which probes may be placed. */
#pragma once

#include "symbolize/elf_symbols.h"

struct file_identity {
	u64 device, inode, changed;
};

struct program {
	char *path;
	struct binary *binary, *debug; // the latter may be NULL
	struct file_identity identity;
	bool has_symbols;
	struct symbol_table symbols;
};

/** Call @visit for every function of @program, under each of its names. */
void program_each_function(struct program *program, elf_symbol_visitor *visit, void *context);

bool program_find_object(struct program *program, const char *name, u64 *ret);
const struct symbol_table *program_symbols(struct program *program);
bool program_is_go(const struct program *program);

/** The offset in the file of what lies at @address, or 0. */
u64 program_offset(const struct program *program, u64 address);
