/*
 * probed [ROUNDS [PAUSE-MICROSECONDS]]: functions and USDT probes with known arguments and results.
 * Its status says whether the semaphore of shop:guarded was up in the last round.
 */
#define _SDT_HAS_SEMAPHORES 1 // NOLINT(*-reserved-identifier,cert-dcl*): sdt.h's name
#include <csetjmp>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <sys/sdt.h>
#include <unistd.h>

#ifdef __clang__
#define SITE extern "C" __attribute__((noinline))
#else
#define SITE extern "C" __attribute__((noipa))
#endif
#define SEMAPHORE(name) \
	volatile unsigned short shop_##name##_semaphore __attribute__((section(".probes")))

SEMAPHORE(guarded);
SEMAPHORE(forms);
SEMAPHORE(twice);
SEMAPHORE(long__text);

static jmp_buf escape;
static char long_text[5001];
long global = 77;
long table[] = { 10, 20, 30 };

SITE long eight(long a, long b, long c, long d, long e, long f, long g, long h)
{
	return a + b + c + d + e + f + g + h;
}

SITE int refuse_odd(int number)
{
	if (number % 2)
		throw number;
	return -number;
}

SITE int jump_if_odd(int number)
{
	if (number % 2)
		longjmp(escape, 1); // NOLINT(cert-err52-cpp): the point
	return number;
}

SITE int by_tail_call(int number)
{
	return refuse_odd(number + 2);
}

SITE void *wrapper(size_t size)
{
	return malloc(size);
}

SITE long factorial(long number)
{
	long rest = number > 1 ? factorial(number - 1) : 1;

	asm volatile("" : "+r"(rest));
	return number * rest;
}

SITE void fire(int round, long index, double real, const long *numbers)
{
	if (shop_guarded_semaphore)
		DTRACE_PROBE2(shop, guarded, "basket", round);
	DTRACE_PROBE5(shop, forms, -5, global, numbers[index], (signed char)-round, real);
	DTRACE_PROBE1(shop, twice, round);
	DTRACE_PROBE1(shop, twice, 1000);
	DTRACE_PROBE1(shop, long__text, &long_text[0]);
}

SITE void play(int round)
{
	eight(1, 2, 3, 4, 5, 6, 7, round);
	try {
		by_tail_call(round);
	} catch (int) {
		factorial(3);
	}
	if (!setjmp(escape)) // NOLINT(cert-err52-cpp)
		jump_if_odd(round);
	free(wrapper(9));
	fire(round, round % 3, 2.5, table);
	close(open("/nowhere/\x1b[31m", O_RDONLY));
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? strtol(argv[1], nullptr, 10) : 4;

	memset(long_text, 'x', sizeof(long_text) - 1);
	for (int round = 0; round < rounds; round++) {
		play(round);
		if (argc > 2)
			usleep(strtol(argv[2], nullptr, 10));
	}
	return argc > 2 && shop_guarded_semaphore;
}
