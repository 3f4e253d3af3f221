#include "events/stream.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/linux.h"

// The limits are for all readers together. A lost mapping costs more than a lost sample, so samples
// are dropped first.
#define BACKLOG_LIMIT_FOR_SAMPLES (128 * MIB)
#define BACKLOG_LIMIT (160 * MIB)

#define MAX_SPARE_SIZE (4 * MIB)
#define CACHE_LINE_SIZE 64
#define PREFETCH_SIZE 512 // a sample with a few dozen frames
#define READER_NICENESS (-20)

// A hurried round is this many times shorter than the usual one, within these bounds.
#define HURRY_FACTOR 10
#define SHORTEST_ROUND MILLISECOND
#define LONGEST_HURRIED_ROUND (5 * MILLISECOND)
#define HURRY_TIME SECOND

// Shared among this many records, the cost of one reader's round is lost in that of resolving them.
#define RECORDS_PER_BUSY_ROUND 256
#define RATE_INTERVAL (250 * MILLISECOND)

struct batch_queue {
	struct batch *first, *last;
};

struct reader {
	struct reader *next;
	struct stream *stream;
	struct ring *rings;
	size_t ring_count;
	pthread_t thread;
	int wake_fd; // ends the thread's sleep
	bool is_running;

	pthread_mutex_t lock; // protects the next four members
	struct batch_queue filled;
	struct batch *spare; // an empty batch for reuse
	u64 horizon;
	u64 dropped_samples;

	struct batch_queue collected; // this and @next_entry are used only by the consumer's thread
	size_t next_entry;
};

struct stream {
	struct sample_layout layout;
	u64 usual_round, hurried_round;
	int filled_fd;

	// These are shared with the readers.
	_Atomic u64 hurries_until, busy_until, busy_round, relaxed_round;
	_Atomic u64 newest_record; // the latest time of any record that a reader has copied
	atomic_size_t backlog;	   // bytes in the batches that the consumer has not finished
	atomic_bool is_stopping;

	u64 horizon;
	u64 counted_since, counted_records;
	size_t rings_per_reader;
	struct reader *readers;
};

static void batches_destroy(struct batch *batch)
{
	for (struct batch *next; batch; batch = next) {
		next = batch->next;
		vector_deinit(&batch->bytes);
		vector_deinit(&batch->entries);
		free(batch);
	}
}

static void queue_append(struct batch_queue *queue, struct batch_queue more)
{
	if (!more.first)
		return;
	if (queue->first)
		queue->last->next = more.first;
	else
		queue->first = more.first;
	queue->last = more.last;
}

static int compare_entries(const void *left, const void *right)
{
	const struct batch_entry *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->offset, b->offset);
}

static void raise_to(_Atomic u64 *value, u64 least)
{
	for (u64 old = *value; old < least && !atomic_compare_exchange_weak(value, &old, least);)
		continue;
}

/* Drain the rings into @batch and queue it for the consumer. Returns the batch to fill next. */
static struct batch *read_round(struct reader *reader, struct batch *batch, bool is_last)
{
	u64 horizon = is_last ? UINT64_MAX : monotonic_now();
	size_t backlog = reader->stream->backlog;
	struct batch_limits limits = {
		.samples = BACKLOG_LIMIT_FOR_SAMPLES - MIN(backlog, BACKLOG_LIMIT_FOR_SAMPLES),
		.records = BACKLOG_LIMIT - MIN(backlog, BACKLOG_LIMIT),
	};

	for (size_t i = 0; i < reader->ring_count; i++)
		ring_drain(&reader->rings[i], &reader->stream->layout, horizon, limits, batch);
	vector_sort(&batch->entries, compare_entries);
	bool has_records = batch->entries.count;
	size_t size = batch->bytes.count;

	if (has_records)
		raise_to(&reader->stream->newest_record, vector_last(&batch->entries)->time);
	pthread_mutex_lock(&reader->lock);
	u64 old_horizon = reader->horizon;

	reader->horizon = horizon;
	reader->dropped_samples += batch->dropped_samples;
	batch->dropped_samples = 0;
	if (has_records) {
		reader->stream->backlog += batch->bytes.capacity;
		queue_append(&reader->filled, (struct batch_queue){ batch, batch });
		batch = TAKE(reader->spare);
	}
	pthread_mutex_unlock(&reader->lock);

