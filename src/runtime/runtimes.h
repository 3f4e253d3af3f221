/* Finds the runtimes of each process, and passes questions about its frames on to them. */
#pragma once

#include "events/record.h"
#include "profile/profile.h"
#include "src/bpf/bpf_walker.h"
#include "src/runtime/runtime.h"
#include "src/unwind/walk.h"

struct runtimes;

/** @notes is borrowed. */
struct runtimes *runtimes_create(struct runtime_config config, const struct notes *notes);
void runtimes_destroy(struct runtimes *runtimes);

/** From now on, take the definitions of interpreted functions from @walker, which is borrowed. */
void runtimes_serve(struct runtimes *runtimes, struct bpf_walker *walker);

/** Call before each batch of records, so that names which have been published since are found. */
void runtimes_begin_batch(struct runtimes *runtimes);

/**
 * Whether this batch had frames of a kind that is named from its process's memory or files. Those
 * keep changing, so such frames should be named soon after their samples.
 */
bool runtimes_have_read_target(const struct runtimes *runtimes);

/* Frames that a walker has found. */

/** Which runtimes' markers @binary has: a bit for each. */
u32 runtime_markers_of(const struct binary *binary);

/** The same, without the runtimes that are ignored. */
u32 runtimes_markers_in(const struct runtimes *runtimes, const struct binary *binary);

/**
 * Offer @mapping, whose file has its marker, to the runtime with this @id. Returns whether that
 * changes what runtimes_describe() gives.
 */
bool runtimes_offer(struct runtimes *runtimes, struct process_key process, u32 id,
		    const struct runtime_mapping *mapping);

/** Make the checks that the runtimes of @process still need. Returns whether one has ended. */
bool runtimes_check(struct runtimes *runtimes, struct process_key process);

/** Append what the BPF walker must know about each runtime of @process. */
void runtimes_describe(struct runtimes *runtimes, struct process_key process,
		       description_vector *ret);

/** The runtime with this @id in @process, or NULL. It lasts as long as the process is followed. */
const struct runtime_instance *runtimes_instance(struct runtimes *runtimes,
						 struct process_key process, u32 id);

/** See interpreter_walk_stopped(). This appends the frames of each interpreter in @process. */
void runtimes_walk_stopped(struct runtimes *runtimes, struct process_key process,
			   const struct stopped_thread *thread, byte_buffer *ret);

/**
 * The frames that the managed @frame stands for, outermost first. There may be none. A frame that
 * fails its check has no name. The result is valid until the next call.
 */
const managed_frame_vector *runtimes_name_frame(struct runtimes *runtimes,
						struct process_key process,
						const struct raw_frame *frame);

/* Frames on the native stack, of a runtime with a JIT compiler. @time is that of the sample. */

/** Call before runtimes_describe(): such a runtime can describe itself only once it has started. */
void runtimes_prepare_jit(struct runtimes *runtimes, struct process_key process, u64 time);

/** Have the next walk with @map offer frames to the runtime of @process, if it has one. */
void runtimes_join_walk(struct runtimes *runtimes, struct process_key process, u64 time,
			struct code_map *map);

/** Find the RAW_JIT frame for generated code that no step was offered. False if there is none. */
bool runtimes_locate(struct runtimes *runtimes, struct process_key process, u64 time, u64 marked_pc,
		     struct raw_frame *ret);

/** Like runtimes_name_frame(), for a RAW_JIT @frame. Sets *@lasts if the result may be cached. */
const jit_name_vector *runtimes_name_jit_frame(struct runtimes *runtimes,
					       struct process_key process, u64 time,
					       const struct raw_frame *frame, bool *lasts);

/* Generated code that is known only by its address. */

/**
 * Call when @process has mapped executable memory that is not an ELF file: generated code, or a
 * jitdump file. Opens the process's folders while it is still alive.
 */
void runtimes_notice(struct runtimes *runtimes, struct process_key process,
		     const struct mmap_record *mapping);

/** Name the generated code that was at @address at @time. */
enum naming runtimes_name_code(struct runtimes *runtimes, struct process_key process, u64 address,
			       u64 time, struct code_name *ret);

/**
 * Call after NAME_MAY_COME. If the name does come, the client gets it with @ticket, a number of the
 * caller's choice. With @is_return, the frame's return address is @address + 1. A ticket that is
 * already waiting is not added again.
 */
void runtimes_await_name(struct runtimes *runtimes, struct process_key process, u64 address,
			 bool is_return, u64 time, u32 ticket);

/** Stop waiting for all names, because their tickets have lost their meaning. */
void runtimes_cancel_tickets(struct runtimes *runtimes);

/* Both. */

struct runtimes_client {
	void *context;
	bool (*is_followed)(void *context, struct process_key process);
	// @offset is that of the frame's address in its function.
	void (*take_late_name)(void *context, u32 ticket, const struct code_name *name, u64 offset);
};

/**
 * Deliver the names that have arrived late, and forget the
 * processes that @client no longer follows.
 */
void runtimes_sweep(struct runtimes *runtimes, const struct runtimes_client *client);

/** At the end of a run, look for late names a last time, and deliver them. */
void runtimes_finish(struct runtimes *runtimes, const struct runtimes_client *client);
