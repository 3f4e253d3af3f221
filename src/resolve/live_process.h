/*
 * The state of a followed process, as it was at the time of the record that is being resolved.
 *
 * tasks.c creates, owns and updates these. Records are resolved some time after they were written,
 * so /proc may already show a later state.
 */
#pragma once

#include "src/resolve/space.h"
#include "src/resolve/titles.h"
#include "src/runtime/process_key.h"

/** How far the latest exec has got. The kernel reports an exec before it maps the new program. */
struct exec_progress {
	bool awaits_executable; // the next file that the process maps is its executable
	// The exec may still be under way, so a sample's user registers may be the old program's.
	bool may_be_unfinished;
	bool has_vdso;
};

/**
 * Mappings read from /proc. They are newer than the records being resolved, so they are not applied
 * until the records reach @time.
 */
struct proc_snapshot {
	struct space *space; // NULL if no snapshot is waiting to be applied
	char *executable;
	u64 time;
	bool is_needed; // records of mappings may be missing, so /proc must be read again
};

/** What the BPF walker has been told about the mappings; see publisher.h. */
struct publication {
	struct arena_place place; // of the mapping list that the walker uses for the process
	bool is_stale; // since then, code that it uses was replaced, or a runtime was found
	u64 replaces_code_until; // until this time, the process is expected to replace more code
	u64 rests_until;	 // see publisher_is_resting()
};

/** The title and the cgroup. The kernel reports no changes to them, so they are polled. */
struct process_details {
	char *title, *cgroup; // for the sample being resolved; each may be NULL
	struct title titles;  // the history from which @title is chosen
	u64 next_poll, poll_interval;
	u32 samples_since_poll;
	u32 container_name_count; // how many of the names of its container and pod were known
};

struct process_end {
	bool leader_has_exited; // other threads may still run
	u64 noticed_at;		// when tasks_sweep() found the whole process gone, or 0
};

struct live_process {
	u32 pid, parent;
	u64 start_time;
	u32 exec_count;
	bool is_kernel;
	char *executable; // or NULL
	struct space *space;

	struct exec_progress exec;
	struct proc_snapshot snapshot;
	struct publication publication;
	struct process_details details;
	struct process_end end;

	u64 searched_generation; // of @space, when it was last searched for runtimes
	bool has_runtime;

	u32 version;	 // changes whenever the threads' rows in the profile become outdated
	bool is_advised; // runtime_advice_give() has been called for the current program
};

static inline struct process_key live_process_key(const struct live_process *process)
{
	return (struct process_key){ process->pid, process->exec_count, process->start_time };
}
