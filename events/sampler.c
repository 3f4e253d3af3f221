#include "events/sampler.h"

#include <sys/ioctl.h>
#include <time.h>

#include "base/table.h"
#include "events/refusal.h"
#include "events/stream.h"

// Of samples at the expected rate. With programs, stacks are copied only in bursts.
#define RING_MILLISECONDS 100
#define RING_MILLISECONDS_WITH_PROGRAMS 50
#define UNKNOWN_RATE 10000
#define SAMPLE_SIZE_WITHOUT_STACK 512
#define MIN_RING_SIZE (128 * KIB)
#define USUAL_RING_SIZE (512 * KIB) // what the kernel lets any user lock for each CPU
#define MAX_RING_SIZE (8 * MIB)
#define RING_SIZE_WITH_HITS (32 * MIB) // a new process can make 500,000 copies a second
#define ALL_RINGS_SIZE (256 * MIB)

// Less than a stack copy: one of those means that a program is waiting for unwind tables.
#define WATERMARK_WITH_PROGRAMS (60 * KIB)

#define NO_EVENT UINT32_MAX

struct open_event {
	u64 id;
	int fd;
	u32 event;	// or NO_EVENT
	u32 attachment; // which call opened it; 0 for those on whole CPUs
	bool is_output, is_for_hits;
};

/*
 * A thread that starts during an attach may inherit some events, and be attached again because
 * nobody can tell. Its latest attachment is complete, so only that one is believed.
 */
struct thread_attachment {
	u32 tid;
	u32 attachment;
};

struct sampler {
	struct sampler_config config;
	struct sample_layout layout, output_layout, hit_layout;
	id_vector hybrid_pmus;
	VECTOR(struct ring) rings;
	struct stream *stream;
	TABLE(struct open_event) events;
	TABLE(struct thread_attachment) threads;
	u32 attachments;
	u64 read_format;
	u64 losses_reported;
};

/* What read() gives. */
struct event_reading {
	u64 count, enabled, running;
	u64 lost; // from Linux 6.0 on
};

struct scope {
	pid_t pid;
	unsigned long flags;
	enum sampler_start start;
	u32 attachment;
};

static size_t wanted_ring_size(const struct sampler_config *config, size_t cpu_count)
{
	u64 milliseconds = config->has_walker ? RING_MILLISECONDS_WITH_PROGRAMS : RING_MILLISECONDS;
	size_t size = USUAL_RING_SIZE;
	u64 rate = 0;

	vector_each(event, config->events)
		rate += event_spec_rate(event, config->cpu_hz) ?: UNKNOWN_RATE;

	u64 wanted =
		MIN(rate * (config->stack_size + SAMPLE_SIZE_WITHOUT_STACK) * milliseconds / 1000,
		    MAX_RING_SIZE);
	while (size < (config->has_hits ? RING_SIZE_WITH_HITS : wanted) &&
	       2 * size * cpu_count <= ALL_RINGS_SIZE)
		size *= 2;
	return size;
}

static void close_rings(struct sampler *sampler)
{
	vector_each(ring, &sampler->rings)
		ring_deinit(ring);
	vector_deinit(&sampler->rings);
}

static int open_rings_of_size(struct sampler *sampler, const id_vector *cpus, size_t size)
{
	size_t watermark =
		sampler->config.has_walker ? MIN(WATERMARK_WITH_PROGRAMS, size / 4) : size / 4;
	struct ring ring;

	vector_each(cpu, cpus) {
		int err = ring_init(&ring, *cpu, size, watermark);

		if (err) {
			close_rings(sampler);
			return err;
		}
		vector_push(&sampler->rings, ring);
	}
	return 0;
}

