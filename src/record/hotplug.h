/* Keeps a run's events on the CPUs that come online, or says that it cannot. */
#pragma once

#include "events/sampler.h"

/** Set the first three, which are borrowed. */
struct hotplug {
	struct sampler *sampler;
	const id_vector *chosen; // empty for all
	const struct notes *notes;
	u64 last_check;
	bool lacks_cpus;
};

/** Returns whether a CPU has run unwatched, so that records of mappings may be missing. */
bool hotplug_tick(struct hotplug *hotplug, bool has_cpu_events, u64 now);
