/* The process that is the daemon of a folder, with the settings that are stored there. */
#pragma once

#include "base/error.h"

/** Start it in the background. Returns 0 once it records, or -EBUSY if another has come first. */
int daemon_process_start(const char *folder, struct error *error);

/** Be it. Returns the exit status. */
int daemon_process_become(const char *folder);
