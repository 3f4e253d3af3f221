#include "tests/tools/replay/simulator.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "base/child.h"
#include "base/clock.h"
#include "src/bpf/sample_reader.h"
#include "tests/tools/replay/hooks.h"

// What the recorder gives each of 256 CPUs with the BPF walker.
#define RING_SIZE MIB
#define WATERMARK (256 * KIB) // a quarter of a ring; a real run also wakes for a stack copy

// Without a frequency, this many samples are kept under way. That is more than the recorder takes
// between two rounds of a reader, so it never runs dry.
#define MAX_UNDER_WAY 40000

#define FIRST_MADE_UP_TID (1 << 22) // the kernel gives out none so high
#define PAUSE_MICROSECONDS 1000
#define SAMPLES_PER_DELAY_CHECK 64

/* The words of a record that has RECORD_BASE_FIELDS. Those of a trailer count from its end. */
enum {
	SAMPLE_ID = 1,
	SAMPLE_THREAD = 3,
	SAMPLE_TIME,
	SAMPLE_CPU
};
enum {
	TRAILER_ID = 1,
	TRAILER_CPU,
	TRAILER_TIME,
	TRAILER_THREAD
};
enum {
	BODY_THREAD = 1
}; // of an exec or a mapping

struct cpu {
	u32 pid, tid;
	size_t next_sample, next_other; // on the tape
	u64 head_at_wakeup;
	atomic_bool is_signalled;
};

struct simulator {
	const struct tape *tape;
	u32 frequency;
	VECTOR(struct cpu) cpus;
	struct ring *rings;
	id_vector pids;
	int lifeline; // the children end when this is closed
	u64 sampling_id,
		output_id; // of real events, which tell the recorder how to decode a record

	pthread_t thread;
	bool has_thread;
	atomic_bool must_stop;
	_Atomic u64 taken; // samples
	struct simulator_counts counts;
};

static void see_event(void *context, const struct perf_event_attr *attr, int fd)
{
	struct simulator *simulator = context;

	if (attr->sample_type & PERF_SAMPLE_STACK_USER)
		ioctl(fd, PERF_EVENT_IOC_ID, &simulator->sampling_id);
	if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_BPF_OUTPUT)
		ioctl(fd, PERF_EVENT_IOC_ID, &simulator->output_id);
}

static void add_rings(void *context, struct stream *stream)
{
	struct simulator *simulator = context;

	if (stream_add(stream, simulator->rings, simulator->cpus.count))
		abort();
}

/* Polling a perf event clears its wakeup. An eventfd has to be read. */
static void clear_wakeup(void *context, struct ring *ring)
{
	struct simulator *simulator = context;
	size_t index = ((uintptr_t)ring - (uintptr_t)simulator->rings) / sizeof(*ring);
	eventfd_t count;

	if (index < simulator->cpus.count && simulator->cpus.items[index].is_signalled &&
	    eventfd_read(ring->fd, &count) == 0)
		simulator->cpus.items[index].is_signalled = false;
}

static void see_record(void *context, UNUSED const struct perf_event_header *bytes,
		       const struct record *record, const struct live_process *process)
{
	struct simulator *simulator = context;
	struct sample_parts parts;

	if (record->type != RECORD_SAMPLE)
		return;
	// A stack names the generation of the mappings that BPF walked it with. The one on the tape
	// means nothing in this run. This is the only part of a sample's body that is changed.
	if (sample_split(record->sample.raw, &parts))
		((struct bpf_sample *)parts.head)->generation = process->space->generation;

	u64 taken = atomic_load_explicit(&simulator->taken, memory_order_relaxed);
	atomic_store_explicit(&simulator->taken, taken + 1, memory_order_relaxed);
	if (taken % SAMPLES_PER_DELAY_CHECK == 0)
		simulator->counts.longest_delay =
			MAX(simulator->counts.longest_delay, monotonic_now() - record->time);
}

