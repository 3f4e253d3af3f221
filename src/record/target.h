/* Which processes a run is about. opsample itself is one only of a cgroup or the whole system. */
#pragma once

#include "src/record/cgroup.h"
#include "src/record/options.h"

struct target {
	const struct record_options *options;
	id_vector roots; // the processes that were named or launched, or that matched so far
	struct cgroup cgroup;
	u64 checked; // nanoseconds after boot
};

/** Check that what was named exists. */
int target_init(struct target *target, const struct record_options *options,
		const struct notes *notes, struct error *error);
void target_deinit(struct target *target);

/** Check that the PIDs are still those processes. */
int target_check(const struct target *target, struct error *error);

/** Whether it is made of a cgroup or of everything, rather than of processes. */
bool target_is_open_ended(const struct target *target);

/** Whether the process @pid, whose name is @comm, is one that --process asks for. */
bool target_matches_name(const struct target *target, u32 pid, const char *comm);

/** Make a root of @pid, which matched, and tell @notes. */
void target_add_match(struct target *target, u32 pid, const struct notes *notes);

/** Look for processes that match, and are no root yet. Returns whether there were any. */
bool target_find_matches(struct target *target, const struct notes *notes);

/** Replace @ret with the processes that belong to it now. */
void target_list_processes(const struct target *target, id_vector *ret);
