/* A place for a run that is cut into many files, each a whole recording. */
#pragma once

#include "base/output_file.h"

struct recording_store {
	void *context;

	/** Give the file for what follows @began, in nanoseconds since 1970. */
	int (*open)(void *context, u64 began, struct output_file *ret, struct error *error);

	/** Whether it is time for the next, after so many nanoseconds and bytes. */
	bool (*is_due)(void *context, u64 elapsed, u64 bytes);

	/** The file is complete up to @ended, and about to be closed. */
	void (*close)(void *context, const struct output_file *file, u64 ended);
};
