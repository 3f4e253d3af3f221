/* Numbers as people type them. Each parser takes the whole text or fails with -EINVAL. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

/** Decimal, or hexadecimal after 0x. */
int parse_number(const char *text, u64 *ret);

/** 10, 2.5s, 300ms, 5m, 2h or 7d, in nanoseconds. */
int parse_duration(const char *text, u64 *ret, struct error *error);

/** 4096, 512k, 64M or 2G, in bytes. */
int parse_size(const char *text, u64 *ret, struct error *error);

/** A time ago, or a local date and time, in nanoseconds since 1970. */
int parse_moment(const char *text, u64 *ret, struct error *error);

/** Add the members of a list such as 0-3,8 to @ret. */
int parse_ranges(const char *text, id_vector *ret);
