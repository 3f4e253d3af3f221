/* What lower layers have to tell the user. Only the command layer prints. */
#pragma once

#include "base/base.h"

/** Why something failed, as "the cause; the fix". */
struct error {
	char text[1024];
	char excerpt[128]; // of the input that is wrong, or empty
	size_t column;	   // the byte of it that is
};

void error_format(struct error *error, const char *format, ...) PRINTF(2, 3);

/** After that, add at most @length bytes of @input. */
void error_point_at(struct error *error, const char *input, size_t length, size_t column);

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
