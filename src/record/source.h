/*
 * Where a run's records come from: the events that are opened for its target, and the filter that
 * keeps the target's records.
 */
#pragma once

#include "events/sampler.h"
#include "src/record/plan.h"
#include "src/record/target.h"
#include "src/resolve/tasks.h"

struct source {
	const struct record_options *options;
	const struct notes *notes;
	struct target *target;
	struct tasks *tasks;
	struct sampler *sampler;
	u64 next_search; // for --process
};

/** All arguments are borrowed. */
int source_init(struct source *source, const struct plan *plan, struct target *target,
		struct tasks *tasks, const struct notes *notes, struct error *error);
void source_deinit(struct source *source);

/** Open the events of a launched command that is still held. */
int source_attach_launched(struct source *source, u32 pid, struct error *error);

/** Start sampling the target as it is now. */
int source_start(struct source *source, struct error *error);

/** Take in the processes that have come to match since. */
void source_follow_target(struct source *source, u64 now);

/** The process that @record belongs to, if it is to be recorded. */
struct live_process *source_process_of(struct source *source, const struct record *record);
