/*
 * Turns run-time addresses into the profile's images, functions, locations and stacks.
 *
 * A stack is built from its outermost frame inwards: each namer_push function takes the ID of the
 * stack so far, or ID_NONE, and returns the ID of the longer stack. An address that no symbol
 * covers is kept as an address, and never gets a neighbour's name.
 *
 * At a frame whose symbols are not loaded, the namer starts to wait. The stacks that it returns
 * from then on mean nothing, but it still asks for the symbols of the remaining frames.
 */
#pragma once

#include "src/resolve/early_names.h"
#include "src/resolve/live_process.h"
#include "src/runtime/runtimes.h"
#include "src/unwind/walk.h"
#include "symbolize/kernel.h"

struct namer;

/** All arguments are borrowed. */
struct namer *namer_create(struct profile *profile, struct files *files, struct kernel *kernel,
			   struct runtimes *runtimes);
void namer_destroy(struct namer *namer);

/** Call when the profile has been cleared, which makes the cached stacks invalid. */
void namer_forget(struct namer *namer);

/**
 * Begin a sample of @process at @time. If there are @early_names, frames that decay get their names
 * from there, and the names that are missing are added, even while waiting. Both are borrowed.
 */
void namer_enter(struct namer *namer, const struct live_process *process, u64 time,
		 early_name_table *early_names);

/** Start to wait, because the sample's frames are not all known yet. */
void namer_wait(struct namer *namer);
bool namer_is_waiting(const struct namer *namer);

/** Extend @caller with the user frame at @marked_pc, a return address unless it has PC_EXACT. */
u32 namer_push_user(struct namer *namer, u32 caller, u64 marked_pc);

/** Like namer_push_user(), for a dispatch loop whose interpreted frames are in the stack too. */
u32 namer_push_dispatch(struct namer *namer, u32 caller, u64 marked_pc);

/** The stack of the user @frames, innermost first, that were walked for a sample on @cpu. */
u32 namer_name_walk(struct namer *namer, u32 cpu, const raw_frame_vector *frames);

/** Extend @caller with the kernel frames of @chain: the sampled address, then return addresses. */
u32 namer_push_kernel(struct namer *namer, u32 caller, struct addresses chain);

/** Extend @caller with a frame that has no address, only a @name such as "[unknown]". */
u32 namer_push_unknown(struct namer *namer, u32 caller, const char *name);

/** Name generated code that was recorded without a name. @ticket is the ID of its function. */
void namer_name_late(struct namer *namer, u32 ticket, const struct code_name *name, u64 offset);
