/* A library whose hot function is static, and named at build time. */
#include "busy.h"

#ifndef HOT
#define HOT hot
#endif

void run(double seconds);

static OWN_FRAME void HOT(void)
{
	COUNT_TO(1000000);
}

void run(double seconds)
{
	FOR_SECONDS(seconds)
	HOT();
}
