/* The daemon's store: a series of files within limits on their size and age. */
#pragma once

#include "profile/series.h"
#include "src/record/store.h"

#define ROTATION_DEFAULT_SIZE (1024 * MIB)
#define ROTATION_DEFAULT_AGE (SECOND * 3600 * 24 * 7)

struct rotation {
	const char *folder;
	u64 max_size, max_age;
};

/** It borrows @rotation. */
struct recording_store rotation_store(struct rotation *rotation);

/** Remove the files that are past the limits, and leave room for one more. */
void rotation_expire(const struct rotation *rotation);

/**
 * The disk is full: remove the oldest file. Whoever fills it must not cost us all history, so half
 * of the most that there has been at such a time stays. That is kept in @least_kept, which starts
 * as 0.
 */
void rotation_make_room(const struct rotation *rotation, u64 *least_kept);

void rotation_remove_all(const char *folder);
