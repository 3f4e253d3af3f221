#include "src/record/recorder.h"

#include <fnmatch.h>
#include <signal.h>

#include "base/units.h"
#include "src/probe/tracing.h"
#include "src/record/launch.h"
#include "src/record/recording.h"
#include "src/record/signals.h"
#include "src/record/source.h"
#include "src/resolve/resolver.h"

#define TICK (100 * MILLISECOND)
#define FLUSH_INTERVAL (SECOND - TICK)
#define SEARCH_INTERVAL (20 * MILLISECOND)
#define FOLLOW_INTERVAL (250 * MILLISECOND)
#define RECORDS_PER_LOOK 1024
#define FRUGAL_TICK (450 * MILLISECOND)
#define COMMAND_GRACE (5 * SECOND)

struct recorder {
	const struct record_options *options;
	const struct record_observer *observer;
	struct notes notes;
	string_list unsaved_notes;

	struct launch launch;
	struct signals signals;
	struct target target;
	struct plan plan;
	struct recording recording;
	struct resolver *resolver;
	struct source source;
	struct probing probing; // these two only if is_tracing
	struct tracing tracing;
	bool is_tracing;

	u64 start, end; // samples outside do not count

	u64 next_tick, next_flush, next_follow;
	u64 written_up_to;
	u64 hits_lost;
	u64 foreign_samples;
	bool is_target_gone, is_unwanted, is_marked_estimated;
};

#define trace(recorder, topic, ...)                                \
	((recorder)->observer->trace_topics & (topic)              \
		 ? note(&(recorder)->observer->trace, __VA_ARGS__) \
		 : (void)0)

static u64 now(void)
{
	return clock_now(CLOCK_MONOTONIC);
}

static void take_note(void *context, const char *text)
{
	struct recorder *recorder = context;

	note(&recorder->observer->notes, "%s", text);
	vector_push(&recorder->unsaved_notes, string_copy(text));
}

static void recorder_deinit(struct recorder *recorder)
{
	probing_deinit(&recorder->probing);
	tracing_deinit(&recorder->tracing);
	source_deinit(&recorder->source);
	resolver_destroy(recorder->resolver);
	recording_deinit(&recorder->recording);
	plan_deinit(&recorder->plan);
	target_deinit(&recorder->target);
	launch_deinit(&recorder->launch);
	close_fd(&recorder->signals.fd);
	string_list_deinit(&recorder->unsaved_notes);
}

static int create_resolver(struct recorder *recorder, struct error *error)
{
	const struct record_options *options = recorder->options;
	struct resolver_config config = {
		.walker = recorder->plan.walker,
		.max_depth = options->max_depth,
		.stack_size = recorder->plan.stack_size,
		.max_chain = machine_perf_setting("max_stack", PERF_MAX_STACK_DEPTH),
		.budget = options->is_frugal ? FILES_FRUGAL_BUDGET : FILES_USUAL_BUDGET,
		.may_ask_jvms = !options->no_jit_dump && !target_is_open_ended(&recorder->target),
	};
	struct kernel *kernel = options->no_vmlinux ? kernel_create_hidden() : NULL;
	int err = kernel ? 0 : kernel_create(options->vmlinux, &recorder->notes, &kernel, error);

	if (!err)
		recorder->resolver = resolver_create(&config, &recorder->recording.profile, kernel,
						     &recorder->notes);
	return err;
}

static bool is_wanted_application(const struct record_options *options,
				  const struct live_process *process)
{
	const char *path = process->executable ?: "";

	vector_each(pattern, &options->applications)
		if (fnmatch(*pattern, strchr(*pattern, '/') ? path : path_base(path), 0) == 0 ||
		    string_equal(*pattern, path))
			return true;
	return !options->applications.count;
}

static struct live_process *wanted_process_of(void *context, const struct record *record)
{
	struct recorder *recorder = context;
	struct live_process *process = source_process_of(&recorder->source, record);

