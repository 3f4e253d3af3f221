#include "src/probe/windows.h"

#include <math.h>

#define WINDOW (30 * MILLISECOND)
#define CHECK_INTERVAL (10 * MILLISECOND)
#define SAVING_TIME (500 * MILLISECOND) // for how long unspent credit adds up

void windows_start(struct windows *windows, double share, u64 now)
{
	*windows = (struct windows){ share, true, share ? now + CHECK_INTERVAL : UINT64_MAX, now,
				     .credit = share * SAVING_TIME };
}

void windows_deinit(struct windows *windows)
{
	vector_deinit(&windows->after_gaps);
}

bool windows_step(struct windows *windows, u64 now, u64 cost)
{
	windows->credit =
		fmin(windows->credit + windows->share * (double)(now - windows->last_time),
		     windows->share * SAVING_TIME) -
		(double)(cost - windows->last_cost);
	windows->last_time = now;
	windows->last_cost = cost;
	windows->next = now + CHECK_INTERVAL;
	return windows->credit >= 0;
}

void windows_turn(struct windows *windows, u64 now)
{
	windows->is_open = !windows->is_open;
	if (!windows->is_open) {
		windows->closed = now;
		return;
	}
	vector_push(&windows->after_gaps,
		    { now, now + WINDOW, (double)(now - windows->closed + WINDOW) / WINDOW });
	windows->next = now + WINDOW;
}

double windows_scale(struct windows *windows, u64 time)
{
	typeof(windows->after_gaps) *all = &windows->after_gaps;

	while (all->count && all->items[0].end <= time)
		vector_remove(all, 0, 1);
	return all->count && all->items[0].start <= time ? all->items[0].scale : 1;
}
