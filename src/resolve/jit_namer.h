/*
 * Turns RAW_JIT frames into the profile's locations. A runtime is asked about each frame only once.
 */
#pragma once

#include "src/runtime/runtimes.h"

struct named_jit_frame {
	struct process_key process;
	struct raw_frame frame;
	u32 first, count; // in the namer's locations
};

/**
 * Extend the stack @caller with the native frame at @marked_pc, without asking a runtime's walker.
 */
typedef u32 native_pusher(void *context, u32 caller, u64 marked_pc);

struct jit_namer {
	struct profile *profile;
	struct runtimes *runtimes;
	native_pusher *push_native;
	void *context;
	TABLE(struct named_jit_frame) frames;
	id_vector locations;
};

/** @profile and @runtimes are borrowed. */
void jit_namer_init(struct jit_namer *namer, struct profile *profile, struct runtimes *runtimes,
		    native_pusher *push_native, void *context);

/** Free all memory. Call when the profile's IDs change; the namer stays usable. */
void jit_namer_forget(struct jit_namer *namer);

/**
 * Extend the stack @caller with what @frame, from the sample at @time, stands for.
 * Clears @lasts unless the frame will always stand for the same.
 */
u32 jit_namer_push(struct jit_namer *namer, struct process_key process, u64 time, u32 caller,
		   const struct raw_frame *frame, bool *lasts);
