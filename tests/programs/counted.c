/*
 * counted [CALLS [timed|held]]: allocates 100 bytes so many times, frees nine in ten, and fires
 * shop:item for each. Then it prints how long that took, or holds one more block for a while.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <unistd.h>

#include "busy.h"

static long prices[] = { 5, -7 };

static OWN_FRAME int buy(int item, const long *price)
{
	void *volatile block = malloc(100);

	DTRACE_PROBE3(shop, item, item, price[item % 2], 42);
	if (item % 10)
		free(block);
	return -item; // NOLINT(clang-analyzer-unix.Malloc): the leak is the point
}

static OWN_FRAME void hold(void)
{
	void *volatile block = malloc(7000);

	sleep(3);
	free(block);
}

int main(int argc, char **argv)
{
	long calls = argc > 1 ? strtol(argv[1], NULL, 10) : 100;
	double start = seconds_of(CLOCK_MONOTONIC);

	for (int item = 0; item < calls; item++)
		buy(item, prices);
	if (argc > 2 && strcmp(argv[2], "held") == 0)
		hold();
	else if (argc > 2)
		printf("took %f\n", seconds_of(CLOCK_MONOTONIC) - start);
	return 0;
}
