/* Opens, paces and closes the sampler's perf events. */
#include <sys/ioctl.h>
#include <time.h>

#include "base/clock.h"
#include "events/event_cores.h"
#include "events/perf.h"
#include "events/refusal.h"
#include "events/sampler_state.h"

// A ring should hold this many milliseconds of samples at the expected rate. The BPF walker needs
// less, because it sends stack copies only in bursts.
#define RING_MILLISECONDS 100
#define RING_MILLISECONDS_WITH_PROGRAMS 50
#define UNKNOWN_RATE 10000
#define SAMPLE_SIZE_WITHOUT_STACK 512
#define USUAL_RING_SIZE (512 * KIB) // what the kernel lets any user lock for each CPU
#define MAX_RING_SIZE (8 * MIB)
#define RING_SIZE_WITH_HITS (32 * MIB) // a new process can send 500,000 stack copies a second

// A hit with a stack copy means that the BPF walker is waiting for unwind tables, so one large copy
// is enough to wake the reader. A CPU sample with a copy does that through OUTPUT_URGENT_SAMPLES.
#define WATERMARK_WITH_HITS (60 * KIB)
#define WATERMARK_WITH_WALKER (512 * KIB)

static size_t watermark_of(const struct sampler_config *config)
{
	if (!config->has_walker)
		return SIZE_MAX;
	return config->has_hits ? WATERMARK_WITH_HITS : WATERMARK_WITH_WALKER;
}

static size_t wanted_ring_size(const struct sampler_config *config)
{
	u64 milliseconds = config->has_walker ? RING_MILLISECONDS_WITH_PROGRAMS : RING_MILLISECONDS;
	size_t size = USUAL_RING_SIZE;
	u64 rate = 0;

	if (config->has_hits)
		return RING_SIZE_WITH_HITS;
	vector_each(event, config->events)
		rate += event_spec_rate(event, config->cpu_hz) ?: UNKNOWN_RATE;
	while (size < MAX_RING_SIZE &&
	       size < rate * (config->stack_size + SAMPLE_SIZE_WITHOUT_STACK) * milliseconds / 1000)
		size *= 2;
	return size;
}

static int open_rings(struct sampler *sampler, const struct notes *notes, struct error *error)
{
	const struct sampler_config *config = &sampler->config;
	struct ring_set_config rings = {
		.size = wanted_ring_size(config),
		.watermark = watermark_of(config),
		.round_milliseconds = config->is_patient ? STREAM_PATIENT_ROUND : STREAM_ROUND,
		.layout = &sampler->layout,
	};
	AUTO_VECTOR id_vector cpus = { 0 };

	machine_online_cpus(&cpus);
	vector_each(cpu, config->cpus)
		if (!id_vector_contains(&cpus, *cpu))
			return fail(error, -ENODEV,
				    "CPU %u is not online; see /sys/devices/system/cpu/online",
				    *cpu);
	return ring_set_init(&sampler->rings, &rings, &cpus, notes, error);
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
	struct perf_event_attr trial = PERF_DUMMY(.read_format = READ_LOST);

	sampler->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
			       (perf_try(trial) ? 0 : READ_LOST);
}

static void publish_pace(const struct sampler *sampler, u32 event)
{
	const struct sampler_config *config = &sampler->config;

	if (config->attach_program)
		config->set_pace(config->context, event, &sampler->pacings[event].pacer.pace);
}

static void set_paces(struct sampler *sampler)
{
	const struct sampler_config *config = &sampler->config;
	struct pacer_config pacer_config = {
		.cpu_hz = config->cpu_hz,
		.max_rate = config->max_rate,
		.is_filtered = config->attach_program && !config->is_system_wide,
	};

	sampler->pacings = allocate(config->events->count, sizeof(*sampler->pacings));
	for (u32 i = 0; i < config->events->count; i++) {
		const struct event_spec *spec = &config->events->items[i];
		struct event_pacing *pacing = &sampler->pacings[i];

		if (spec->type == EVENT_TYPE_OWN)
			continue;
		pacer_config.seed = monotonic_now();
		pacer_init(&pacing->pacer, spec, &pacer_config);
		publish_pace(sampler, i);
		pacing->has_idle_timer = spec->pace == PACE_NANOSECONDS && spec->counts_kernel &&
					 config->is_system_wide;
		if (pacing->has_idle_timer) {
			struct event_spec slower = cpu_timer_for_idle_time(spec);

			pacer_init(&pacing->idle_pacer, &slower, &pacer_config);
		}
	}
}

