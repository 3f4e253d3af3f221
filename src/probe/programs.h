/* The executables and libraries in which probes may be placed. */
#pragma once

#include "base/error.h"
#include "base/table.h"
#include "base/text.h"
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

/** All zeroes is an empty set. */
struct programs {
	VECTOR(struct program *) all;
	TABLE(struct file_identity) dropped;
};

void programs_deinit(struct programs *programs);

/** Add what @pid has mapped. */
void programs_add_process(struct programs *programs, u32 pid);

/** Add the programs and libraries that the words of @command name, and what those need. */
void programs_add_command(struct programs *programs, const char *const *command);

/** Add the file of @binary, which is borrowed. NULL if it is there already, or was dropped. */
struct program *programs_add_copy(struct programs *programs, const char *path,
				  const struct binary *binary);

/** Close the one that was added last, since an open file pins its mount. */
void programs_drop_last(struct programs *programs);

/** By path, or by a name such as "c" or "python3": the target's, or else the system's. */
int programs_find(struct programs *programs, const char *name, struct program **ret,
		  struct error *error);

/** Call @visit for every function of @program, under each of its names. */
void program_each_function(struct program *program, elf_symbol_visitor *visit, void *context);

bool program_find_object(struct program *program, const char *name, u64 *ret);
const struct symbol_table *program_symbols(struct program *program);
bool program_is_go(const struct program *program);

/** The offset in the file of what lies at @address, or 0. */
u64 program_offset(const struct program *program, u64 address);
