/* Opens events on each thread of a running target: the way that needs no privilege. */
#pragma once

#include "events/sampler.h"
#include "src/record/target.h"
#include "src/resolve/tasks.h"

/** Attach to the processes of @target that @tasks does not follow yet. */
int attach_threads(struct sampler *sampler, const struct target *target, struct tasks *tasks,
		   const struct notes *notes, struct error *error);

/** Watches how often a target switches, as that is what such events cost. Zero it first. */
struct switch_watch {
	u64 time, interval, switches;
	bool is_done;
};

void switch_watch_tick(struct switch_watch *watch, const struct target *target, u64 now,
		       const struct notes *notes);