/*
 * A thread's event on one CPU counts as enabled whenever the thread runs, on any CPU. If the event
 * is not on all CPUs, that does not tell how long it wanted a counter. A dummy event on each CPU
 * then serves as a clock: it needs no counter, and so runs whenever the thread is there.
 */
static void find_cores(struct sampler *sampler)
{
	bool has_hardware = false;

	pmu_list_deinit(&sampler->cores);
	vector_each(spec, sampler->config.events) {
		if (!event_spec_is_hardware(spec))
			continue;
		if (!has_hardware)
			pmu_list_cores(PMU_FOLDER, &sampler->cores);
		has_hardware = true;
		sampler->needs_thread_clocks |=
			sampler->config.cpus->count || event_lacks_cores(spec, &sampler->cores);
	}
}

int sampler_create(const struct sampler_config *config, const struct notes *notes,
		   struct sampler **ret, struct error *error)
{
	struct sampler *sampler = NEW(struct sampler);

	sampler->config = *config;
	sampler->events.base = MAP_OF(struct open_event, id);
	sampler->threads.base = MAP_OF(struct thread_attachment, tid);
	cpu_watch_init(&sampler->cpu_watch);
	set_layouts(sampler);
	set_read_format(sampler);
	set_paces(sampler);
	find_cores(sampler);

	int err = open_rings(sampler, notes, error);
	if (err)
		sampler_destroy(sampler);
	else
		*ret = sampler;
	return err;
}

/* A BPF link holds a reference to its event, so closing might not stop the event. Disable it. */
static void close_event(struct open_event *event)
{
	if (event->fd >= 0)
		ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
	close_fd(&event->fd);
	close_fd(&event->link);
}

void sampler_destroy(struct sampler *sampler)
{
	if (!sampler)
		return;
	table_each(event, &sampler->events)
		close_event(event);
	ring_set_deinit(&sampler->rings);
	cpu_watch_deinit(&sampler->cpu_watch);
	table_clear(&sampler->events.base);
	table_clear(&sampler->threads.base);
	pmu_list_deinit(&sampler->cores);
	free(sampler->pacings);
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

/* Open a perf event that writes to @ring, complete @event for it, and add that to the table. */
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

	bool has_program =
		config->attach_program && event->event != NO_EVENT && !event->is_for_idle_time;
	AUTO_CLOSE int link =
		has_program ? config->attach_program(config->context, event->event, fd) : -1;

	if (has_program && link < 0)
		return link;
	if (scope->start == START_AT_ONCE && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
		return -errno;
	event->fd = TAKE_FD(fd);
	event->link = TAKE_FD(link);
	event->cpu = ring->cpu;
	event->attachment = scope->attachment;
	table_put(&sampler->events.base, event);
	return 0;
}

static int open_output(struct sampler *sampler, struct ring *ring, enum output_kind kind)
{
	bool is_for_hits = kind == OUTPUT_HITS;
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_period = 1,
		.sample_type = (is_for_hits ? sampler->hit_layout : sampler->output_layout).fields,
		.exclude_callchain_kernel = !sampler->config.wants_kernel_chain,
		.exclude_callchain_user = true,
		.wakeup_events = kind == OUTPUT_URGENT_SAMPLES,
	};
	struct open_event output = { .event = NO_EVENT,
				     .is_output = true,
				     .is_for_hits = is_for_hits };
	int err = open_event(sampler, &(struct scope){ .pid = -1 }, ring, &attr, &output);

	if (err)
		return err;
	ring->stackless_ids[kind] = output.id;
	return sampler->config.take_output(sampler->config.context, ring->cpu, output.fd, kind);
}

static bool samples_cpu(const struct sampler *sampler, u32 cpu)
{
	return !sampler->config.cpus->count || id_vector_contains(sampler->config.cpus, cpu);
}

/* Open an event that takes no samples and reports only tasks and mappings ("side-band" records). */
static int open_side_band(struct sampler *sampler, const struct scope *scope,
			  const struct ring *ring)
{
	struct perf_event_attr attr = PERF_DUMMY(.sample_type = RECORD_BASE_FIELDS);
	struct open_event event = { .event = NO_EVENT, .is_thread_clock = scope->attachment != 0 };

	ask_for_tasks_and_mappings(&attr);
	return open_event(sampler, scope, ring, &attr, &event);
}