	if (!process || is_wanted_application(recorder->options, process))
		return process;
	recorder->foreign_samples++;
	return NULL;
}

static void add_sample(void *context, u64 time, u32 event, struct sample *sample)
{
	struct recorder *recorder = context;

	if (time < recorder->start)
		return;
	recording_add_sample(&recorder->recording, time, event, sample);
	if (stack_is_cut(sample->end))
		trace(recorder, TRACE_STACKS, "thread %u: a stack %s",
		      recorder->recording.profile.threads.rows[sample->thread].tid,
		      cut_reason_of(sample->end)->cause);
}

static void add_release(void *context, u64 time, u64 allocation)
{
	recording_add_release(&((struct recorder *)context)->recording, time, allocation);
}

static void show_hit(void *context, const struct probe_hit *hit)
{
	const struct record_observer *observer = ((struct recorder *)context)->observer;

	if (observer->hit)
		observer->hit(observer->context, hit);
}

/* Before there are threads, as it may fork. */
static int prepare_tracing(struct recorder *recorder, struct error *error)
{
	recorder->is_tracing = true;
	recorder->tracing = (struct tracing){
		.options = &recorder->options->tracing,
		.output = { recorder, wanted_process_of, add_sample, add_release, show_hit },
		.probing = &recorder->probing,
		.resolver = recorder->resolver,
		.profile = &recorder->recording.profile,
	};
	tracing_init(&recorder->tracing, &recorder->plan.events);
	return probing_init(&recorder->probing, &recorder->options->tracing, &recorder->notes,
			    error);
}

/* A launched command's probes are placed before it runs, so that a wrong one stops it in time. */
static int place_probes(struct recorder *recorder, struct error *error)
{
	AUTO_VECTOR id_vector pids = { 0 };

	if (!recorder->is_tracing)
		return 0;
	target_list_processes(&recorder->target, &pids);
	recorder->probing.allocators.spares_stacks =
		recorder->plan.events.count >
		2U * recorder->options->tracing.alloc + recorder->options->tracing.leaks;
	return probing_prepare(&recorder->probing, recorder->source.bpf, recorder->options->command,
			       &pids, error);
}

static int start_tracing(struct recorder *recorder, struct error *error)
{
	AUTO_VECTOR id_vector pids = { 0 };

	if (!recorder->is_tracing)
		return 0;
	target_list_processes(&recorder->target, &pids);
	for (size_t i = 0; i < pids.count && !recorder->options->system_wide; i++) {
		struct live_process *process =
			tasks_find(resolver_tasks(recorder->resolver), pids.items[i], now());

		if (process)
			resolver_prime(recorder->resolver, process, now());
	}

	int err = probing_start(&recorder->probing, recorder->options->system_wide ? NULL : &pids,
				error);
	if (err || !tracing_wants_scheduler(&recorder->options->tracing))
		return err;
	return tracing_list_threads(&recorder->tracing, recorder->source.bpf, error);
}

static int prepare(struct recorder *recorder, struct error *error)
{
	const struct record_options *options = recorder->options;
	int err = options->command ? launch_init(&recorder->launch, options->command,
						 options->as_user, error)
				   : 0;

	if (err)
		return err;
	if ((err = signals_init(&recorder->signals)))
		return fail(error, err, "cannot take signals: %s; check 'ulimit -n'",
			    strerror(-err));
	if ((err = target_init(&recorder->target, options, error)) ||
	    (err = plan_init(&recorder->plan, options, &recorder->notes, error)) ||
	    (err = create_resolver(recorder, error)) ||
	    (err = recording_init(&recorder->recording, options, &recorder->plan, error)) ||
	    (tracing_flag(&options->tracing) && (err = prepare_tracing(recorder, error))))
		return err;
	vector_each(spec, &recorder->plan.events)
		trace(recorder, TRACE_EVENTS,
		      "event %s: type=%u config=%#" PRIx64 " period=%" PRIu64, spec->name,
		      spec->type, spec->config, spec->period);
	err = source_init(&recorder->source, &recorder->plan, &recorder->target,
			  resolver_tasks(recorder->resolver), &recorder->notes, error);
	if (!err && recorder->source.walks_in_bpf)
		resolver_serve(recorder->resolver, recorder->source.bpf);
	return err;
}

