/*
 * Keeps the cost of probes to a share of the time. While they cost less they stay armed. Past that
 * they are armed in short windows, and a hit there stands for those of the gap before it too.
 */
#pragma once

#include "base/vector.h"

struct window {
	u64 start, end;
	double scale;
};

struct windows {
	double share; // of one CPU; 0 for no limit
	bool is_open;
	u64 next; // the time of the next step
	u64 last_time, last_cost, closed;
	double credit;			  // nanoseconds that the probes may still cost
	VECTOR(struct window) after_gaps; // oldest first
};

void windows_start(struct windows *windows, double share, u64 now);
void windows_deinit(struct windows *windows);

/** At @next, given all that the probes have cost so far: whether they should be armed. */
bool windows_step(struct windows *windows, u64 now, u64 cost);

/** The probes have just been armed or disarmed, as that said. */
void windows_turn(struct windows *windows, u64 now);

/** How many hits the one at @time stands for. Times must not go back. */
double windows_scale(struct windows *windows, u64 time);
