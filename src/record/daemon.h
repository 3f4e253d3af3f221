/* One run after another, into a series of files, under the orders of its socket. */
#pragma once

#include "src/record/control.h"
#include "src/record/recorder.h"
#include "src/record/rotation.h"
#include "src/record/signals.h"

struct daemon_settings {
	struct record_options *options;
	struct rotation rotation;
	const char *const *push_command; // or NULL; it runs beside the recording, now and then
	u64 push_interval;
	const char *description; // lines for the status
};

/** Set the control, the notes and the client, and zero the rest. */
struct daemon {
	struct control control;
	struct notes notes;
	int client; // who waits for the recording to start, or for the order in hand; or -1

	const struct daemon_settings *settings;
	struct signals signals;
	enum order order; // that ended the last run
	bool is_paused, has_run;
	struct error failure; // of the last run; empty while one is going
	int failure_code;
	u64 least_kept; // bytes of its files, on a full disk
	char *events;
	u64 began, samples, lost; // the last two of earlier runs
	struct statistics statistics;
	id_vector flush_clients;
	u64 flush_time;

	pid_t pusher;
	u64 next_push;
	u32 push_failures;
};

#define DAEMON_HAS_NEW_SETTINGS 1

/** Returns 0 at the end, an error if it never began, or the above, to be called again with them. */
int daemon_run(struct daemon *daemon, const struct daemon_settings *settings, struct error *error);
void daemon_deinit(struct daemon *daemon);

/** The lines of a status that are about the files. The caller frees them. */
char *daemon_describe_files(const struct rotation *rotation);