static bool must_stop(struct recorder *recorder)
{
	return recorder->signals.received || recorder->is_target_gone || recorder->is_unwanted ||
	       (recorder->launch.pid && launch_has_exited(&recorder->launch));
}

static void sleep_until(struct recorder *recorder, u64 deadline)
{
	for (u64 time = now(); time < deadline && !must_stop(recorder); time = now())
		signals_wait(&recorder->signals, -1, deadline - time);
}

static int wait_for_first_match(struct recorder *recorder, struct error *error)
{
	const struct record_options *options = recorder->options;
	u64 deadline = options->duration ? now() + options->duration : UINT64_MAX;

	for (bool has_said = false; !target_find_matches(&recorder->target, &recorder->notes);
	     has_said = true) {
		// A daemon has its orders to attend to, and tries again by itself.
		if (options->is_frugal)
			return fail(error, -EAGAIN, "no process is named %s at the moment",
				    options->process_name);
		if (must_stop(recorder) || now() >= deadline)
			return fail(error, -ESRCH,
				    "no process named %s came; 'ps -e -o pid,comm' shows the names",
				    options->process_name);
		if (!has_said)
			note(&recorder->observer->notes,
			     "no process is named %s yet; waiting for one", options->process_name);
		sleep_until(recorder, now() + SEARCH_INTERVAL);
	}
	return 0;
}

/* The file is known to be writable before the command runs, and replaces nothing until it does. */
static int start_launched(struct recorder *recorder, struct error *error)
{
	int err = source_attach_launched(&recorder->source, recorder->launch.pid, error)
			  ?: place_probes(recorder, error);

	if (!err && !recorder->options->delay)
		err = start_tracing(recorder, error);
	recorder->start = now() + recorder->options->delay;
	if (err || (err = recording_begin(&recorder->recording, recorder->start, error)) ||
	    (err = launch_release(&recorder->launch, error)) || !recorder->options->delay)
		return err;
	sleep_until(recorder, recorder->start);
	if (!must_stop(recorder))
		err = source_start(&recorder->source, error) ?: start_tracing(recorder, error);
	recorder->start = now();
	return err;
}

static int start_attached(struct recorder *recorder, struct error *error)
{
	sleep_until(recorder, now() + recorder->options->delay);
	if (recorder->signals.received)
		return fail(error, -EINTR,
			    "stopped before the delay was over, so nothing was recorded");

	int err = recorder->options->process_name ? wait_for_first_match(recorder, error)
						  : target_check(&recorder->target, error);
	if (err || (err = place_probes(recorder, error)) ||
	    (err = source_start(&recorder->source, error)) ||
	    (err = start_tracing(recorder, error)))
		return err;
	recorder->start = now();
	return recording_begin(&recorder->recording, recorder->start, error);
}

static void take_sample(struct recorder *recorder, const struct record *record)
{
	struct live_process *process = wanted_process_of(recorder, record);
	struct sample sample;

	if (!process)
		return;
	resolver_resolve(recorder->resolver, process, record, &sample);
	if (recorder->is_tracing)
		tracing_weigh(&recorder->tracing, record, &sample);
	add_sample(recorder, record->time, record->sample.event, &sample);
}

static void take_mapping(struct recorder *recorder, const struct record *record)
{
	struct live_process *process = source_process_of(&recorder->source, record);

	if (!process)
		return;
	trace(recorder, TRACE_TASKS, "process %u maps %s", record->pid, record->mmap.path);
	resolver_apply(recorder->resolver, record);

	const struct mapping *mapping = space_find(process->space, record->mmap.start);
	if (recorder->is_tracing && mapping)
		probing_consider(&recorder->probing, mapping->file);
}

