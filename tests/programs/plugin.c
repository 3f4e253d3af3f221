/* A library whose hot function is static, and named at build time. */
#include "busy.h"

#ifndef HOT
#define HOT hot
#endif

#ifndef LOCALS
#define LOCALS 0
#endif

void run(double seconds);

static OWN_FRAME void HOT(void)
{
	volatile unsigned long locals[1 + 16 * LOCALS];

	locals[0] = 0;
	COUNT_TO(1000000 + locals[0]);
}

void run(double seconds)
{
	FOR_SECONDS(seconds)
	HOT();
}
