/* One run: from the options to a finished recording. */
#pragma once

#include "profile/statistics.h"
#include "src/probe/output.h"
#include "src/record/options.h"

struct record_progress {
	struct statistics statistics;
	u64 elapsed, cpu_time; // nanoseconds
	u64 bytes;
	u64 written_up_to; // CLOCK_MONOTONIC
	const char *path;
	const event_spec_vector *events;
	u64 foreign_samples; // that --image left out
	bool is_final;
};

enum trace_topic {
	TRACE_EVENTS = 1 << 0,
	TRACE_TASKS = 1 << 1,
	TRACE_STACKS = 1 << 2,
};

/** The command layer's ear. */
struct record_observer {
	struct notes notes; // these are stored in the recording too
	struct notes trace;
	u32 trace_topics;
	void *context;
	void (*started)(void *context);
	bool (*progress)(void *context,
			 const struct record_progress *progress); // false ends the run
	void (*hit)(void *context, const struct probe_hit *hit);  // may be NULL
};

/**
 * Record until the run ends. Leaves SIGINT, SIGTERM and SIGHUP blocked, and without a command,
 * the one that ended it pending.
 * @command_status gets the exit status that a launched command leads to, also on failure.
 */
int recorder_run(const struct record_options *options, const struct record_observer *observer,
		 int *command_status, struct error *error);
