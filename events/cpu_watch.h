/*
 * Finds the CPUs that have come online.
 *
 * An event on a whole CPU stops for good when that goes offline, however briefly, as all but one do
 * in a suspend. The list in sysfs would miss that, so an event of our own on each is watched.
 */
#pragma once

#include "base/table.h"
#include "base/vector.h"

struct cpu_sentinel {
	u32 cpu;
	int fd;
	u64 time_enabled; // at the last check
};

struct cpu_watch {
	TABLE(struct cpu_sentinel) sentinels;
};

void cpu_watch_init(struct cpu_watch *watch);
void cpu_watch_deinit(struct cpu_watch *watch);

/**
 * Add the online CPUs that are new, or whose events had stopped by the last check. So a return
 * can take two checks to show.
 */
void cpu_watch_check(struct cpu_watch *watch, id_vector *ret);

/** Have the next check find @cpu again. */
void cpu_watch_forget(struct cpu_watch *watch, u32 cpu);
