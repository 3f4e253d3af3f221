/* Finds the separate debug file of a binary. Another build's file is never accepted. */
#pragma once

#include "symbolize/binary.h"

/** Look under @root, by build ID and by .gnu_debuglink, for the debug file of @binary at @path. */
struct binary *debug_file_find(struct binary *binary, int root, const char *path);

/** Look by build ID alone. */
struct binary *debug_file_find_by_id(int root, const char *build_id);

/** Open the ELF file at @path under @root, compressed or not, or return NULL. */
struct binary *debug_file_open_any(int root, const char *path);

/** The same, if it has @build_id. */
struct binary *debug_file_open_build(int root, const char *path, const char *build_id);

/** Where perf record would have put its copy, called @name, of a build. The caller frees it. */
char *debug_file_in_perf_cache(const char *build_id, const char *name);