static int open_rings(struct sampler *sampler, const struct notes *notes, struct error *error)
{
	AUTO_VECTOR id_vector cpus = { 0 };

	machine_online_cpus(&cpus);
	vector_each(cpu, sampler->config.cpus)
		if (!id_vector_contains(&cpus, *cpu))
			return fail(error, -ENODEV,
				    "CPU %u is not online; see /sys/devices/system/cpu/online",
				    *cpu);

	size_t wanted = wanted_ring_size(&sampler->config, cpus.count), size = wanted;
	int err;

	while ((err = open_rings_of_size(sampler, &cpus, size)) == -ENOMEM && size > MIN_RING_SIZE)
		size /= 2;
	if (err == -ENOMEM)
		return fail(
			error, err,
			"cannot lock %zu KiB for each CPU's ring; end other profilers, or raise "
			"'ulimit -l' or kernel.perf_event_mlock_kb",
			size / KIB);
	if (err)
		return refusal_explain(err, NULL, 0, error);
	if (size < wanted / 2)
		note(notes,
		     "the limit on locked memory shrank the rings to %zu KiB, so samples may be "
		     "lost; raise 'ulimit -l' or kernel.perf_event_mlock_kb",
		     size / KIB);
	return 0;
}

static void set_layouts(struct sampler *sampler)
{
	const struct sampler_config *config = &sampler->config;
	u64 fields = RECORD_BASE_FIELDS;

	if (config->wants_kernel_chain || config->wants_user_chain)
		fields |= PERF_SAMPLE_CALLCHAIN;
	sampler->output_layout.fields = fields | PERF_SAMPLE_RAW;
	sampler->hit_layout.fields = RECORD_BASE_FIELDS | PERF_SAMPLE_RAW;
	if (config->registers)
		fields |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	sampler->layout =
		(struct sample_layout){ fields,
					.register_count = __builtin_popcountll(config->registers) };
}

static void set_read_format(struct sampler *sampler)
{
	struct perf_event_attr trial = { .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_DUMMY,
					 .read_format = READ_LOST,
					 .exclude_kernel = true };

	sampler->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
			       (perf_try(trial) ? 0 : READ_LOST);
}

int sampler_create(const struct sampler_config *config, const struct notes *notes,
		   struct sampler **ret, struct error *error)
{
	struct sampler *sampler = NEW(struct sampler);

	sampler->config = *config;
	sampler->events.base = MAP_OF(struct open_event, id);
	sampler->threads.base = MAP_OF(struct thread_attachment, tid);
	set_layouts(sampler);
	set_read_format(sampler);
	machine_hybrid_pmus(PMU_FOLDER, &sampler->hybrid_pmus);

	int err = open_rings(sampler, notes, error);
	if (!err && (err = stream_create(sampler->rings.items, sampler->rings.count,
					 STREAM_RINGS_PER_READER,
					 config->is_patient ? STREAM_PATIENT_ROUND : STREAM_ROUND,
					 &sampler->layout, &sampler->stream)))
		error_format(error, "cannot start a thread: %s; check 'ulimit -u' and 'ulimit -n'",
			     strerror(-err));
	if (err)
		sampler_destroy(sampler);
	else
		*ret = sampler;
	return err;
}

void sampler_destroy(struct sampler *sampler)
{
	if (!sampler)
		return;
	stream_destroy(sampler->stream);
	// A program's link keeps its event open, so closing alone might not stop it.
	table_each(event, &sampler->events) {
		ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
		close(event->fd);
	}
	close_rings(sampler);
	table_clear(&sampler->events.base);
	table_clear(&sampler->threads.base);
	vector_deinit(&sampler->hybrid_pmus);
	free(sampler);
}

static void ask_for_stacks(const struct sampler *sampler, struct perf_event_attr *attr)
{
	attr->sample_type = sampler->layout.fields;
	attr->sample_regs_user = sampler->config.registers;
	attr->sample_stack_user = sampler->config.stack_size;
	attr->exclude_callchain_kernel = !sampler->config.wants_kernel_chain;
	attr->exclude_callchain_user = !sampler->config.wants_user_chain;
}

static void ask_for_tasks_and_mappings(struct perf_event_attr *attr)
{
	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = attr->ksymbol = true;
}

/* Open an event that writes to @ring, and keep it as @event. */
static int open_event(struct sampler *sampler, const struct scope *scope, const struct ring *ring,
		      struct perf_event_attr *attr, struct open_event *event)
{
	attr->disabled = attr->sample_id_all = attr->use_clockid = true;
	attr->clockid = CLOCK_MONOTONIC;
	attr->inherit = scope->attachment != 0;
	attr->enable_on_exec = scope->start == START_AT_EXEC;
	attr->read_format = sampler->read_format;

