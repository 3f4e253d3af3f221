/* The user-space half of a runtime whose frames lie on the native stack; see jit_walk.h. */
#pragma once

#include "profile/profile.h"
#include "src/runtime/jit_walk.h"

typedef VECTOR(struct managed_frame) managed_frame_vector;

/** One of the frames that a RAW_JIT frame stands for. */
struct jit_name {
	struct managed_frame frame;
	u64 native_pc; // if not 0, the frame is instead the native one at this marked pc
};

typedef VECTOR(struct jit_name) jit_name_vector;

enum jit_naming {
	JIT_UNNAMED,	     // a check has failed; one unnamed frame replaces any that were added
	JIT_NAMED_THIS_TIME, // the same raw frame may mean something else later
	JIT_NAMED_FOR_GOOD,  // its check value rules that out, so the names are cached
};

/** In each function, @state is what the runtime's recognise() has returned. */
struct jit_runtime {
	/**
	 * Complete the description, if that needs the target to have run for a while. This is
	 * called before the description is given to BPF or to locate(), when a sample is parked,
	 * and after a step has returned JIT_NEEDS_USER_SPACE. @has_generated_code says that a
	 * sample has met such code. May be NULL.
	 */
	void (*prepare)(void *state, struct jit_walk *walk, bool has_generated_code);

	/** The walker's LANGUAGE_step. NULL on a CPU for which there is none. */
	int (*step)(struct jit_walk *walk);

	/**
	 * Set walk->found for generated code of which only the address is known, as when stacks are
	 * not walked by the runtime's step. Returns whether the code is the runtime's. May be NULL.
	 */
	bool (*locate)(struct jit_walk *walk, u64 marked_pc);

	/**
	 * Called when step() or locate() has set walk->found in user space, and so some time after
	 * the sample. If the code may have been replaced since, make that an unnamed frame and
	 * return false. May be NULL.
	 */
	bool (*confirm)(void *state, struct jit_walk *walk);

	/**
	 * Call jit_add_name() for each function that the RAW_JIT @frame stands for, innermost
	 * first. There may be none.
	 */
	enum jit_naming (*name)(void *state, struct jit_walk *walk, const struct raw_frame *frame);
};

/** Copies the strings of @frame, and fills in its runtime. */
void jit_add_name(struct jit_walk *walk, struct managed_frame frame);

/** Add a frame that is named like any native code: by a symbol, or by a perf map. */
void jit_add_native(struct jit_walk *walk, u64 marked_pc);

/**
 * jit_read() uses a cache, and gives bytes from any time since the sample. After this call it gives
 * none from before the call, which is what a last check of an object needs.
 */
void jit_read_afresh(struct jit_walk *walk);

/** Let jit_read() give bytes that were read since @time, as they cannot have changed since then. */
void jit_read_since(struct jit_walk *walk, u64 time);

/** Whether the process has ended, and this walk has had to use bytes from before its sample. */
bool jit_has_read_old(const struct jit_walk *walk);

/** Whether reads fail because we may not read the target's memory. */
bool jit_is_forbidden(const struct jit_walk *walk);

/** When the sample was taken, by the clock of monotonic_now(). */
u64 jit_sample_time(const struct jit_walk *walk);
