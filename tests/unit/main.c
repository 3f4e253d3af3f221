#include "tests/unit/test.h"

static struct CMUnitTest tests[256];
static size_t test_count;

void test_register(const char *name, CMUnitTestFunction function)
{
	if (test_count == ARRAY_SIZE(tests))
		abort();
	tests[test_count++] = (struct CMUnitTest){ .name = name, .test_func = function };
}

static void keep_note(void *context, const char *text)
{
	struct kept_notes *kept = context;
	size_t used = strlen(kept->text);

	snprintf(kept->text + used, sizeof(kept->text) - used, "%s\n", text);
}

const struct notes *keep_notes(struct kept_notes *kept)
{
	*kept = (struct kept_notes){ .notes = { keep_note, kept } };
	return &kept->notes;
}

/* An argument is a pattern for the names of the tests to run. */
int main(int argc, char **argv)
{
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return _cmocka_run_group_tests("unit", tests, test_count, NULL, NULL) != 0;
}
