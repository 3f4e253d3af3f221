/* awkward SHAPE SECONDS: runs on a stack that unwind entries alone do not describe. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <ucontext.h>
#endif

#include "busy.h"

#define ESCAPE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static double duration;

static OWN_FRAME void spin(void)
{
	FOR_SECONDS(duration)
	COUNT_TO(3000000);
}

static OWN_FRAME void with_buffer(void)
{
	char untouched[32 * 1024];

	ESCAPE(untouched);
	spin();
	STAY();
}

static OWN_FRAME void with_huge_buffer(void)
{
	char untouched[128 * 1024];

	ESCAPE(untouched);
	spin();
	STAY();
}

static OWN_FRAME int compare(const void *left, const void *right)
{
	COUNT_TO(200);
	return *(const int *)left - *(const int *)right;
}

static OWN_FRAME void sort(void)
{
	static int numbers[2000];

	FOR_SECONDS(duration)
	{
		for (unsigned i = 0; i < sizeof(numbers) / sizeof(*numbers); i++)
			numbers[i] = (int)(i * 7919 % 1999);
		qsort(numbers, sizeof(numbers) / sizeof(*numbers), sizeof(*numbers), compare);
	}
}

static OWN_FRAME void handler(__attribute__((unused)) int signal)
{
	spin();
	_Exit(0);
}

static OWN_FRAME void in_signal(void)
{
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	STAY();
}

static OWN_FRAME void nothing(void)
{
	STAY();
}

static OWN_FRAME void call_indirectly(void)
{
	void (*volatile function)(void) = nothing;

	FOR_SECONDS(duration)
	for (int i = 0; i < 100000; i++)
		function();
}

#ifdef __GLIBC__
static OWN_FRAME void fiber(void)
{
	spin();
	STAY();
}

static OWN_FRAME void in_fiber(void)
{
	static char stack[64 * 1024];
	ucontext_t here, there;

	memset(stack, 1, sizeof(stack)); // so that no stray zero ends the walk
	getcontext(&there);
	there.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	there.uc_link = &here;
	makecontext(&there, fiber, 0);
	swapcontext(&here, &there);
}
#endif

#ifdef __x86_64__
/*
 * cfa_in_r11() and cfa_in_r12() align the stack, keep their CFA in that register, and call their
 * argument. takes_r12() saves r12, says so in its unwind entry, and then puts a plausible wrong
 * value in r12.
 */
void cfa_in_r11(void (*callee)(void)), cfa_in_r12(void (*callee)(void));
void counts(void), takes_r12(void), traps(void);
__asm__(".text\n"
	".macro begin name; .type \\name, @function; \\name: .cfi_startproc; .endm\n"
	".macro end name; .cfi_endproc; .size \\name, . - \\name; .endm\n"
	"begin cfa_in_r11; lea 8(%rsp), %r11; .cfi_def_cfa %r11, 0; and $-256, %rsp; call *%rdi\n"
	"lea -8(%r11), %rsp; .cfi_def_cfa %rsp, 8; ret; end cfa_in_r11\n"
	"begin cfa_in_r12; push %r12; .cfi_def_cfa_offset 16; .cfi_offset %r12, -16\n"
	"mov %rsp, %r12; .cfi_def_cfa_register %r12; and $-256, %rsp; call *%rdi\n"
	"mov %r12, %rsp; pop %r12; .cfi_def_cfa %rsp, 8; ret; end cfa_in_r12\n"
	"begin counts; mov $3000000, %edx; 1: dec %edx; jnz 1b; ret; end counts\n"
	"begin takes_r12; push %r12; .cfi_def_cfa_offset 16; .cfi_offset %r12, -16\n"
	"lea -16(%rsp), %r12; call counts; pop %r12; .cfi_def_cfa_offset 8; ret; end takes_r12\n"
	"begin traps; ud2; end traps\n");

/*
 * Stands in for Boost.Context: it runs @callee on @stack, with a return address that has no unwind
 * entry. The compiler defines __CET__ under -fcf-protection.
 */
void make_fcontext(void (*callee)(void), char *stack);
__asm__(".globl make_fcontext; .type make_fcontext, @function; make_fcontext:\n"
	"mov %rsi, %rsp; lea 1f(%rip), %rax; push %rax; jmp *%rdi; 1:\n"
#ifdef __CET__
	"endbr64\n"
#endif
	"xor %rdi, %rdi; call _exit@PLT; .size make_fcontext, . - make_fcontext\n");

static OWN_FRAME void in_boost_fiber(void)
{
	static _Alignas(16) char stack[64 * 1024];

	memset(stack, 1, sizeof(stack));
	make_fcontext(spin, stack + sizeof(stack) / 2);
}

static OWN_FRAME void in_scratch(void)
{
	FOR_SECONDS(duration)
	cfa_in_r11(counts);
}

static OWN_FRAME void in_saved(void)
{
	FOR_SECONDS(duration)
	cfa_in_r12(counts);
}

static OWN_FRAME void in_taken(void)
{
	FOR_SECONDS(duration)
	cfa_in_r12(takes_r12);
}

static OWN_FRAME void in_interrupted(void)
{
	signal(SIGILL, handler);
	cfa_in_r11(traps);
	STAY();
}
#endif

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = {
		{ "buffer", with_buffer },
		{ "huge-buffer", with_huge_buffer },
		{ "sort", sort },
		{ "signal", in_signal },
		{ "indirect", call_indirectly },
#ifdef __GLIBC__
		{ "fiber", in_fiber },
#endif
#ifdef __x86_64__
		{ "boost-fiber", in_boost_fiber },
		{ "scratch", in_scratch },
		{ "saved", in_saved },
		{ "taken", in_taken },
		{ "interrupted", in_interrupted },
#endif
	};

	for (size_t i = 0; argc > 2 && i < sizeof(shapes) / sizeof(*shapes); i++) {
		if (strcmp(argv[1], shapes[i].name) == 0) {
			duration = strtod(argv[2], NULL);
			shapes[i].run();
			return 0;
		}
	}
	return 2;
}
