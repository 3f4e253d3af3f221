/* Appends a growing profile to a file. Nothing is written between flushes. */
#pragma once

#include "profile/profile.h"

struct writer;

/** @fd and @profile are borrowed. An empty file needs @with_file_header. */
struct writer *writer_create(int fd, struct profile *profile, bool with_file_header);
void writer_destroy(struct writer *writer);
DEFINE_AUTO(writer)

/** Start a segment. It repeats all that the profile holds, so clear that first. */
void writer_begin_segment(struct writer *writer, const struct run *run);

void writer_add_sample(struct writer *writer, const struct sample *sample);
void writer_add_remark(struct writer *writer, const struct remark *remark);

/** Allocations come in the order of their numbers. One released before the flush is dropped. */
void writer_add_release(struct writer *writer, const struct release *release);

/** Whether enough is waiting that it should be flushed now, whatever the time. */
bool writer_is_full(const struct writer *writer);

/** Write the tables' new rows, then what uses them. Returns 0 or a negative errno. */
int writer_flush(struct writer *writer);

/** Flush, and mark the segment as finished. */
int writer_end_segment(struct writer *writer);

u64 writer_bytes_written(const struct writer *writer);
