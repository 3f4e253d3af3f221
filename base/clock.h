/* The time, in nanoseconds. */
#pragma once

#include <time.h>

#include "base/base.h"

static inline u64 nanoseconds_of(struct timespec time)
{
	return time.tv_sec * SECOND + time.tv_nsec;
}

static inline u64 clock_now(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return nanoseconds_of(now);
}

/** The clock of perf events and of BPF: CLOCK_MONOTONIC as it is outside any time namespace. */
u64 monotonic_now(void);

/** A @time of that clock, and the machine's boot, in nanoseconds since 1970. */
u64 wall_time_of(u64 time);
u64 wall_time_of_boot(void);
