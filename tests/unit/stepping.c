/* Where a probe may stand for a function's entry. The functions are in this program's own file. */
#include "src/probe/stepping.h"

#include <fcntl.h>
#include <link.h>

#include "tests/unit/test.h"

#ifdef __x86_64__

static u64 skipped_in(const char *start, const char *end)
{
	AUTO(binary) struct binary *binary = NULL;
	u64 address = (uintptr_t)start - _r_debug.r_map->l_addr;

	assert_int_equal(binary_create(open("/proc/self/exe", O_RDONLY | O_CLOEXEC), &binary), 0);
	return stepping_cheap_entry(binary, address, end - start) - address;
}

/* How many bytes are skipped in the function @code, which is followed by the code @outside. */
#define SKIPPED(code, outside)                                                   \
	({                                                                       \
		const char *start, *end;                                         \
                                                                                 \
		__asm__(".pushsection .text.specimens, \"ax\"\n8: " code         \
			"; ret; int3; int3; int3\n9: " outside "\n.popsection\n" \
			"lea 8b(%%rip), %0; lea 9b(%%rip), %1"                   \
			: "=r"(start), "=r"(end));                               \
		skipped_in(start, end);                                          \
	})

#else
#define SKIPPED(code, outside)                                  \
	({                                                      \
		print_message("the samples are x86-64 code\n"); \
		skip();                                         \
		0;                                              \
	})
#endif

TEST(an_entry_probe_moves_to_the_first_push_or_branch)
{
	assert_int_equal(SKIPPED("push %%rbx; push %%rbp", ""), 0);
	assert_int_equal(SKIPPED("endbr64; push %%rbx; push %%rbp", ""), 4);
	assert_int_equal(SKIPPED("endbr64; cmp $4096, %%rdi; ja 1f; 1:", ""), 11);
	assert_int_equal(SKIPPED("mov %%fs:(%%rax), %%rcx; mov %%rdi, %%rax; push %%rbx", ""), 7);
	assert_int_equal(SKIPPED("test %%rdi, %%rdi; jz 1f; 2:", "1: jmp 2b"), 3);
}

TEST(an_entry_probe_stays_before_changes_to_the_arguments_or_the_stack)
{
	assert_int_equal(SKIPPED("mov %%rdi, %%rsi; push %%rbx", ""), 0);
	assert_int_equal(SKIPPED("mov (%%rax), %%rdi; push %%rbx", ""), 0);
	assert_int_equal(SKIPPED("mov %%rdi, (%%rax); push %%rbx", ""), 0);
	assert_int_equal(SKIPPED("mov $1, %%edx; push %%rbx", ""), 0);
	assert_int_equal(SKIPPED("add $7, %%rdi; push %%rbx", ""), 0);
	assert_int_equal(SKIPPED("sub $8, %%rsp; push %%rbx", ""), 0);
}

TEST(an_entry_probe_stays_out_of_loops_even_through_cold_code)
{
	assert_int_equal(SKIPPED("endbr64; 1: test %%rdi, %%rdi; jz 1b", ""), 0);
	assert_int_equal(SKIPPED("endbr64; 1: jz 2f; ret; 2: jmp 1b", ""), 0);
	assert_int_equal(SKIPPED("endbr64; 1: test %%rdi, %%rdi; jz 2f", "2: inc %%rdi; jmp 1b"),
			 0);
	assert_int_equal(SKIPPED("endbr64; 1: jz 3f", "2: jmp 1b; 3: jc 2b; ret"), 0);
}

TEST(an_entry_probe_stays_off_the_places_of_other_probes)
{
	assert_int_equal(SKIPPED("endbr64; jmp 1f", "1: ret"), 0);
	assert_int_equal(SKIPPED("endbr64; nop; push %%rbx", ""), 0);
}
