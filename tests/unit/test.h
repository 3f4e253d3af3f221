/* cmocka, with tests that list themselves. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#undef fail // cmocka's; fail_msg() is spelled out below
#undef fail_msg
#define fail_msg(...) (print_error(__VA_ARGS__), _fail(__FILE__, __LINE__))

#include "base/error.h"

void test_register(const char *name, CMUnitTestFunction function);

#define TEST(name)                                                     \
	static void name(void **state);                                \
	__attribute__((constructor)) static void register_##name(void) \
	{                                                              \
		test_register(#name, name);                            \
	}                                                              \
	static void name(UNUSED void **state)

#define assert_contains(text, part) \
	(strstr(text, part) ? (void)0 : fail_msg("'%s' lacks '%s'\n", text, part))

/** Notes that are kept, one a line. */
struct kept_notes {
	struct notes notes;
	char text[4096];
};

const struct notes *keep_notes(struct kept_notes *kept);
