/* What lower layers have to tell the user. Only the command layer prints. */
#pragma once

#include "base/base.h"

/** Why something failed, as "the cause; the fix". */
struct error {
	char text[1024];
};

void error_format(struct error *error, const char *format, ...) PRINTF(2, 3);

/** Fill @error and yield @code, a negative errno. */
#define fail(error, code, ...)                    \
	({                                        \
		int code_ = (code);               \
		error_format(error, __VA_ARGS__); \
		code_;                            \
	})

/** Where to send what went less than well without stopping the work. */
struct notes {
	void (*take)(void *context, const char *text);
	void *context;
};

/** @notes may be NULL. */
void note(const struct notes *notes, const char *format, ...) PRINTF(2, 3);