	AUTO_CLOSE int fd = perf_open(attr, scope->pid, (int)ring->cpu, scope->flags);
	const struct sampler_config *config = &sampler->config;

	if (fd < 0)
		return fd;
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) ||
	    ioctl(fd, PERF_EVENT_IOC_ID, &event->id))
		return -errno;

	int err = config->attach_program && event->event != NO_EVENT
			  ? config->attach_program(config->context, event->event, fd)
			  : 0;
	if (err)
		return err;
	if (scope->start == START_AT_ONCE && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
		return -errno;
	event->fd = TAKE_FD(fd);
	event->attachment = scope->attachment;
	table_put(&sampler->events.base, event);
	return 0;
}

static int open_output(struct sampler *sampler, struct ring *ring, bool is_for_hits)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_period = 1,
		.sample_type = (is_for_hits ? sampler->hit_layout : sampler->output_layout).fields,
		.exclude_callchain_kernel = !sampler->config.wants_kernel_chain,
		.exclude_callchain_user = true,
	};
	struct open_event output = { .event = NO_EVENT,
				     .is_output = true,
				     .is_for_hits = is_for_hits };
	int err = open_event(sampler, &(struct scope){ .pid = -1 }, ring, &attr, &output);

	if (err)
		return err;
	ring->stackless_ids[is_for_hits] = output.id;
	return sampler->config.take_output(sampler->config.context, ring->cpu, output.fd,
					   is_for_hits);
}

static bool samples_cpu(const struct sampler *sampler, u32 cpu)
{
	return !sampler->config.cpus->count || id_vector_contains(sampler->config.cpus, cpu);
}

static int open_side_band(struct sampler *sampler, const struct scope *scope,
			  const struct ring *ring)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.sample_type = RECORD_BASE_FIELDS,
					.exclude_kernel = true };

	ask_for_tasks_and_mappings(&attr);
	return open_event(sampler, scope, ring, &attr, &(struct open_event){ .event = NO_EVENT });
}

static int attach_on_cpu(struct sampler *sampler, const struct scope *scope, struct ring *ring,
			 struct error *error)
{
	const event_spec_vector *specs = sampler->config.events;
	bool has_side_band = false;
	int err = 0;

	if ((sampler->config.has_walker && (err = open_output(sampler, ring, false))) ||
	    (sampler->config.has_hits && (err = open_output(sampler, ring, true))))
		return refusal_explain(err, NULL, -1, error);

	for (u32 i = 0; i < specs->count && samples_cpu(sampler, ring->cpu); i++) {
		struct perf_event_attr attr = event_spec_attr(&specs->items[i]);

		if (attr.type == EVENT_TYPE_OWN)
			continue;
		machine_fit_to_cpu(&sampler->hybrid_pmus, ring->cpu, &attr);
		ask_for_stacks(sampler, &attr);
		if (!has_side_band)
			ask_for_tasks_and_mappings(&attr);
		has_side_band = true;
		if ((err = open_event(sampler, scope, ring, &attr,
				      &(struct open_event){ .event = i })))
			return refusal_explain(err, &specs->items[i],
					       scope->attachment ? scope->pid : -1, error);
	}
	// A file that is mapped on a CPU that we do not sample may well run on one that we do.
	if (!has_side_band && (err = open_side_band(sampler, scope, ring)))
		return refusal_explain(err, NULL, scope->attachment ? scope->pid : -1, error);
	return 0;
}

static int attach(struct sampler *sampler, const struct scope *scope, struct error *error)
{
	vector_each(ring, &sampler->rings) {
		int err = attach_on_cpu(sampler, scope, ring, error);

		if (err)
			return err;
	}
	return 0;
}

static struct thread_attachment *attachment_of(struct sampler *sampler, u32 tid)
{
	return table_get(&sampler->threads.base, &tid);
}

int sampler_attach_thread(struct sampler *sampler, u32 tid, enum sampler_start start,
			  struct error *error)
{
	struct scope scope = { .pid = (pid_t)tid,
			       .start = start,
			       .attachment = ++sampler->attachments };

	return attach(sampler, &scope, error);
}

int sampler_attach_cpus(struct sampler *sampler, int cgroup_fd, enum sampler_start start,
			struct error *error)
{
	struct scope scope = { .pid = -1, .start = start };