static void remark(struct recorder *recorder, u64 time, enum remark_kind kind, u64 value)
{
	if (value && time >= recorder->start)
		recording_add_remark(&recorder->recording, time,
				     (struct remark){ .kind = kind, .value = value });
}

static void take_record(struct recorder *recorder, const struct record *record)
{
	switch (record->type) {
	case RECORD_HIT:
		if (record->time < recorder->end)
			tracing_take_hit(&recorder->tracing, record);
		return;
	case RECORD_SAMPLE:
		if (record->time >= recorder->start && record->time < recorder->end)
			take_sample(recorder, record);
		return;
	case RECORD_LOST:
		remark(recorder, record->time, REMARK_LOST, record->lost);
		break;
	case RECORD_THROTTLE:
		remark(recorder, record->time, REMARK_THROTTLED, 1);
		break;
	case RECORD_MMAP:
		take_mapping(recorder, record);
		return;
	case RECORD_FORK:
		if (recorder->options->no_children && record->pid != record->parent.pid)
			return;
		if (source_process_of(&recorder->source, record) &&
		    record->pid != record->parent.pid)
			recorder->next_follow = 0;
		break;
	case RECORD_COMM:
		source_process_of(&recorder->source, record);
		break;
	default:
		break;
	}
	resolver_apply(recorder->resolver, record);
}

static int flush(struct recorder *recorder, u64 time, struct error *error)
{
	struct recording *recording = &recorder->recording;

	vector_each(text, &recorder->unsaved_notes)
		recording_add_remark(
			recording, time,
			(struct remark){ .kind = REMARK_NOTE,
					 .text = profile_string(&recording->profile, *text) });
	string_list_deinit(&recorder->unsaved_notes);
	recorder->next_flush = time + FLUSH_INTERVAL;
	return recording_flush(recording, MIN(time, recorder->end), error);
}

static int next_segment(struct recorder *recorder, u64 time, bool is_in_new_file,
			struct error *error)
{
	SCOPED(profile) struct profile old;
	int err = (is_in_new_file ? recording_next_file : recording_next_segment)(
		&recorder->recording, time, &old, error);
	SCOPED(copier) struct copier copier = { &old, .to = &recorder->recording.profile };

	resolver_forget(recorder->resolver);
	waits_carry_over(&recorder->tracing.waits, &copier);
	recorder->is_marked_estimated = false;
	return err;
}

static int take_records(struct recorder *recorder, struct error *error)
{
	struct sampler *sampler = recorder->source.sampler;
	struct record record;
	size_t count = 0;
	int err = 0;

	remark(recorder, now(), REMARK_DROPPED, sampler_collect(sampler));
	resolver_begin_batch(recorder->resolver);
	while (!err && sampler_next(sampler, &record)) {
		take_record(recorder, &record);
		if (recording_needs_new_segment(&recorder->recording))
			err = next_segment(recorder, record.time, false, error);
		else if (writer_is_full(recorder->recording.writer))
			err = flush(recorder, record.time, error);
		// A window must close in time, however much there is to work through.
		if (++count % RECORDS_PER_LOOK == 0 && recorder->is_tracing)
			probing_step(&recorder->probing, now());
	}
	return err;
}

static void report_progress(struct recorder *recorder, u64 time, bool is_final)
{
	struct record_progress progress = {
		.statistics = recorder->recording.statistics,
		.elapsed = time - MIN(time, recorder->start),
		.cpu_time = clock_now(CLOCK_PROCESS_CPUTIME_ID),
		.bytes = writer_bytes_written(recorder->recording.writer),
		.written_up_to = recorder->written_up_to,
		.path = recorder->recording.file.path,
		.events = &recorder->plan.events,
		.foreign_samples = recorder->foreign_samples,
		.is_final = is_final,
	};

	recorder->is_unwanted =
		!recorder->observer->progress(recorder->observer->context, &progress) && !is_final;
}