	// Even with no records of its own, this reader's horizon may have held back another's.
	if (has_records || reader->stream->newest_record >= old_horizon)
		eventfd_write(reader->stream->filled_fd, 1);
	if (!batch) {
		// Growing to its size step by step would copy the next batch several times.
		batch = NEW(struct batch);
		vector_reserve(&batch->bytes, MIN(size, MAX_SPARE_SIZE));
	}
	return batch;
}

u64 stream_round(const struct stream *stream)
{
	u64 now = monotonic_now(), relaxed_round = stream->relaxed_round;

	if (now < stream->hurries_until)
		return stream->hurried_round;
	if (relaxed_round)
		return relaxed_round;
	return now < stream->busy_until ? stream->busy_round : stream->usual_round;
}

/* Records wait for the slowest reader, so all readers begin their rounds at the same times. */
static struct timespec time_to_next_round(const struct stream *stream)
{
	u64 round = stream_round(stream), left = round - monotonic_now() % round;

	return (struct timespec){ (time_t)(left / SECOND), (long)(left % SECOND) };
}

static void *read_rings(void *argument)
{
	struct reader *reader = argument;
	AUTO_FREE struct pollfd *waits = allocate(reader->ring_count + 1, sizeof(*waits));
	struct pollfd *wake = &waits[reader->ring_count];
	struct batch *batch = NEW(struct batch);

	for (size_t i = 0; i < reader->ring_count; i++)
		waits[i] = (struct pollfd){ .fd = reader->rings[i].fd, .events = POLLIN };
	*wake = (struct pollfd){ .fd = reader->wake_fd, .events = POLLIN };

	pthread_setname_np(pthread_self(), "opsample-read");
	// Raise this thread's priority if we are allowed to. On a busy machine, the rings could
	// overflow while it waits for a CPU.
	if (pthread_setschedparam(pthread_self(), SCHED_FIFO,
				  &(struct sched_param){ .sched_priority = 1 }))
		setpriority(PRIO_PROCESS, linux_thread_id(), READER_NICENESS);
	for (bool is_last = false; !is_last;) {
		struct timespec limit = time_to_next_round(reader->stream);
		eventfd_t wakeups;

		ppoll(waits, reader->ring_count + 1, &limit, NULL);
		if (wake->revents)
			eventfd_read(wake->fd, &wakeups);
		is_last = reader->stream->is_stopping;
		batch = read_round(reader, batch, is_last);
	}
	batches_destroy(batch);
	return NULL;
}

int stream_create(size_t rings_per_reader, int round_milliseconds,
		  const struct sample_layout *layout, struct stream **ret)
{
	struct stream *stream = NEW(struct stream);

	stream->layout = *layout;
	stream->rings_per_reader = rings_per_reader;
	stream->counted_since = monotonic_now();
	stream->usual_round = round_milliseconds * MILLISECOND;
	stream->hurried_round =
		MIN(MAX(stream->usual_round / HURRY_FACTOR, SHORTEST_ROUND), LONGEST_HURRIED_ROUND);
	stream->filled_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	int err = stream->filled_fd < 0 ? -errno : 0;
	if (err)
		stream_destroy(stream);
	else
		*ret = stream;
	return err;
}

int stream_add(struct stream *stream, struct ring *rings, size_t count)
{
	for (size_t first = 0; first < count; first += stream->rings_per_reader) {
		AUTO_FREE struct reader *reader = NEW(struct reader);
		AUTO_CLOSE int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

		if (wake_fd < 0)
			return -errno;
		*reader = (struct reader){ stream->readers,
					   stream,
					   rings + first,
					   MIN(stream->rings_per_reader, count - first),
					   .wake_fd = wake_fd,
					   .is_running = true,
					   .lock = PTHREAD_MUTEX_INITIALIZER,
					   .horizon = stream->horizon };

		int err = -pthread_create(&reader->thread, NULL, read_rings, reader);
		if (err)
			return err;
		wake_fd = -1;
		stream->readers = TAKE(reader);
	}
	return 0;
}

size_t stream_ring_count(const struct stream *stream)
{
	size_t count = 0;

	for (const struct reader *reader = stream->readers; reader; reader = reader->next)
		count += reader->ring_count;
	return count;
}

static void wake_readers(const struct stream *stream)
{
	for (const struct reader *reader = stream->readers; reader; reader = reader->next)
		eventfd_write(reader->wake_fd, 1);
}

void stream_hurry(struct stream *stream)
{
	if (stream->is_stopping)
		return;

	u64 before = stream->hurries_until, until = stream->horizon + HURRY_TIME;

	if (until == before)
		return;
	stream->hurries_until = until;
	if (before < monotonic_now())
		wake_readers(stream);
}

