/* The extents of the BPF programs that are loaded, which kallsyms lists without sizes. */
#pragma once

#include "base/table.h"

struct bpf_function_size {
	u64 start;
	u32 size;
};

typedef TABLE(struct bpf_function_size) bpf_function_sizes;

/** Adds nothing without CAP_SYS_ADMIN. */
void bpf_programs_measure(bpf_function_sizes *sizes);
