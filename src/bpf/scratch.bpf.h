/*
 * The working memory of a program, which is too large for the BPF stack. A part of walker.bpf.c.
 *
 * BPF allows 8 nested calls, which share 512 bytes of stack. So functions pass each other only the
 * number of a scratch buffer, its "slot", and keep their state there. Such a function is global,
 * because the verifier checks a global function once, and a static one at each call.
 */
#pragma once

#include "src/bpf/interpreter_shared.h"
#include "src/bpf/jit_shared.h"
#include "src/bpf/maps.bpf.h"

#define BLOCK_SIZE 1024
#define RECENT_MARKS 512
#define MAX_BODY (60 * 1024) // a record's size has 16 bits

// The verifier follows every round of a loop, and unrolling would only make the code longer.
#define ROLLED _Pragma("clang loop unroll(disable)")

/*
 * A cache of one block of the user stack. Calling the helper that reads user memory costs about as
 * much as copying a whole block, and frames lie close together.
 */
struct stack_memory {
	__u64 start; // the address of the cached block, or 1 for none
	__u8 block[BLOCK_SIZE + 8];
};

static __always_inline int stack_read(struct stack_memory *stack, __u64 address, __u32 size,
				      __u64 *ret)
{
	__u64 offset = address % BLOCK_SIZE, start = address - offset;

	if (address & (size - 1))
		return 0;
	if (start != stack->start) {
		stack->start =
			bpf_probe_read_user(stack->block, BLOCK_SIZE, (void *)start) ? 1 : start;
		if (stack->start != start)
			return 0;
	}
	barrier_var(offset);
	*ret = size == 8 ? *(__u64 *)&stack->block[offset & (BLOCK_SIZE - 8)]
			 : *(__u32 *)&stack->block[offset & (BLOCK_SIZE - 4)];
	return 1;
}

/* For a probe whose stack should start in the caller: where the probe is in its function. */
enum skip {
	SKIP_FROM_ENTRY = 1, // at the entry, so the return address is where the call put it
	SKIP_FROM_RETURN,    // after the return, so the registers are the caller's already
};

/* What frames.bpf.h keeps in order to leave a gap in a deep stack. */
struct outer_frames {
	__u64 gap_at;			       // the offset in the body where the gap would be
	__u64 lowest, highest;		       // of the native addresses from there on
	struct raw_frame latest[OUTER_FRAMES]; // a ring, indexed by depth
};

struct scratch {
	__u32 slot, is_taken;
	__u32 skips_to_caller; // an enum skip, or 0
	__u64 woke_reader_at;  // when an urgent sample was last sent

	// The state of the walk.
	__u32 pid;
	__u32 depth; // how many frames it has passed
	struct arena_place snapshot;
	struct saved_registers saved;
	struct frame frame;
	struct unwind_rule rare_rule; // for step_rarely()
	struct stack_memory stack;
	struct outer_frames outer;
	struct interpreter_walk interpreter;
	__u64 recent_marks[RECENT_MARKS]; // see announce_function()
	struct jit_walk jit;
	__u32 has_runtimes;
	__u32 offers_frame; // the process has runtimes, and none has declined this frame

	// The record that is being built. A hit is sent with the header that precedes the body.
	struct bpf_sample sample;
	__u64 sample_at; // the offset in @body where @sample belongs
	__u64 used;	 // how many bytes of @body are filled
	struct bpf_hit hit;
	__u8 body[BPF_HIT_BODY];
};

// clang-format off
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 0);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct scratch));
} scratches SEC(".maps");
// clang-format on

/*
 * The mask proves the bound to the verifier. It changes nothing, as a body is shorter than 64 KiB,
 * and the buffer has room for the longest write beyond that.
 */
static __always_inline void *body_at(struct scratch *work, __u64 offset)
{
	barrier_var(offset);
	return &work->body[offset & 0xffff];
}

static __always_inline void *body_end(struct scratch *work)
{
	return body_at(work, work->used);
}

static __always_inline void add_bytes(struct scratch *work, const void *bytes, __u32 size)
{
	bpf_probe_read_kernel(body_end(work), size, bytes);
	work->used += size;
}