void stream_relax(struct stream *stream, u64 round)
{
	if (atomic_exchange(&stream->relaxed_round, round) && !round)
		wake_readers(stream);
}

void stream_stop(struct stream *stream)
{
	stream->is_stopping = true;
	wake_readers(stream);
	for (struct reader *reader = stream->readers; reader; reader = reader->next) {
		if (reader->is_running)
			pthread_join(reader->thread, NULL);
		reader->is_running = false;
	}
}

void stream_destroy(struct stream *stream)
{
	if (!stream)
		return;
	stream_stop(stream);
	for (struct reader *reader = stream->readers, *next; reader; reader = next) {
		next = reader->next;
		batches_destroy(reader->filled.first);
		batches_destroy(reader->collected.first);
		batches_destroy(reader->spare);
		close_fd(&reader->wake_fd);
		free(reader);
	}
	close_fd(&stream->filled_fd);
	free(stream);
}

int stream_fd(const struct stream *stream)
{
	return stream->filled_fd;
}

static void fit_round_to_rate(struct stream *stream)
{
	u64 now = monotonic_now(), elapsed = now - stream->counted_since;

	if (elapsed < RATE_INTERVAL)
		return;

	u64 readers = howmany(stream_ring_count(stream), stream->rings_per_reader);
	u64 round = elapsed / MAX(stream->counted_records, 1) * RECORDS_PER_BUSY_ROUND * readers;

	stream->busy_round = MIN(MAX(round, stream->hurried_round), stream->usual_round);
	stream->busy_until = now + 2 * RATE_INTERVAL;
	stream->counted_since = now;
	stream->counted_records = 0;
}

u64 stream_collect(struct stream *stream)
{
	eventfd_t wakeups;
	u64 dropped = 0;

	eventfd_read(stream->filled_fd, &wakeups);
	fit_round_to_rate(stream);
	stream->horizon = UINT64_MAX;
	for (struct reader *reader = stream->readers; reader; reader = reader->next) {
		pthread_mutex_lock(&reader->lock);
		queue_append(&reader->collected, reader->filled);
		reader->filled.first = NULL;
		stream->horizon = MIN(stream->horizon, reader->horizon);
		dropped += reader->dropped_samples;
		reader->dropped_samples = 0;
		pthread_mutex_unlock(&reader->lock);
	}
	return dropped;
}

u64 stream_horizon(const struct stream *stream)
{
	return stream->horizon;
}

static void recycle_first_batch(struct reader *reader)
{
	struct batch *batch = reader->collected.first;

	reader->collected.first = TAKE(batch->next);
	reader->next_entry = batch->bytes.count = batch->entries.count = 0;

	pthread_mutex_lock(&reader->lock);
	reader->stream->backlog -= batch->bytes.capacity;
	if (!reader->spare && batch->bytes.capacity <= MAX_SPARE_SIZE)
		reader->spare = TAKE(batch);
	pthread_mutex_unlock(&reader->lock);
	batches_destroy(batch);
}

static const struct batch_entry *peek(struct reader *reader)
{
	if (reader->collected.first && reader->next_entry == reader->collected.first->entries.count)
		recycle_first_batch(reader);
	return reader->collected.first ? &reader->collected.first->entries.items[reader->next_entry]
				       : NULL;
}

/* A batch was written on another CPU, and is read out of order, so the hardware cannot prefetch. */
static void prefetch_next_record(const struct reader *reader)
{
	const struct batch *batch = reader->collected.first;

	if (reader->next_entry == batch->entries.count)
		return;

	size_t start = batch->entries.items[reader->next_entry].offset;
	for (size_t at = start; at < MIN(start + PREFETCH_SIZE, batch->bytes.count);
	     at += CACHE_LINE_SIZE)
		__builtin_prefetch(batch->bytes.items + at);
}

const struct perf_event_header *stream_next(struct stream *stream)
{
	struct batch_entry earliest = { .time = stream->horizon };
	struct reader *owner = NULL;

	for (struct reader *reader = stream->readers; reader; reader = reader->next) {
		const struct batch_entry *entry = peek(reader);

		if (entry && entry->time < earliest.time) {
			earliest = *entry;
			owner = reader;
		}
	}
	if (!owner)
		return NULL;
	owner->next_entry++;
	prefetch_next_record(owner);
	stream->counted_records++;
	return (const void *)(owner->collected.first->bytes.items + earliest.offset);
}
