/*
 * The ring buffer through which the kernel passes us one CPU's records.
 *
 * Records leave a ring only by being copied to a batch or by being dropped, and every drop is
 * reported: samples by a count, other records by a PERF_RECORD_LOST.
 */
#pragma once

#include "base/buffer.h"
#include "events/output_kind.h"
#include "events/record.h"

/** The kernel's PERF_RECORD_LOST, with RECORD_BASE_FIELDS in its trailer. */
struct lost_record {
	struct perf_event_header header;
	u64 id, count;
	struct {
		u64 thread, time, cpu, id;
	} trailer;
};

struct ring {
	int fd;
	u32 cpu;
	struct perf_event_mmap_page *control;
	const u8 *data;
	size_t size;
	bool has_been_full;

	// A gap is a period in which we drop records other than samples. This record is set during
	// a gap, and is added to a batch at its start and again at its end.
	struct lost_record gap;

	// The IDs of the BPF output events. Their samples have no stack copy, unlike the other
	// samples in this ring. The IDs are atomic because they are set while the reader thread
	// runs.
	_Atomic u64 stackless_ids[OUTPUT_KIND_COUNT];
};

/** Where a record lies in a batch. */
struct batch_entry {
	u64 time;
	size_t offset;
};

/** Records copied out of rings. */
struct batch {
	byte_buffer bytes;
	VECTOR(struct batch_entry) entries;
	u64 dropped_samples;
	struct batch *next;
};

/**
 * Map a ring of @size bytes, a power of two, that wakes its reader when it holds @watermark bytes.
 * Returns 0, -ENOMEM if the memory cannot be locked, or the error of perf_event_open().
 */
int ring_init(struct ring *ring, u32 cpu, size_t size, size_t watermark);
void ring_deinit(struct ring *ring);

/** The sizes in bytes at which a batch stops taking samples, and stops taking any record. */
struct batch_limits {
	size_t samples, records;
};

/**
 * Move the records that are older than @horizon to @batch, without the unused part of their stack
 * copies. Samples that exceed @limits are dropped and counted. If other records must be dropped, a
 * PERF_RECORD_LOST marks each end of the gap, so that the consumer rereads the mappings from /proc.
 */
void ring_drain(struct ring *ring, const struct sample_layout *layout, u64 horizon,
		struct batch_limits limits, struct batch *batch);
