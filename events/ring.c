#include "events/ring.h"

#include <sys/mman.h>
#include <time.h>

#include "events/perf.h"

#define WORD sizeof(u64)

/* Places in a record with RECORD_BASE_FIELDS, in bytes. */
#define SAMPLE_ID (1 * WORD)
#define SAMPLE_TIME (4 * WORD)
#define SAMPLE_BASE_SIZE (6 * WORD)
#define TRAILER_TIME (3 * WORD) // from the end

int ring_init(struct ring *ring, u32 cpu, size_t size, size_t watermark)
{
	// An event of our own holds the ring, so it outlives any of the tasks that write to it.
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

/* Records are made of aligned words, so a word never wraps. */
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

/* The offset of the word that gives the room for the stack. */
static size_t find_stack(const struct ring *ring, u64 position, const struct sample_layout *layout)
{
	size_t offset = SAMPLE_BASE_SIZE;

	if (layout->fields & PERF_SAMPLE_CALLCHAIN)
		offset += WORD * (1 + word_at(ring, position + offset));
	return offset +
	       WORD * (1 + (word_at(ring, position + offset) ? layout->register_count : 0));
}

/* The kernel reserves the full size for a stack, however little of it there was to copy. */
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

void ring_drain(struct ring *ring, const struct sample_layout *layout, u64 horizon, size_t room,
		struct batch *batch)
{
	u64 head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	u64 tail = ring->control->data_tail;

	ring->has_been_full |= ring->size - (head - tail) <= UINT16_MAX; // the largest record
	while (tail < head) {
		struct perf_event_header header = *(const struct perf_event_header *)at(ring, tail);
		bool is_sample = header.type == PERF_RECORD_SAMPLE;
		u64 time = word_at(ring,
				   tail + (is_sample ? SAMPLE_TIME : header.size - TRAILER_TIME));

		if (time >= horizon)
			break;
		if (is_sample && batch->bytes.count >= room) {
			batch->dropped_samples++;
		} else {
			vector_push(&batch->entries, { time, batch->bytes.count });
			if (is_sample && (layout->fields & PERF_SAMPLE_STACK_USER) &&
			    word_at(ring, tail + SAMPLE_ID) != ring->stackless_ids[0] &&
			    word_at(ring, tail + SAMPLE_ID) != ring->stackless_ids[1])
				copy_with_short_stack(ring, tail, header.size, layout,
						      &batch->bytes);
			else
				copy_out(ring, tail, header.size, &batch->bytes);
		}
		tail += header.size;
		__atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
	}
}
