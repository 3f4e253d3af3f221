/* Lets a test attach before the work begins. */
#pragma once

#include <stdlib.h>
#include <unistd.h>

/* With START_FILE set, waits until that file exists, for a minute at most. */
static inline void await_start(void)
{
	const char *path = getenv("START_FILE");

	for (int i = 0; path && i < 3000 && access(path, F_OK); i++)
		usleep(20000);
}