/* Count what is due up to @time, before which all records have been taken. */
static void catch_up_tracing(struct recorder *recorder, u64 time, bool is_end)
{
	u64 lost = bpf_walker_arena(recorder->source.bpf)->words[ARENA_HITS_LOST];

	waits_catch_up(&recorder->tracing.waits, time, is_end);
	remark(recorder, time, REMARK_LOST, lost - recorder->hits_lost);
	recorder->hits_lost = lost;
	if (!recorder->is_marked_estimated &&
	    (recorder->probing.has_gaps || recorder->options->tracing.bytes_per_stack > 1)) {
		remark(recorder, MAX(time, recorder->start), REMARK_ESTIMATED, 1);
		recorder->is_marked_estimated = true;
	}
}

static void follow_with_probes(struct recorder *recorder, u64 time)
{
	AUTO_VECTOR id_vector pids = { 0 };

	if (time < recorder->next_follow || !recorder->probing.arming.uprobes.group)
		return;
	recorder->next_follow = time + FOLLOW_INTERVAL;
	tasks_list(resolver_tasks(recorder->resolver), &pids);
	probing_follow(&recorder->probing, &pids);
}

static int tick(struct recorder *recorder, u64 time, struct error *error)
{
	bool ends_with_target = !recorder->launch.pid && !target_is_open_ended(&recorder->target);

	source_tick(&recorder->source, time);
	if (recorder->is_tracing) {
		catch_up_tracing(recorder,
				 MIN(sampler_horizon(recorder->source.sampler), recorder->end),
				 false);
		heap_sweep(&recorder->tracing.heap, resolver_tasks(recorder->resolver));
	}
	recorder->is_target_gone = !resolver_sweep(recorder->resolver, time,
						   sampler_horizon(recorder->source.sampler)) &&
				   ends_with_target;
	if (recorder->options->cgroup && !cgroup_exists(&recorder->target.cgroup)) {
		note(&recorder->notes, "the cgroup %s has been removed", recorder->options->cgroup);
		recorder->is_target_gone = true;
	}
	recorder->next_tick = time + (recorder->options->is_frugal ? FRUGAL_TICK : TICK);

	// A file ends where its records do, so that no sample is in one of another time.
	u64 horizon = MIN(sampler_horizon(recorder->source.sampler), recorder->end);
	bool is_due = recording_needs_new_file(&recorder->recording, horizon),
	     flushes = is_due || time >= recorder->next_flush;
	int err = flushes ? flush(recorder, is_due ? horizon : time, error) : 0;

	if (!err && is_due)
		err = next_segment(recorder, horizon, true, error);
	if (!err && flushes)
		recorder->written_up_to = horizon;
	report_progress(recorder, time, false);
	return err;
}

static int record_until_end(struct recorder *recorder, struct error *error)
{
	int err = 0;

	recorder->end = recorder->options->duration ? recorder->start + recorder->options->duration
						    : UINT64_MAX;
	recorder->next_flush = recorder->start + FLUSH_INTERVAL / 2;
	recorder->tracing.waits.start = recorder->start;
	for (u64 time = now(); !err && time < recorder->end && !must_stop(recorder); time = now()) {
		u64 deadline = MIN(recorder->next_tick, recorder->end);

		if (recorder->is_tracing)
			deadline = MIN(deadline, recorder->probing.windows.next);
		signals_wait(&recorder->signals, sampler_fd(recorder->source.sampler),
			     deadline - MIN(deadline, time));
		if (recorder->is_tracing)
			probing_step(&recorder->probing, now());
		err = take_records(recorder, error);
		follow_with_probes(recorder, now());
		if (!err && now() >= recorder->next_tick)
			err = tick(recorder, now(), error);
	}
	recorder->end = MIN(recorder->end, now());
	return err;
}

