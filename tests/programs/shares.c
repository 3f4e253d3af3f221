/* shares SECONDS: spends 60%, 30% and 10% of its time under three callers of one function. */
#include <stdlib.h>

#include "busy.h"

static OWN_FRAME void work(unsigned long amount)
{
	COUNT_TO(amount); // the hot line
}

static OWN_FRAME void sixty(unsigned long unit)
{
	work(6 * unit);
	STAY();
}

static OWN_FRAME void thirty(unsigned long unit)
{
	work(3 * unit);
	STAY();
}

static OWN_FRAME void ten(unsigned long unit)
{
	work(unit);
	STAY();
}

int main(int argc, char **argv)
{
	unsigned seed = 1;

	FOR_SECONDS(argc > 1 ? strtod(argv[1], NULL) : 1)
	{
		// Uneven rounds, so that they cannot fall in step with the sampling.
		unsigned long unit = 2000000 + rand_r(&seed) % 2000000;

		sixty(unit);
		thirty(unit);
		ten(unit);
	}
	return 0;
}
