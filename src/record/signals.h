/* The signals that end a run, received as data. */
#pragma once

#include "base/error.h"

struct signals {
	int fd;
	int received;		 // the last one that asks us to stop, or 0
	bool came_from_terminal; // and so went to the launched command too
	bool ignored_interrupt;	 // as in a shell's background job, and so does the command
};

/** Call before starting threads. */
int signals_init(struct signals *signals, struct error *error);

/** Wait up to @timeout nanoseconds for a signal, a child's exit, or input on @fd if it is one. */
void signals_wait(struct signals *signals, int fd, u64 timeout);
