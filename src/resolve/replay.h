/* Reads a perf.data by putting its records through the resolver, as if they came live. */
#pragma once

#include "profile/reader.h"

/** @vmlinux, which may be NULL, names the kernel's functions. */
int replay_perf_data(struct input *input, const char *vmlinux, const struct sink *sink,
		     struct error *error);
