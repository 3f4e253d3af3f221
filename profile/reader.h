/* Streams recordings: tables are merged into one profile, and samples go to a visitor. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

#define READER_MAX_STACK_DEPTH 16384

/** Each call may be NULL. Ids are those of the merged profile. Non-zero stops the reading. */
struct visitor {
	void *context;
	int (*begin_segment)(void *context, const struct run *run);
	int (*sample)(void *context, const struct sample *sample);
	int (*remark)(void *context, const struct remark *remark);
	int (*end_segment)(void *context, bool is_finished);
};

struct reading {
	u32 format_version;
	u64 bytes;
	u64 damaged_bytes;
};

/**
 * Read all that is intact of the recording in @fd, which messages call @name, and add to @totals.
 * Damage is no error; @notes hears of it.
 */
int reader_read(int fd, const char *name, struct profile *profile, const struct visitor *visitor,
		const struct notes *notes, struct reading *totals, struct error *error);