static void give_definitions(void *context, definition_taker *take, void *taker_context)
{
	const struct simulator *simulator = context;

	vector_each(definition, &simulator->tape->definitions)
		take(taker_context, definition->bytes, definition->size);
}

static void set_word(const struct ring *ring, u64 start, size_t index, u64 value)
{
	*(u64 *)(ring->data + (start + index * sizeof(value)) % RING_SIZE) = value;
}

/*
 * Write @record to the ring of @cpu, as of its process and of now. Returns false if that is full.
 */
static bool send_record(struct simulator *simulator, struct cpu *cpu,
			const struct tape_record *record)
{
	const struct ring *ring = &simulator->rings[cpu - simulator->cpus.items];
	u64 head = ring->control->data_head, thread = (u64)cpu->tid << 32 | cpu->pid;
	u64 id = record->is_from_bpf ? simulator->output_id : simulator->sampling_id;
	size_t size = record->bytes->size, words = size / sizeof(u64);
	size_t before_wrap = MIN(size, RING_SIZE - head % RING_SIZE);

	if (head + size - __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE) > RING_SIZE)
		return false;
	memcpy((u8 *)ring->data + head % RING_SIZE, record->bytes, before_wrap);
	memcpy((u8 *)ring->data, (const u8 *)record->bytes + before_wrap, size - before_wrap);
	if (record->bytes->type == PERF_RECORD_SAMPLE) {
		set_word(ring, head, SAMPLE_ID, id);
		set_word(ring, head, SAMPLE_THREAD, thread);
		set_word(ring, head, SAMPLE_TIME, monotonic_now());
		set_word(ring, head, SAMPLE_CPU, ring->cpu);
	} else {
		set_word(ring, head, BODY_THREAD, thread);
		set_word(ring, head, words - TRAILER_THREAD, thread);
		set_word(ring, head, words - TRAILER_TIME, monotonic_now());
		set_word(ring, head, words - TRAILER_CPU, ring->cpu);
		set_word(ring, head, words - TRAILER_ID, id);
	}
	__atomic_store_n(&ring->control->data_head, head + size, __ATOMIC_RELEASE);

	if (head + size - cpu->head_at_wakeup >= WATERMARK &&
	    !atomic_exchange(&cpu->is_signalled, true)) {
		cpu->head_at_wakeup = head + size;
		eventfd_write(ring->fd, 1);
	}
	return true;
}

/* Send the next sample of @cpu, after the execs and mappings that come before it. */
static void step(struct simulator *simulator, struct cpu *cpu)
{
	const struct tape *tape = simulator->tape;
	bool fits = true;

	while (fits && cpu->next_other < tape->others.count &&
	       tape->others.items[cpu->next_other].samples_before <= cpu->next_sample) {
		fits = send_record(simulator, cpu, &tape->others.items[cpu->next_other]);
		cpu->next_other += fits;
	}
	if (fits && send_record(simulator, cpu, &tape->samples.items[cpu->next_sample]))
		simulator->counts.sent++;
	else if (simulator->frequency)
		simulator->counts.lost++;
	else
		return;

	cpu->next_sample += TAPE_STRIDE;
	if (cpu->next_sample >= tape->samples.count) {
		cpu->next_sample -= tape->samples.count;
		cpu->next_other = 0;
	}
}

static void *send_until_stopped(void *argument)
{
	struct simulator *simulator = argument;
	u64 start = monotonic_now();

	pthread_setname_np(pthread_self(), SIMULATOR_THREAD_NAME);
	for (u64 round = 0; !simulator->must_stop;) {
		bool is_due =
			simulator->frequency
				? start + round * SECOND / simulator->frequency <= monotonic_now()
				: simulator->counts.sent < simulator->taken + MAX_UNDER_WAY;

		if (!is_due) {
			usleep(PAUSE_MICROSECONDS);
			continue;
		}
		vector_each(cpu, &simulator->cpus)
			step(simulator, cpu);
		round++;
	}
	return NULL;
}