/* The idle task has no user stack, and this timer's samples of other tasks are dropped. */
static int open_idle_timer(struct sampler *sampler, const struct scope *scope,
			   const struct ring *ring, u32 index)
{
	struct perf_event_attr attr = event_spec_attr(&sampler->config.events->items[index]);
	struct open_event event = { .event = index,
				    .is_cpu_timer = true,
				    .is_for_idle_time = true };

	ask_for_stacks(sampler, &attr);
	attr.sample_stack_user = 0;
	attr.exclude_callchain_user = true;
	attr.sample_period = sampler->pacings[index].idle_pacer.pace.step;
	return open_event(sampler, scope, ring, &attr, &event);
}

static int open_sampling_event(struct sampler *sampler, const struct scope *scope,
			       const struct ring *ring, u32 index, struct perf_event_attr attr,
			       bool carries_side_band)
{
	const struct event_spec *spec = &sampler->config.events->items[index];
	const struct event_pacing *pacing = &sampler->pacings[index];
	struct open_event event = {
		.event = index,
		.is_cpu_timer = spec->pace == PACE_NANOSECONDS && scope->pid == -1,
	};

	ask_for_stacks(sampler, &attr);
	if (carries_side_band)
		ask_for_tasks_and_mappings(&attr);
	attr.sample_period = pacing->pacer.pace.step;
	attr.exclude_idle = spec->pace == PACE_NANOSECONDS;
	// From Linux 6.3 on, the kernel walks its own stack before it runs the BPF program. With a
	// step of 1 that would slow every process, and the walker's output has its own chain.
	if (sampler->config.has_walker && attr.sample_period == 1)
		attr.exclude_callchain_kernel = true;

	int err = open_event(sampler, scope, ring, &attr, &event);
	if (!err && pacing->has_idle_timer)
		err = open_idle_timer(sampler, scope, ring, index);
	return err;
}

static int attach_on_cpu(struct sampler *sampler, const struct scope *scope, struct ring *ring,
			 struct error *error)
{
	const event_spec_vector *specs = sampler->config.events;
	bool needs_clock = scope->attachment && sampler->needs_thread_clocks;
	bool has_side_band = false;
	int err = 0;

	if (sampler->config.has_walker)
		err = open_output(sampler, ring, OUTPUT_SAMPLES)
			      ?: open_output(sampler, ring, OUTPUT_URGENT_SAMPLES);
	if (!err && sampler->config.has_hits)
		err = open_output(sampler, ring, OUTPUT_HITS);
	if (err)
		return refusal_explain(err, NULL, -1, error);

	for (u32 i = 0; i < specs->count && samples_cpu(sampler, ring->cpu); i++) {
		struct perf_event_attr attr = event_spec_attr(&specs->items[i]);

		if (specs->items[i].type == EVENT_TYPE_OWN ||
		    !event_fit_to_cpu(&specs->items[i], &sampler->cores, ring->cpu, &attr))
			continue;
		if ((err = open_sampling_event(sampler, scope, ring, i, attr,
					       !has_side_band && !needs_clock)))
			return refusal_explain(err, &specs->items[i],
					       scope->attachment ? scope->pid : -1, error);
		has_side_band = !needs_clock;
	}
	// We need mappings from every CPU: code that was mapped on a CPU that we do not sample can
	// later run on a CPU that we do.
	if (!has_side_band && (err = open_side_band(sampler, scope, ring)))
		return refusal_explain(err, NULL, scope->attachment ? scope->pid : -1, error);
	return 0;
}

int sampler_attach_thread(struct sampler *sampler, u32 tid, enum sampler_start start,
			  struct error *error)
{
	struct scope scope = { .pid = (pid_t)tid,
			       .start = start,
			       .attachment = ++sampler->attachments };
	int err = 0;

	for (size_t i = 0; !err && i < sampler->rings.count; i++)
		err = attach_on_cpu(sampler, &scope, &sampler->rings.rings[i], error);
	return err;
}

static bool is_online(u32 cpu)
{
	AUTO_VECTOR id_vector online = { 0 };

	machine_online_cpus(&online);
	return id_vector_contains(&online, cpu);
}

/*
 * If attaching fails on one CPU, the others are still attached, and the next sampler_follow_cpus()
 * retries the failed CPU.
 */
