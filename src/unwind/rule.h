/*
 * How to get from a frame to its caller, in the form that both walkers read.
 *
 * Only what a walk needs is kept: the CFA (the caller's stack pointer), the return address, the
 * frame pointer, and one more register on which frames are sometimes based. Registers have their
 * DWARF numbers. BPF includes this file, so it uses the kernel's integer types alone.
 */
#pragma once

#include <linux/types.h>

enum rule_kind {
	RULE_NONE, // no unwind entry covers the address
	RULE_UNSUPPORTED,
	RULE_OUTERMOST,
	RULE_OFFSET, // CFA = register + offset
	RULE_LOAD,   // CFA = *(register + offset + 8 * index register) + extra
	RULE_PLT,    // CFA = register + offset, and a word more from byte @extra of the stub on
	RULE_SIGNAL, // the kernel has saved the interrupted registers on the stack
};

enum saved_kind {
	SAVED_UNCHANGED,
	SAVED_LOST,
	SAVED_AT_CFA, // plus the offset
	SAVED_AT_FP,
	SAVED_IN_REGISTER, // whose number is the offset
};

enum saved_register {
	SAVED_RETURN,
	SAVED_FP,
	SAVED_BASE,
	SAVED_COUNT,
};

struct unwind_rule {
	__s32 cfa_offset;
	__s32 saved_offset[SAVED_COUNT];
	__u8 kind;
	__u8 cfa_register;
	__u8 index_register; // plus one, or 0 for none
	__u8 extra;
	__u8 saved_kind[SAVED_COUNT];
	__u8 padding;
};

_Static_assert(sizeof(struct unwind_rule) == 24, "shared with BPF, and interned as bytes");

/* A row holds the low bits of its first address above the number of its rule. */
#define UNWIND_PAGE_BITS 16
#define UNWIND_ROW(offset, rule) ((__u32)(offset) << 16 | (rule))
#define UNWIND_ROW_RULE(row) ((row)&0xffff)
#define UNWIND_MAX_RULE 0xffff
