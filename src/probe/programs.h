/* Finds the executables and libraries of a target, and those that probes name. */
#pragma once

#include "base/error.h"
#include "base/table.h"
#include "base/text.h"
#include "src/probe/program.h"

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
