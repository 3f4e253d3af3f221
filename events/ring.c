#include "events/ring.h"

#include <stddef.h>
#include <sys/mman.h>
#include <time.h>

#include "events/perf.h"

#define WORD sizeof(u64)

/* Byte offsets in a record that has RECORD_BASE_FIELDS. */
#define SAMPLE_ID (1 * WORD)
#define SAMPLE_TIME (4 * WORD)
#define SAMPLE_BASE_SIZE (6 * WORD)
#define TRAILER_TIME (3 * WORD) // from the end

int ring_init(struct ring *ring, u32 cpu, size_t size, size_t watermark)
{
	// The ring buffer belongs to a dummy event on our own thread, so it outlives every task
	// whose events write to it.
	struct perf_event_attr holder =
		PERF_DUMMY(.disabled = true, .watermark = true, .wakeup_watermark = watermark,
			   .use_clockid = true, .clockid = CLOCK_MONOTONIC);
	AUTO_CLOSE int fd = perf_open(&holder, 0, (int)cpu, 0);
	size_t page = getpagesize();

	if (fd < 0)
		return fd;

	void *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		return -ENOMEM;
	*ring = (struct ring){ TAKE_FD(fd), cpu, memory, (u8 *)memory + page, .size = size };
	return 0;
}

void ring_deinit(struct ring *ring)
{
	munmap(ring->control, getpagesize() + ring->size);
	close_fd(&ring->fd);
}

/* Records consist of aligned 64-bit words, so a word is never split by the end of the buffer. */
static const void *at(const struct ring *ring, u64 position)
{
	return ring->data + (position & (ring->size - 1));
}

static u64 word_at(const struct ring *ring, u64 position)
{
	return *(const u64 *)at(ring, position);
}

static void copy_out(const struct ring *ring, u64 position, size_t size, byte_buffer *out)
{
	size_t before_wrap = MIN(size, ring->size - (position & (ring->size - 1)));

	buffer_add(out, at(ring, position), before_wrap);
	buffer_add(out, ring->data, size - before_wrap);
}

/* The offset in a sample of the word that gives the size reserved for the stack copy. */
static size_t find_stack(const struct ring *ring, u64 position, const struct sample_layout *layout)
{
	size_t offset = SAMPLE_BASE_SIZE;

	if (layout->fields & PERF_SAMPLE_CALLCHAIN)
		offset += WORD * (1 + word_at(ring, position + offset));

	bool has_registers = word_at(ring, position + offset) != PERF_SAMPLE_REGS_ABI_NONE;
	offset += WORD;
	if (has_registers)
		offset += WORD * layout->register_count;
	return offset;
}

/*
 * Copy a sample without the unused part of its stack copy. The kernel reserves the full requested
 * size, even if the stack was smaller.
 */
static void copy_with_short_stack(const struct ring *ring, u64 position, size_t size,
				  const struct sample_layout *layout, byte_buffer *out)
{
	size_t start = out->count, stack = find_stack(ring, position, layout);
	u64 used = word_at(ring, position + size - WORD), room = roundup(used, WORD);

	copy_out(ring, position, stack, out);
	buffer_add(out, &room, WORD);
	copy_out(ring, position + stack + WORD, room, out);
	if (room)
		buffer_add(out, &used, WORD);
	((struct perf_event_header *)(out->items + start))->size = out->count - start;
}

static void add_gap(const struct ring *ring, struct batch *batch)
{
	vector_push(&batch->entries, { ring->gap.trailer.time, batch->bytes.count });
	buffer_add(&batch->bytes, &ring->gap, sizeof(ring->gap));
}

/* Drop the record at @position, which is not a sample. */
static void drop_record(struct ring *ring, u64 position, struct perf_event_header header,
			struct batch *batch)
{
	u64 trailer = position + header.size - sizeof(ring->gap.trailer);

	if (!ring->gap.header.size) {
		// Copy the dropped record's trailer. Its event ID tells the consumer how to decode
		// the gap.
		ring->gap = (struct lost_record){
			.header = { PERF_RECORD_LOST, .size = sizeof(ring->gap) },
			.trailer = { word_at(ring, trailer), word_at(ring, trailer + WORD),
				     word_at(ring, trailer + 2 * WORD),
				     word_at(ring, trailer + 3 * WORD) },
		};
		add_gap(ring, batch);
	}
	if (header.type == PERF_RECORD_LOST)
		ring->gap.count += word_at(ring, position + offsetof(struct lost_record, count));
}

static bool is_from_output(const struct ring *ring, u64 position)
{
	for (enum output_kind kind = 0; kind < OUTPUT_KIND_COUNT; kind++)
		if (word_at(ring, position + SAMPLE_ID) == ring->stackless_ids[kind])
			return true;
	return false;
}

static void copy_record(const struct ring *ring, u64 position, struct perf_event_header header,
			const struct sample_layout *layout, byte_buffer *out)
{
	bool has_stack = header.type == PERF_RECORD_SAMPLE &&
			 (layout->fields & PERF_SAMPLE_STACK_USER) &&
			 !is_from_output(ring, position);

	if (has_stack)
		copy_with_short_stack(ring, position, header.size, layout, out);
	else
		copy_out(ring, position, header.size, out);
}

void ring_drain(struct ring *ring, const struct sample_layout *layout, u64 horizon,
		struct batch_limits limits, struct batch *batch)
{
	u64 head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	u64 tail = ring->control->data_tail;

	ring->has_been_full |= ring->size - (head - tail) <= UINT16_MAX; // the largest record
	if (ring->gap.header.size && (limits.records || horizon == UINT64_MAX)) {
		add_gap(ring, batch);
		ring->gap = (struct lost_record){ 0 };
	}
	while (tail < head) {
		struct perf_event_header header = *(const struct perf_event_header *)at(ring, tail);
		bool is_sample = header.type == PERF_RECORD_SAMPLE;
		u64 time = word_at(ring,
				   tail + (is_sample ? SAMPLE_TIME : header.size - TRAILER_TIME));

		if (time >= horizon)
			break;
		if (is_sample && batch->bytes.count >= limits.samples) {
			batch->dropped_samples++;
		} else if (batch->bytes.count >= limits.records) {
			drop_record(ring, tail, header, batch);
		} else {
			vector_push(&batch->entries, { time, batch->bytes.count });
			copy_record(ring, tail, header, layout, &batch->bytes);
		}
		tail += header.size;
		__atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
	}
	// An open gap lasts at least until this round's horizon, where the next round begins.
	ring->gap.trailer.time = horizon;
}