static int attach_on_cpus(struct sampler *sampler, const id_vector *cpus, struct error *error)
{
	int result = ring_set_extend(&sampler->rings, cpus, error);

	vector_each(cpu, cpus) {
		struct ring *ring = ring_set_find(&sampler->rings, *cpu);
		struct error cause;
		int err = ring ? attach_on_cpu(sampler, &sampler->cpu_scope, ring, &cause) : 0;

		if (err || !ring)
			cpu_watch_forget(&sampler->cpu_watch, *cpu);
		if (err && (err != -ENODEV || is_online(*cpu))) {
			*error = cause;
			result = err;
		}
	}
	return result;
}

int sampler_attach_cpus(struct sampler *sampler, int cgroup_fd, enum sampler_start start,
			struct error *error)
{
	AUTO_VECTOR id_vector cpus = { 0 };

	sampler->cpu_scope = (struct scope){ .pid = MAX(cgroup_fd, -1),
					     .flags = cgroup_fd < 0 ? 0 : PERF_FLAG_PID_CGROUP,
					     .start = start };
	cpu_watch_check(&sampler->cpu_watch, &cpus);
	return attach_on_cpus(sampler, &cpus, error);
}

/*
 * Close the events on @cpus. Their rows stay in the table, because their records may still be
 * waiting. The row of an event that was closed earlier can be removed, unless it counts losses.
 */
static void retire_events_on(struct sampler *sampler, const id_vector *cpus)
{
	for (u32 i = sampler->events.count; i--;) {
		struct open_event *event = &sampler->events.rows[i];

		if (!id_vector_contains(cpus, event->cpu))
			continue;
		if (event->fd < 0 && !event->reading.lost) {
			table_remove(&sampler->events.base, event);
		} else {
			open_event_read(event);
			close_event(event);
		}
	}
}

int sampler_follow_cpus(struct sampler *sampler, id_vector *ret, struct error *error)
{
	cpu_watch_check(&sampler->cpu_watch, ret);
	if (!ret->count)
		return 0;
	retire_events_on(sampler, ret);
	find_cores(sampler); // sysfs lists only online CPUs
	sampler->cpu_scope.start = START_AT_ONCE;
	return attach_on_cpus(sampler, ret, error);
}

void sampler_enable(struct sampler *sampler)
{
	table_each(event, &sampler->events)
		ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0);
}

static void change_step(struct sampler *sampler, u32 index)
{
	struct pacer *pacer = &sampler->pacings[index].pacer;

	pacer_change_step(pacer);
	publish_pace(sampler, index);
	table_each(event, &sampler->events)
		if (event->event == index && !event->is_for_idle_time)
			cpu_timer_restart(&event->timer, event->fd, pacer);
}

/*
 * Other events keep their step. They advance only while their target runs, so a restart could cost
 * a quiet target most of its samples.
 */
void sampler_vary_timers(struct sampler *sampler, u64 now)
{
	const event_spec_vector *specs = sampler->config.events;

	for (u32 i = 0; i < specs->count && sampler->cpu_scope.pid == -1; i++) {
		struct event_pacing *pacing = &sampler->pacings[i];

		if (specs->items[i].pace != PACE_NANOSECONDS || !pacing->pacer.has_headroom ||
		    now < pacing->next_change)
			continue;
		if (pacing->next_change)
			change_step(sampler, i);
		pacing->next_change = now + cpu_timer_step_lifetime(&pacing->pacer);
	}
}

void sampler_stop(struct sampler *sampler)
{
	table_each(event, &sampler->events)
		if (!event->is_output)
			ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
	stream_stop(sampler->rings.stream);
}

void sampler_hurry(struct sampler *sampler)
{
	stream_hurry(sampler->rings.stream);
}

void sampler_relax(struct sampler *sampler, u64 round)
{
	stream_relax(sampler->rings.stream, round);
}

int sampler_fd(const struct sampler *sampler)
{
	return stream_fd(sampler->rings.stream);
}

u64 sampler_collect(struct sampler *sampler)
{
	return stream_collect(sampler->rings.stream);
}

bool sampler_lacks_cpus(const struct sampler *sampler)
{
	AUTO_VECTOR id_vector online = { 0 };

	machine_online_cpus(&online);
	vector_each(cpu, &online)
		if (!ring_set_find(&sampler->rings, *cpu))
			return true;
	return false;
}

u64 sampler_horizon(const struct sampler *sampler)
{
	return stream_horizon(sampler->rings.stream);
}

size_t sampler_ring_size(const struct sampler *sampler)
{
	return sampler->rings.size;
}

size_t sampler_descriptors_per_thread(const struct sampler *sampler)
{
	return sampler->rings.count *
	       (sampler->config.events->count + sampler->needs_thread_clocks);
}
