/*
 * The latest user stack that was named for each CPU, from its root inwards. The next sample on that
 * CPU mostly has the same outer frames, so their stack is taken from here. That saves two look-ups
 * in large tables for each frame, and with them most of the resolver's cache misses.
 */
#pragma once

#include "src/resolve/live_process.h"
#include "src/unwind/walk.h"

struct trail_step {
	u64 frame; // identifies the raw frame
	u32 stack; // which ends with that frame
};

struct trail {
	u64 generation; // of the mappings in which the frames were named
	u64 process;	// a hash of its key
	VECTOR(struct trail_step) steps;
};

/** Starts zeroed. */
struct trails {
	VECTOR(struct trail) of_cpus;
};

/** Free all memory. Call when the profile's IDs change; the trails stay usable. */
void trails_forget(struct trails *trails);

/**
 * The trail of @cpu, cut back to the outer frames that it has in common with the @frames of
 * @process, which are innermost first. It is valid until the next call.
 */
struct trail *trails_follow(struct trails *trails, u32 cpu, const struct live_process *process,
			    const raw_frame_vector *frames);

/** Add the next frame inwards, which must have the same name whenever it is met again. */
void trail_extend(struct trail *trail, const struct raw_frame *frame, u32 stack);
