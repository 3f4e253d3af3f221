/*
 * A cache of the targets' memory, for the runtimes with JIT compilers.
 *
 * Walking or naming one frame takes many small reads, and the samples of a batch need much the same
 * ones. A block that was read after a sample was taken is as good for that sample as a new read.
 */
#pragma once

#include "src/runtime/runtime_process.h"

struct jit_block;

/** Starts zeroed. */
struct jit_memory {
	struct jit_block *blocks;
};

void jit_memory_deinit(struct jit_memory *cache);

struct jit_reader {
	struct jit_memory *cache;
	struct process_memory *memory; // its budget also pays for what the cache supplies
	u64 process;		       // tells the process from all others
	u64 sample_time;
	u64 earliest;	   // a block that was read before this time is read again
	bool has_read_old; // the process has ended, and a block from before the sample was used
};

/** Returns whether all @size bytes at @address could be read. */
bool jit_memory_read(struct jit_reader *reader, void *bytes, size_t size, u64 address);