	if (cgroup_fd >= 0)
		scope = (struct scope){ .pid = cgroup_fd,
					.flags = PERF_FLAG_PID_CGROUP,
					.start = start };
	return attach(sampler, &scope, error);
}

void sampler_enable(struct sampler *sampler)
{
	table_each(event, &sampler->events)
		ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0);
}

void sampler_stop(struct sampler *sampler)
{
	table_each(event, &sampler->events)
		if (!event->is_output)
			ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
	stream_stop(sampler->stream);
}

int sampler_fd(const struct sampler *sampler)
{
	return stream_fd(sampler->stream);
}

u64 sampler_collect(struct sampler *sampler)
{
	return stream_collect(sampler->stream);
}

static bool is_duplicate(struct sampler *sampler, const struct record *record, u32 attachment)
{
	if (sampler->attachments < 2 || record->type == RECORD_LOST)
		return false;

	struct thread_attachment *thread = attachment_of(sampler, record->writer);

	if (attachment < thread->attachment)
		return true;
	thread->attachment = attachment;
	if (record->type == RECORD_FORK)
		attachment_of(sampler, record->tid)->attachment = attachment;
	else if (record->type == RECORD_EXIT)
		table_remove(&sampler->threads.base, thread);
	return false;
}

static const struct sample_layout *layout_of(const struct sampler *sampler,
					     const struct open_event *event)
{
	if (!event->is_output)
		return &sampler->layout;
	return event->is_for_hits ? &sampler->hit_layout : &sampler->output_layout;
}

bool sampler_next(struct sampler *sampler, struct record *ret)
{
	for (const struct perf_event_header *header; (header = stream_next(sampler->stream));) {
		const struct open_event *event = table_find(
			&sampler->events.base, &(u64){ record_event_id(header, &sampler->layout) });

		if (!event || !record_decode(header, layout_of(sampler, event), ret) ||
		    is_duplicate(sampler, ret, event->attachment))
			continue;
		if (ret->type == RECORD_LOST)
			sampler->losses_reported += ret->lost;
		if (ret->type == RECORD_SAMPLE && event->is_for_hits)
			ret->type = RECORD_HIT;
		// A program's output begins with the number of the event that it ran for.
		if (ret->type == RECORD_SAMPLE)
			ret->sample.event =
				event->is_output ? *(const u32 *)ret->sample.raw.at : event->event;
		return true;
	}
	return false;
}

struct counter_time sampler_counter_time(const struct sampler *sampler, u32 event)
{
	struct counter_time total = { 0 };
	struct event_reading reading;

	// A thread's event for one CPU is enabled whenever the thread runs, on whichever CPU.
	if (sampler->attachments && sampler->config.cpus->count)
		return total;
	table_each(open, &sampler->events) {
		if (open->event != event || read(open->fd, &reading, sizeof(reading)) <= 0)
			continue;
		total.wanted += reading.enabled / (open->attachment ? sampler->rings.count : 1);
		total.held += reading.running;
	}
	return total;
}

u64 sampler_unreported_losses(const struct sampler *sampler)
{
	bool has_overflowed = false;
	u64 lost = 0;

	// Some kernels also count samples that a program was kept from seeing, whoever's they were.
	vector_each(ring, &sampler->rings)
		has_overflowed |= ring->has_been_full;
	table_each(open, &sampler->events) {
		struct event_reading reading = { 0 };

		if (has_overflowed && read(open->fd, &reading, sizeof(reading)) > 0)
			lost += reading.lost;
	}
	return lost - MIN(lost, sampler->losses_reported);
}

bool sampler_cpus_have_changed(const struct sampler *sampler)
{
	AUTO_VECTOR id_vector online = { 0 };
	size_t with_rings = 0;

	machine_online_cpus(&online);
	vector_each(ring, &sampler->rings)
		with_rings += id_vector_contains(&online, ring->cpu);
	return with_rings != online.count || with_rings != sampler->rings.count;
}

u64 sampler_horizon(const struct sampler *sampler)
{
	return stream_horizon(sampler->stream);
}

size_t sampler_descriptors_per_thread(const struct sampler *sampler)
{
	return sampler->rings.count * sampler->config.events->count;
}
