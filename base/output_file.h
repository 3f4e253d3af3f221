/* A file that is written beside its place and moved there when that is safe. */
#pragma once

#include "base/error.h"

struct output_file {
	int fd;
	char *path;
	char *draft; // where it is until it is committed; NULL if it is written in place
};

#define OUTPUT_FILE_NONE ((struct output_file){ .fd = -1 })

/** Start a file for @path, with mode 0600 and, under sudo, the caller's rights. */
int output_file_create(struct output_file *file, const char *path, struct error *error);

/** Open the existing file at @path to add to it. */
int output_file_append(struct output_file *file, const char *path, struct error *error);

/** Make it an ordinary file, readable as the umask allows, and a stream that the caller closes. */
FILE *output_file_stream(struct output_file *file);

/** Put the file in its place. Whatever was there goes to @previous, or with NULL is replaced. */
int output_file_commit(struct output_file *file, const char *previous, struct error *error);

/** A file that was not committed is removed. */
void output_file_deinit(struct output_file *file);

/** Explain @err, which a write to @path gave, and return it. */
int output_file_explain(int err, const char *path, struct error *error);
