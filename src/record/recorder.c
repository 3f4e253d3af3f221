#include "src/record/recorder.h"

#include <fnmatch.h>
#include <signal.h>

#include "base/units.h"
#include "src/record/launch.h"
#include "src/record/recording.h"
#include "src/record/signals.h"
#include "src/record/source.h"
#include "src/resolve/resolver.h"

#define TICK (100 * MILLISECOND)
#define FLUSH_INTERVAL (SECOND - TICK)
#define SEARCH_INTERVAL (20 * MILLISECOND)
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

	u64 start, end; // samples outside do not count

	u64 next_tick, next_flush;
	u64 foreign_samples;
	bool is_target_gone;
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
		.memory_limit = FILES_MEMORY_LIMIT,
	};
	struct kernel *kernel = options->no_vmlinux ? kernel_create_hidden() : NULL;
	int err = kernel ? 0 : kernel_create(options->vmlinux, &recorder->notes, &kernel, error);

	if (!err)
		recorder->resolver = resolver_create(&config, &recorder->recording.profile, kernel,
						     &recorder->notes);
	return err;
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
	    (err = recording_init(&recorder->recording, options, &recorder->plan, error)))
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
	return recorder->signals.received || recorder->is_target_gone ||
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
	int err = source_attach_launched(&recorder->source, recorder->launch.pid, error);

	recorder->start = now() + recorder->options->delay;
	if (err || (err = recording_begin(&recorder->recording, recorder->start, error)) ||
	    (err = launch_release(&recorder->launch, error)) || !recorder->options->delay)
		return err;
	sleep_until(recorder, recorder->start);
	if (!must_stop(recorder))
		err = source_start(&recorder->source, error);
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
	if (err || (err = source_start(&recorder->source, error)))
		return err;
	recorder->start = now();
	return recording_begin(&recorder->recording, recorder->start, error);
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

static void take_sample(struct recorder *recorder, const struct record *record)
{
	struct live_process *process = source_process_of(&recorder->source, record);
	struct sample sample;

	if (!process)
		return;
	if (!is_wanted_application(recorder->options, process)) {
		recorder->foreign_samples++;
		return;
	}
	resolver_resolve(recorder->resolver, process, record, &sample);
	recording_add_sample(&recorder->recording, record->time, record->sample.event, &sample);
	if (stack_is_cut(sample.end))
		trace(recorder, TRACE_STACKS, "thread %u: a stack %s", record->tid,
		      cut_reason_of(sample.end)->cause);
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
		if (source_process_of(&recorder->source, record))
			trace(recorder, TRACE_TASKS, "process %u maps %s", record->pid,
			      record->mmap.path);
		break;
	case RECORD_FORK:
		if (recorder->options->no_children && record->pid != record->parent.pid)
			return;
		source_process_of(&recorder->source, record);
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

static int take_records(struct recorder *recorder, struct error *error)
{
	struct sampler *sampler = recorder->source.sampler;
	struct record record;
	int err = 0;

	remark(recorder, now(), REMARK_DROPPED, sampler_collect(sampler));
	resolver_begin_batch(recorder->resolver);
	while (!err && sampler_next(sampler, &record)) {
		take_record(recorder, &record);
		if (recording_needs_new_segment(&recorder->recording)) {
			err = recording_next_segment(&recorder->recording, record.time, error);
			resolver_forget(recorder->resolver);
		} else if (writer_is_full(recorder->recording.writer)) {
			err = flush(recorder, record.time, error);
		}
	}
	return err;
}

static void report_progress(const struct recorder *recorder, u64 time, bool is_final)
{
	struct record_progress progress = {
		.statistics = recorder->recording.statistics,
		.elapsed = time - MIN(time, recorder->start),
		.cpu_time = clock_now(CLOCK_PROCESS_CPUTIME_ID),
		.bytes = writer_bytes_written(recorder->recording.writer),
		.path = recorder->recording.file.path,
		.events = &recorder->plan.events,
		.foreign_samples = recorder->foreign_samples,
		.is_final = is_final,
	};

	recorder->observer->progress(recorder->observer->context, &progress);
}

static int tick(struct recorder *recorder, u64 time, struct error *error)
{
	bool ends_with_target = !recorder->launch.pid && !target_is_open_ended(&recorder->target);

	source_tick(&recorder->source, time);
	recorder->is_target_gone = !resolver_sweep(recorder->resolver, time,
						   sampler_horizon(recorder->source.sampler)) &&
				   ends_with_target;
	recorder->next_tick = time + TICK;
	report_progress(recorder, time, false);
	return time >= recorder->next_flush ? flush(recorder, time, error) : 0;
}

static int record_until_end(struct recorder *recorder, struct error *error)
{
	int err = 0;

	recorder->end = recorder->options->duration ? recorder->start + recorder->options->duration
						    : UINT64_MAX;
	recorder->next_flush = recorder->start + FLUSH_INTERVAL / 2;
	for (u64 time = now(); !err && time < recorder->end && !must_stop(recorder); time = now()) {
		u64 deadline = MIN(recorder->next_tick, recorder->end);

		signals_wait(&recorder->signals, sampler_fd(recorder->source.sampler),
			     deadline - MIN(deadline, time));
		err = take_records(recorder, error);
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

static int finish(struct recorder *recorder, struct error *error)
{
	sampler_stop(recorder->source.sampler);

	int err = take_records(recorder, error);
	if (err)
		return err;
	remark(recorder, recorder->end, REMARK_LOST,
	       sampler_unreported_losses(recorder->source.sampler));
	remark_on_multiplexing(recorder);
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
	sampler_stop(recorder->source.sampler);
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
	return err;
}
