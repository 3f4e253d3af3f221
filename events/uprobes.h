/*
 * Tracepoints of our own, placed in users' programs.
 *
 * They are defined through tracefs, because only those follow a target into its children: an
 * inherited event of the uprobe PMU makes the target's fork() fail. Breakpoints and semaphores go
 * with our descriptors, but a definition stays, so a janitor process removes them when we end, in
 * whatever way. What even that misses, the next run sweeps away.
 */
#pragma once

#include "base/error.h"

struct uprobe_place {
	int fd; // of the file
	u64 offset;
	u64 semaphore; // its offset in the file, or 0
};

struct uprobes {
	int root; // of tracefs; borrowed
	char *group;
	u32 count;
	pid_t janitor; // it does nothing, so an event on it keeps a tracepoint set up at no cost
	int lifeline;
};

/** Call before starting threads. */
int uprobes_init(struct uprobes *uprobes, int root, struct error *error);

/** Close all events on them first. Accepts all zeroes. */
void uprobes_deinit(struct uprobes *uprobes);

/** Define one tracepoint for all of @places, and give its id. Returns 0 or a negative errno. */
int uprobes_define(struct uprobes *uprobes, const struct uprobe_place *places, size_t count,
		   bool is_return, u64 *ret);