static void remark_on_multiplexing(struct recorder *recorder)
{
	for (u32 i = 0; i < recorder->plan.events.count; i++) {
		const struct event_spec *spec = &recorder->plan.events.items[i];
		struct counter_time time = sampler_counter_time(recorder->source.sampler, i);
		struct remark remark = { .event = recorder->recording.events.items[i] };

		if (!event_spec_is_hardware(spec) || !time.wanted)
			continue;
		remark.kind = REMARK_EVENT_ENABLED;
		remark.value = time.wanted;
		recording_add_remark(&recorder->recording, recorder->end, remark);
		remark.kind = REMARK_EVENT_RUNNING;
		remark.value = MIN(time.held, time.wanted);
		recording_add_remark(&recorder->recording, recorder->end, remark);
		statistics_note_multiplexing(spec->name, time.wanted, time.held,
					     &recorder->observer->notes);
	}
}

static void stop_sources(struct recorder *recorder)
{
	if (recorder->is_tracing)
		probing_stop(&recorder->probing);
	sampler_stop(recorder->source.sampler);
}

static int finish(struct recorder *recorder, struct error *error)
{
	stop_sources(recorder);

	int err = take_records(recorder, error);
	if (err)
		return err;
	remark(recorder, recorder->end, REMARK_LOST,
	       sampler_unreported_losses(recorder->source.sampler));
	remark_on_multiplexing(recorder);
	resolver_finish(recorder->resolver);
	if (recorder->is_tracing)
		catch_up_tracing(recorder, recorder->end, true);
	if ((err = flush(recorder, recorder->end, error)) ||
	    (err = recording_finish(&recorder->recording, recorder->end, error)))
		return err;
	report_progress(recorder, recorder->end, true);
	return 0;
}

/* Pass on to the command whatever ended the run, and return the status that results. */
static int end_command(struct recorder *recorder)
{
	struct launch *launch = &recorder->launch;
	struct signals *signals = &recorder->signals;
	int received = signals->received;
	bool is_deaf = received == SIGINT && signals->ignored_interrupt;

	if (launch_has_exited(launch))
		return launch->status;
	if (is_deaf || !signals->came_from_terminal)
		kill(launch->pid, received && !is_deaf ? received : SIGTERM);

	signals->received = 0;
	recorder->is_target_gone = false;
	sleep_until(recorder, now() + COMMAND_GRACE);
	if (!launch->has_exited)
		note(&recorder->observer->notes, "%s has not ended, and goes on as PID %d",
		     launch->name, launch->pid);
	if (!received)
		return 0;
	return launch->has_exited && !is_deaf ? launch->status : EXIT_BY_SIGNAL + received;
}

/* Our own failure is no reason to harm the command: it runs on, unsampled, to its end. */
static void outlast_command(struct recorder *recorder, const struct error *error)
{
	if (launch_has_exited(&recorder->launch))
		return;
	stop_sources(recorder);
	note(&recorder->observer->notes, "recording has stopped, and %s goes on: %s",
	     recorder->launch.name, error->text);
	sleep_until(recorder, recorder->options->duration
				      ? recorder->start + recorder->options->duration
				      : INT64_MAX);
	end_command(recorder);
}

int recorder_run(const struct record_options *options, const struct record_observer *observer,
		 int *command_status, struct error *error)
{
	SCOPED(recorder) struct recorder recorder = { options, observer, .signals.fd = -1 };
	struct launch *launch = &recorder.launch;

	recorder.notes = (struct notes){ take_note, &recorder };
	*command_status = EXIT_OWN_FAILURE;

	int err = prepare(&recorder, error)
			  ?: (options->command ? start_launched : start_attached)(&recorder, error);
	if (err && launch->has_exited)
		*command_status = launch->status;
	if (!err && !(err = recording_commit(&recorder.recording, error))) {
		observer->started(observer->context);
		err = record_until_end(&recorder, error) ?: finish(&recorder, error);
	}

	bool is_released = launch->pid && launch->channel < 0;
	if (is_released && err)
		outlast_command(&recorder, error);
	else if (is_released)
		*command_status = end_command(&recorder);
	else if (recorder.signals.received)
		raise(recorder.signals.received);
	return err;
}
