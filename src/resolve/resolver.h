/*
 * Turns the kernel's records into the samples of a profile.
 *
 * The resolver follows the targets' processes and mappings, walks or checks each sample's stack,
 * and names its frames. Records must come in time order, so that each sample is resolved with the
 * mappings of its own time. A stack that cannot be walked to its end is cut, and the sample says
 * why.
 *
 * resolver_submit() never waits for a file's symbols or unwind table. It has them read by the
 * loader, and the sample that needs them is parked meanwhile.
 */
#pragma once

#include "profile/statistics.h"
#include "src/bpf/bpf_walker.h"
#include "src/resolve/parking.h"
#include "src/resolve/resolver_config.h"
#include "src/resolve/tasks.h"
#include "src/runtime/interpreter.h"
#include "symbolize/kernel.h"

struct resolver;

/** Takes ownership of @kernel. @profile and @notes are borrowed. */
struct resolver *resolver_create(const struct resolver_config *config, struct profile *profile,
				 struct kernel *kernel, const struct notes *notes);
void resolver_destroy(struct resolver *resolver);

/** From now on, supply @walker, which is borrowed, with mappings, unwind tables and runtimes. */
void resolver_serve(struct resolver *resolver, struct bpf_walker *walker);

/**
 * Append to @ret the interpreted frames of a blocked thread of @process, for the record of a
 * sample. The caller must check afterwards that the thread has not run.
 */
void resolver_walk_stopped(struct resolver *resolver, struct live_process *process,
			   const struct stopped_thread *thread, byte_buffer *ret);

/**
 * Search the followed processes now, so that their first samples have their runtimes' frames. If it
 * @primes those that have a runtime, as resolver_prime() does, their native frames are whole too.
 */
void resolver_find_runtimes(struct resolver *resolver, bool primes);

/** The results of these five are borrowed. */
struct tasks *resolver_tasks(struct resolver *resolver);
struct files *resolver_files(struct resolver *resolver);
struct kernel *resolver_kernel(struct resolver *resolver);
const found_runtime_vector *resolver_found_runtimes(const struct resolver *resolver);
struct parking *resolver_parking(struct resolver *resolver);

/** Call before each batch of records, so that new modules and generated code are noticed. */
void resolver_begin_batch(struct resolver *resolver);

/** See runtimes_have_read_target(). */
bool resolver_has_read_target(const struct resolver *resolver);

/** Apply any record that is not a sample. */
void resolver_apply(struct resolver *resolver, const struct record *record);

/**
 * Fill in the thread, CPU and stack of a sample of @process, and how that stack was found. Returns
 * NULL if that is done and the parking's @queue is empty. Otherwise the sample has to wait, and the
 * caller must add the result to that queue.
 */
struct parked *resolver_submit(struct resolver *resolver, struct live_process *process,
			       const struct record *record, u64 queue, struct sample *ret);

/** A descriptor that becomes readable when resolver_collect_loads() has work, or -1. */
int resolver_fd(const struct resolver *resolver);

/** Take over the loads that are done. If there are none, wait at most @milliseconds for one. */
void resolver_collect_loads(struct resolver *resolver, int milliseconds);

/** The next parked sample that is ready, now resolved, or NULL. The caller destroys it. */
struct parked *resolver_release(struct resolver *resolver);

/**
 * Like resolver_submit(), but waits for the loader instead of parking the sample. So do the next
 * three functions.
 */
void resolver_resolve(struct resolver *resolver, struct live_process *process,
		      const struct record *record, struct sample *ret);

/** A stack with only the frames of @chain. */
u32 resolver_kernel_stack(struct resolver *resolver, struct addresses chain);

/** The profile's location for @address in @process, or in the kernel if @process is NULL. */
u32 resolver_locate(struct resolver *resolver, const struct live_process *process, u64 address);

/**
 * Load the unwind tables of all files that @process has mapped, and give them to the BPF walker.
 * Otherwise each table is loaded only after a copied stack has needed it.
 */
void resolver_prime(struct resolver *resolver, struct live_process *process, u64 time);

/** Call when the profile has been cleared. @copier copies to it from what it held before. */
void resolver_carry_over(struct resolver *resolver, struct copier *copier);

/**
 * Free the processes and files that are no longer needed. All records before @record_time must have
 * been applied. Returns how many followed processes were still running then.
 */
size_t resolver_sweep(struct resolver *resolver, u64 now, u64 record_time);

/** Call at the end of a run, to get the names that generated code still lacks. */
void resolver_finish(struct resolver *resolver);
