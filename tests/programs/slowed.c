/*
 * slowed ROUNDS [PARSE WALK]: a fixed amount of work, of which parse() does 60% and walk() 40%. The
 * last two arguments scale their work, in percent.
 */
#include <stdlib.h>

#include "busy.h"

/* Each step waits for a multiplication, so its time depends little on what else the core runs. */
static inline __attribute__((always_inline)) void multiply(unsigned long steps)
{
	for (unsigned long value = steps; steps; steps--) {
		value *= value;
		__asm__ volatile("" : "+r"(value));
	}
}

static OWN_FRAME void parse(unsigned long steps)
{
	multiply(steps);
}

static OWN_FRAME void walk(unsigned long steps)
{
	multiply(steps);
}

int main(int argc, char **argv)
{
	unsigned long parsing = argc > 3 ? strtoul(argv[2], NULL, 10) : 100;
	unsigned long walking = argc > 3 ? strtoul(argv[3], NULL, 10) : 100;

	for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1; rounds > 0; rounds--) {
		parse(6000 * parsing);
		walk(4000 * walking);
	}
	return 0;
}
