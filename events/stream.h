/*
 * The records of many rings, in time order.
 *
 * Reader threads do nothing but copy records out of their rings, so a consumer that waits for a
 * disk or loads symbols costs memory, and samples only once the backlog is at its limit.
 *
 * A reader takes the records from before the moment its round began. Whatever caused one of those
 * was in its own ring by then, so causes always come first without holding anything back.
 */
#pragma once

#include "events/ring.h"

#define STREAM_RINGS_PER_READER 32

// In milliseconds. Mappings wake no reader, and a file is best opened while its process lives.
#define STREAM_ROUND 20
#define STREAM_PATIENT_ROUND 200

struct stream;

int stream_create(size_t rings_per_reader, int round_milliseconds,
		  const struct sample_layout *layout, struct stream **ret);
void stream_destroy(struct stream *stream);

/** Start reading @rings too, which are borrowed. */
int stream_add(struct stream *stream, struct ring *rings, size_t count);

/** How many it reads. After a failure, those are the first of them. */
size_t stream_ring_count(const struct stream *stream);

/** Readable when there is something to collect. */
int stream_fd(const struct stream *stream);

/** Take over what the readers have copied so far. Returns how many samples they had to drop. */
u64 stream_collect(struct stream *stream);

/** The time before which every record has been collected. */
u64 stream_horizon(const struct stream *stream);

/** The next collected record, borrowed until the next call, or NULL. */
const struct perf_event_header *stream_next(struct stream *stream);

/** End the readers after a last round. Collect once more to get it. */
void stream_stop(struct stream *stream);
