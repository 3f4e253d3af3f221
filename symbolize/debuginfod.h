/* Files by build ID from the servers in DEBUGINFOD_URLS. */
#pragma once

#include "base/error.h"
#include "symbolize/binary.h"

struct debuginfod;

/** Fails if no server is named, or opsample was built without libdebuginfod. */
int debuginfod_create(const struct notes *notes, struct debuginfod **ret, struct error *error);
void debuginfod_destroy(struct debuginfod *client);

/** The debug file, or else the program itself. NULL if no server has it. @name is for messages. */
struct binary *debuginfod_fetch(struct debuginfod *client, const char *build_id, const char *name,
				bool wants_debug_file);

/** A descriptor of a source file, or a negative errno. */
int debuginfod_fetch_source(struct debuginfod *client, const char *build_id, const char *path);
