/* One run: from the options to a finished recording. */
#pragma once

#include "src/record/observer.h"
#include "src/record/options.h"

/**
 * Record until the run ends. Leaves SIGINT, SIGTERM and SIGHUP blocked, and without a command,
 * the one that ended it pending.
 * @command_status gets the exit status that a launched command leads to, also on failure.
 */
int recorder_run(const struct record_options *options, const struct record_observer *observer,
		 int *command_status, struct error *error);
