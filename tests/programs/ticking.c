/*
 * ticking SECONDS: calls tick() for that long, and prints the share of that time which it spent in
 * calls that a probe had slowed.
 */
#include <stdbool.h>
#include <stdio.h>

#include "busy.h"
#include "start_file.h"

#define CALLS_PER_BATCH 100
#define MIN_SLOW_BATCH 20e-6 // seconds; far more than a batch takes with no probe

/* It starts with arithmetic, which the kernel has to single-step. */
OWN_FRAME long tick(long count)
{
	return count * 3 + 1;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	await_start();

	double length = strtod(argv[1], NULL), end = seconds_of(CLOCK_MONOTONIC) + length;
	double slowed = 0;

	for (bool was_slow = false; seconds_of(CLOCK_MONOTONIC) < end;) {
		double start = seconds_of(CLOCK_THREAD_CPUTIME_ID);

		for (long i = 0; i < CALLS_PER_BATCH; i++)
			tick(i);

		double took = seconds_of(CLOCK_THREAD_CPUTIME_ID) - start;
		bool is_slow = took > MIN_SLOW_BATCH;

		// A single slow batch has only met an interrupt.
		slowed += is_slow && was_slow ? took : 0;
		was_slow = is_slow;
	}
	printf("%f\n", slowed / length);
	return 0;
}
