/* Other programs, run without a shell. */
#pragma once

#include "base/base.h"

#define CHILD_FDS 4

/**
 * Start @words, which end with NULL, with no signal blocked. The child's descriptor N is @fds[N],
 * or ours where that is negative. Returns 0 or a negative errno.
 */
int child_start(const char *const *words, const int fds[CHILD_FDS], pid_t *ret);

/** Wait for it. Returns whether it succeeded. */
bool child_succeeds(pid_t child);