static int start_children(struct simulator *simulator, u32 count)
{
	int ends[2];
	char nothing;

	if (pipe(ends))
		return -errno;

	AUTO_CLOSE int theirs = ends[0];
	simulator->lifeline = ends[1];
	while (simulator->pids.count < count) {
		pid_t pid = fork();

		if (pid < 0)
			return -errno;
		if (!pid) {
			prctl(PR_SET_NAME, simulator->tape->comm);
			close(simulator->lifeline);
			_exit(read(theirs, &nothing, 1) != 0);
		}
		vector_push(&simulator->pids, pid);
	}
	return 0;
}

static int add_cpu(struct simulator *simulator, u32 cpu_count)
{
	size_t index = simulator->cpus.count, page = getpagesize();
	size_t place = index * simulator->tape->samples.count / cpu_count;
	u32 pid = simulator->pids.items[index % simulator->pids.count];
	AUTO_CLOSE int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	if (fd < 0)
		return -errno;

	void *memory = mmap(NULL, page + RING_SIZE, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (memory == MAP_FAILED)
		return -errno;
	simulator->rings[index] =
		(struct ring){ TAKE_FD(fd), index, memory, (u8 *)memory + page, .size = RING_SIZE };
	vector_push(&simulator->cpus,
		    { pid, .tid = index < simulator->pids.count ? pid : FIRST_MADE_UP_TID + index,
		      .next_sample = place - place % TAPE_STRIDE + index % TAPE_STRIDE });
	return 0;
}

int simulator_create(const struct tape *tape, u32 cpu_count, u32 process_count, u32 frequency,
		     struct simulator **ret, struct error *error)
{
	AUTO(simulator) struct simulator *simulator = NEW(struct simulator);

	*simulator = (struct simulator){ tape, frequency, .lifeline = -1,
					 .rings = allocate(cpu_count, sizeof(struct ring)) };

	int err = start_children(simulator, process_count);
	while (!err && simulator->pids.count && simulator->cpus.count < cpu_count)
		err = add_cpu(simulator, cpu_count);
	if (err)
		return fail(error, err, "cannot simulate %u CPUs: %s", cpu_count, strerror(-err));
	hooks = (struct hooks){ simulator,
				see_event,
				add_rings,
				clear_wakeup,
				see_record,
				.give_definitions = give_definitions,
				.server = tape->server };
	*ret = TAKE(simulator);
	return 0;
}

void simulator_destroy(struct simulator *simulator)
{
	if (!simulator)
		return;
	simulator_stop(simulator);
	hooks = (struct hooks){ 0 };
	close_fd(&simulator->lifeline);
	vector_each(pid, &simulator->pids)
		child_succeeds((pid_t)*pid);
	for (size_t i = 0; i < simulator->cpus.count; i++)
		ring_deinit(&simulator->rings[i]);
	vector_deinit(&simulator->pids);
	vector_deinit(&simulator->cpus);
	free(simulator->rings);
	free(simulator);
}

id_vector simulator_pids(const struct simulator *simulator)
{
	return simulator->pids;
}

size_t simulator_ring_memory(const struct simulator *simulator)
{
	return simulator->cpus.count * (getpagesize() + RING_SIZE);
}

size_t simulator_memory(const struct simulator *simulator)
{
	return simulator->tape->size + simulator_ring_memory(simulator);
}

void simulator_start(struct simulator *simulator)
{
	for (size_t i = 0; i < simulator->cpus.count; i++)
		simulator->rings[i].stackless_ids[OUTPUT_SAMPLES] = simulator->output_id;
	if (pthread_create(&simulator->thread, NULL, send_until_stopped, simulator))
		abort();
	simulator->has_thread = true;
}

void simulator_stop(struct simulator *simulator)
{
	simulator->must_stop = true;
	if (simulator->has_thread)
		pthread_join(simulator->thread, NULL);
	simulator->has_thread = false;
}

struct simulator_counts simulator_counts(const struct simulator *simulator)
{
	return simulator->counts;
}

void simulator_end_warm_up(struct simulator *simulator)
{
	simulator->counts.longest_delay = 0;
}
