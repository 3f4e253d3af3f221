/* Where a probe may stand for a function's entry. */
#include "src/probe/stepping.h"

#include "tests/unit/test.h"

#define ENDBR64 0xf3, 0x0f, 0x1e, 0xfa
#define COMPARE_SIZE 0x48, 0x81, 0xff, 0x00, 0x10, 0x00, 0x00 // cmp $0x1000, %rdi
#define PUSH_RBX 0x53
#define SKIP_IF_ABOVE 0x77, 0x01 // ja, past the next byte
#define RETURN 0xc3

/* The function ends in padding, as real ones do. */
#define ENTRY_OF(...)                                           \
	entry_of((const u8[]){ __VA_ARGS__, 0xcc, 0xcc, 0xcc }, \
		 sizeof((const u8[]){ __VA_ARGS__ }) + 3)

static size_t entry_of(const u8 *code, size_t size)
{
#ifndef __x86_64__
	print_message("the samples are x86-64 code\n");
	skip();
#endif
	return stepping_cheap_entry(cursor_over(code, size));
}

TEST(an_entry_probe_moves_to_the_first_push_or_branch)
{
	assert_int_equal(ENTRY_OF(PUSH_RBX, PUSH_RBX, RETURN), 0);
	assert_int_equal(ENTRY_OF(ENDBR64, PUSH_RBX, PUSH_RBX, RETURN), 4);
	assert_int_equal(ENTRY_OF(ENDBR64, COMPARE_SIZE, SKIP_IF_ABOVE, RETURN, RETURN), 11);
	// mov %fs:(%rax), %rcx; mov %rdi, %rax; mov $1, %eax
	assert_int_equal(ENTRY_OF(0x64, 0x48, 0x8b, 0x08, 0x48, 0x89, 0xf8, 0xb8, 1, 0, 0, 0,
				  PUSH_RBX, RETURN),
			 12);
}

TEST(an_entry_probe_stays_before_changes_to_the_arguments_or_the_stack)
{
	assert_int_equal(ENTRY_OF(0x48, 0x89, 0xfe, PUSH_RBX, RETURN), 0);    // mov %rdi, %rsi
	assert_int_equal(ENTRY_OF(0x48, 0x8b, 0x38, PUSH_RBX, RETURN), 0);    // mov (%rax), %rdi
	assert_int_equal(ENTRY_OF(0x48, 0x89, 0x38, PUSH_RBX, RETURN), 0);    // mov %rdi, (%rax)
	assert_int_equal(ENTRY_OF(0x48, 0x83, 0xc7, 7, PUSH_RBX, RETURN), 0); // add $7, %rdi
	assert_int_equal(ENTRY_OF(0x48, 0x83, 0xec, 8, PUSH_RBX, RETURN), 0); // sub $8, %rsp
	assert_int_equal(ENTRY_OF(0xba, 1, 0, 0, 0, PUSH_RBX, RETURN), 0);    // mov $1, %edx
}

TEST(an_entry_probe_stays_out_of_loops_and_off_exits)
{
	assert_int_equal(ENTRY_OF(ENDBR64, COMPARE_SIZE, 0x77, 0xf7, RETURN), 0); // back to the cmp
	assert_int_equal(ENTRY_OF(ENDBR64, SKIP_IF_ABOVE, RETURN, 0xeb, 0xfb), 0); // back to the ja
	assert_int_equal(ENTRY_OF(ENDBR64, 0xe9, 0, 1, 0, 0), 0);		   // a tail call
	assert_int_equal(ENTRY_OF(ENDBR64, 0x90, PUSH_RBX, RETURN), 0); // a USDT probe's no-op
}
