#include "src/record/intake.h"

#include <fnmatch.h>

#include "base/clock.h"
#include "events/perf.h"
#include "events/stream.h"
#include "src/bpf/kernel_names.h"
#include "src/bpf/sample_reader.h"

// Each tick is a multiple of the readers' round, so that one wakeup serves both.
#define TICK (5 * MILLISECOND * STREAM_ROUND)
#define DAEMON_TICK (2 * MILLISECOND * STREAM_PATIENT_ROUND)
#define FLUSH_INTERVAL (850 * MILLISECOND) // with the wait for the next tick, under a second
#define PROMPT_TIME SECOND

#define RECORDS_PER_STEP 1024
#define STEP_MILLISECONDS 5 // the longest wait for the loader between two steps of the probes

// A file that is due to end waits this long for a moment at which no sample is parked. After that,
// the parked samples go to the start of the next file. `top` shows only files that have ended.
#define FILE_PATIENCE (200 * MILLISECOND)
#define DAEMON_FILE_PATIENCE (10 * SECOND)

static void take_note(void *context, const char *text)
{
	struct intake *intake = context;

	note(&intake->observer->notes, "%s", text);
	vector_push(&intake->unsaved_notes, string_copy(text));
}

void intake_init(struct intake *intake, const struct record_options *options,
		 const struct record_observer *observer)
{
	*intake = (struct intake){ options, observer, .notes = { take_note, intake } };
}

void intake_deinit(struct intake *intake)
{
	counter_log_deinit(&intake->counter_log);
	unsampled_deinit(&intake->unsampled);
	dispatcher_deinit(&intake->dispatcher);
	capture_deinit(&intake->capture);
	resolver_destroy(intake->resolver);
	run_file_deinit(&intake->run_file);
	string_list_deinit(&intake->unsaved_notes);
}

static void stay_prompt_until(struct intake *intake, u64 time)
{
	intake->prompt_until = MAX(intake->prompt_until, time);
}

void intake_stay_prompt(struct intake *intake, u64 time)
{
	stay_prompt_until(intake, time + PROMPT_TIME);
}

u64 intake_tick(const struct intake *intake)
{
	return intake->options->is_daemon ? DAEMON_TICK : TICK;
}

/*
 * Whether the rings may be read just once in a tick. That needs the BPF walker, since a copied
 * stack must be walked while /proc still matches it. It rules out event sources, which update BPF
 * in answer to their hits, and TRACE_DELAYS, which measures the delay at the usual pace.
 */
static bool may_relax(struct intake *intake)
{
	return intake->capture.walks_in_bpf && !dispatcher_has_sources(&intake->dispatcher) &&
	       !(intake->observer->trace_topics & TRACE_DELAYS) &&
	       parking_is_empty(intake->parking) && monotonic_now() >= intake->prompt_until;
}

static bool is_wanted_application(const struct record_options *options,
				  const struct live_process *process)
{
	const char *path = process->executable ?: "";

	vector_each(pattern, &options->target.applications)
		if (fnmatch(*pattern, strchr(*pattern, '/') ? path : path_base(path), 0) == 0 ||
		    string_equal(*pattern, path))
			return true;
	return !options->target.applications.count;
}

static struct live_process *wanted_process_of(void *context, const struct record *record)
{
	struct intake *intake = context;
	struct live_process *process = capture_process_of(&intake->capture, record);

	if (!process || is_wanted_application(intake->options, process))
		return process;
	intake->foreign_samples++;
	return NULL;
}

static void add_sample(void *context, u64 time, u32 event, struct sample *sample)
{
	struct intake *intake = context;

	if (time < intake->start)
		return;
	run_file_add_sample(&intake->run_file, time, event, sample);
	if (stack_is_cut(sample->end))
		observer_trace(intake->observer, TRACE_STACKS, "thread %u: a stack %s",
			       intake->run_file.profile.threads.rows[sample->thread].tid,
			       cut_reason_of(sample->end)->cause);
}

static void add_release(void *context, u64 time, u64 allocation)
{
	run_file_add_release(&((struct intake *)context)->run_file, time, allocation);
}

static void add_span(void *context, u64 time, struct span span)
{
	run_file_add_span(&((struct intake *)context)->run_file, time, span);
}

static int create_resolver(struct intake *intake, const struct plan *plan, struct error *error)
{
	const struct record_options *options = intake->options;
	struct resolver_config config = {
		.walker = plan->walker,
		.max_depth = options->stacks.max_depth,
		.stack_size = plan->stack_size,
		.max_chain = perf_setting("max_stack", PERF_MAX_STACK_DEPTH),
		.budget = options->is_daemon ? FILES_DAEMON_BUDGET : FILES_USUAL_BUDGET,
		.ignored_runtimes = options->stacks.ignored_runtimes,
		.has_allocations = source_options_traits(&options->sources).counts_allocations,
	};
	struct kernel *kernel = options->naming.no_vmlinux ? kernel_create_hidden() : NULL;
	int err =
		kernel ? 0 : kernel_create(options->naming.vmlinux, &intake->notes, &kernel, error);

	if (err)
		return err;
	intake->resolver =
		resolver_create(&config, &intake->run_file.profile, kernel, &intake->notes);
	intake->parking = resolver_parking(intake->resolver);
	return 0;
}

/*
 * Event sources tell our own BPF programs in a stack by their names, and cannot wait for a loader
 * to read those. So they need all of kallsyms, read after the programs have been loaded. A run on
 * the whole machine would soon meet a module, and then record its own reading of kallsyms; only for
 * the daemon does the saving of memory outweigh that.
 */
static void prepare_kernel_names(struct intake *intake)
{
	struct kernel *kernel = resolver_kernel(intake->resolver);
	const struct record_options *options = intake->options;
	bool needs_all = dispatcher_has_sources(&intake->dispatcher) ||
			 (options->target.system_wide && !options->is_daemon);
	bool has_names_from_elsewhere = options->naming.vmlinux || options->naming.no_vmlinux;
	struct kernel_lookup lookup;

	if (intake->capture.walks_in_bpf && !needs_all && !has_names_from_elsewhere &&
	    kernel_names_open(&lookup))
		kernel_use_lookup(kernel, lookup);
	else
		kernel_load(kernel);
}

int intake_prepare(struct intake *intake, const struct plan *plan, struct target *target,
		   struct error *error)
{
	int err = create_resolver(intake, plan, error)
			  ?: run_file_init(&intake->run_file, intake->options, plan, error);
	struct source_run run = {
		.output = { intake, wanted_process_of, add_sample, add_release, add_span },
		.resolver = intake->resolver,
		.profile = &intake->run_file.profile,
		.notes = &intake->notes,
		.is_launched = intake->options->target.command,
		.event_count = plan->events.count,
	};

	err = err
		      ?: dispatcher_init(&intake->dispatcher, &intake->options->sources,
					 &plan->source_events, &run, error);
	if (err)
		return err;
	vector_each(spec, &plan->events)
		observer_trace(intake->observer, TRACE_EVENTS,
			       "event %s: type=%u config=%#" PRIx64 " period=%" PRIu64, spec->name,
			       spec->type, spec->config, spec->period);
	err = capture_init(&intake->capture, plan, target, resolver_tasks(intake->resolver),
			   resolver_kernel(intake->resolver), &intake->notes, error);
	if (!err && intake->capture.walks_in_bpf)
		resolver_serve(intake->resolver, intake->capture.bpf);
	if (!err && (plan->has_kernel || dispatcher_has_sources(&intake->dispatcher)))
		prepare_kernel_names(intake);
	return err;
}

static bool has_probes(const struct intake *intake)
{
	const struct probe_needs *needs = &intake->dispatcher.run.probe_set.needs;

	return needs->has_uprobes || needs->has_tracepoints;
}

int intake_place_probes(struct intake *intake, struct error *error)
{
	AUTO_VECTOR id_vector pids = { 0 };

	if (!dispatcher_has_sources(&intake->dispatcher))
		return 0;
	if (has_probes(intake))
		target_list_processes(intake->capture.target, &pids);
	return dispatcher_place(&intake->dispatcher, intake->capture.bpf,
				intake->options->target.command, &pids, error);
}

int intake_start_sources(struct intake *intake, struct error *error)
{
	AUTO_VECTOR id_vector pids = { 0 };

	resolver_find_runtimes(intake->resolver, !target_is_open_ended(intake->capture.target));
	if (!dispatcher_has_sources(&intake->dispatcher))
		return 0;
	// Listing the processes reads all of /proc, so do it again only for probes, which are armed
	// on each thread.
	if (has_probes(intake))
		target_list_processes(intake->capture.target, &pids);
	else
		tasks_list(intake->capture.tasks, &pids);
	return dispatcher_start(&intake->dispatcher,
				intake->options->target.system_wide ? NULL : &pids,
				sampler_ring_size(intake->capture.sampler), error);
}

void intake_count_from(struct intake *intake, u64 start)
{
	intake->dispatcher.run.start = start;
	intake->start = start;
	intake->end = intake->options->duration ? start + intake->options->duration : UINT64_MAX;
	intake->next_flush = start + FLUSH_INTERVAL / 2;
	counter_log_start(&intake->counter_log, &intake->capture, &intake->run_file,
			  &intake->observer->notes);
	intake_stay_prompt(intake, start);
	unsampled_start(&intake->unsampled, &intake->capture, &intake->run_file);
}

static void finish_sample(struct intake *intake, const struct record *record, struct sample *sample)
{
	observer_trace(intake->observer, TRACE_DELAYS,
		       "process %u: a sample was named after %" PRIu64 " us", record->pid,
		       (monotonic_now() - record->time) / MICROSECOND);
	// BPF copied this stack for lack of a mapping or an unwind table, and needs those soon. A
	// busy server has a lone copy every second or so, so one shortens the rounds only briefly.
	if (sample->walker != WALKER_BPF && record->pid != PID_IDLE_OR_FOREIGN)
		stay_prompt_until(intake, record->time + 2 * intake_tick(intake));
	dispatcher_weigh(&intake->dispatcher, record, sample);
	unsampled_notice_sample(&intake->unsampled, record, sample);
	add_sample(intake, record->time, record->sample.event, sample);
}

/* The usual period is not stored with each sample. */
static u64 weight_of(const struct intake *intake, const struct sample_record *sample)
{
	u64 period = sample_period(sample->raw);

	return period == intake->run_file.plan->events.items[sample->event].period ? 0 : period;
}

static void take_sample(struct intake *intake, const struct record *record)
{
	struct live_process *process = wanted_process_of(intake, record);
	bool is_for_source = dispatcher_orders(&intake->dispatcher, record->sample.event);
	u64 queue = is_for_source ? QUEUE_OF_SOURCES : record->pid;
	struct sample sample;

	if (!process)
		return;
	if (!is_for_source && !parking_has_room(intake->parking, queue)) {
		intake->unparked_samples++;
		return;
	}

	struct parked *parked = resolver_submit(intake->resolver, process, record, queue, &sample);

	if (parked) {
		parked->sample.weight = weight_of(intake, &record->sample);
		parking_add(intake->parking, queue, parked);
	} else {
		sample.weight = weight_of(intake, &record->sample);
		finish_sample(intake, record, &sample);
	}
}

static void take_mapping(struct intake *intake, const struct record *record)
{
	struct live_process *process = capture_process_of(&intake->capture, record);

	if (!process)
		return;
	// More mappings tend to follow, and their files are best opened while the process lives.
	intake_stay_prompt(intake, record->time);
	observer_trace(intake->observer, TRACE_TASKS, "process %u maps %s", record->pid,
		       record->mmap.path);
	resolver_apply(intake->resolver, record);

	const struct mapping *mapping = space_find(process->space, record->mmap.start);
	if (mapping)
		dispatcher_notice_file(&intake->dispatcher, mapping->file);
}

static void remark(struct intake *intake, u64 time, enum remark_kind kind, u64 value)
{
	if (!value || time < intake->start)
		return;
	if (kind == REMARK_LOST || kind == REMARK_DROPPED || kind == REMARK_THROTTLED)
		unsampled_notice_loss(&intake->unsampled);
	run_file_add_remark(&intake->run_file, time,
			    (struct remark){ .kind = kind, .value = value });
}

static void remark_on_loss(struct intake *intake, u64 time, enum remark_kind kind, u64 count)
{
	if (count && time >= intake->start)
		dispatcher_notice_loss(&intake->dispatcher, time);
	remark(intake, time, kind, count);
}

static void take_record(struct intake *intake, const struct record *record)
{
	switch (record->type) {
	case RECORD_HIT:
		if (record->time < intake->end)
			dispatcher_take_hit(&intake->dispatcher, record);
		return;
	case RECORD_SAMPLE:
		if (record->time >= intake->start && record->time < intake->end)
			take_sample(intake, record);
		return;
	case RECORD_LOST:
		remark_on_loss(intake, record->time, REMARK_LOST, record->lost);
		break;
	case RECORD_LOST_SAMPLES:
		remark(intake, record->time, REMARK_LOST, record->lost);
		return;
	case RECORD_THROTTLE:
		remark(intake, record->time, REMARK_THROTTLED, 1);
		break;
	case RECORD_MMAP:
		take_mapping(intake, record);
		return;
	case RECORD_FORK:
		intake->capture.forks_since_sweep++;
		if (intake->options->target.no_children && record->pid != record->parent.pid)
			return;
		if (capture_process_of(&intake->capture, record) &&
		    record->pid != record->parent.pid)
			dispatcher_notice_child(&intake->dispatcher);
		break;
	case RECORD_EXIT:
		unsampled_notice_exit(&intake->unsampled, record);
		break;
	case RECORD_COMM:
		capture_process_of(&intake->capture, record);
		break;
	default:
		break;
	}
	resolver_apply(intake->resolver, record);
}

/* Each segment lists all runtimes, since it may be read without the others. */
static void save_runtimes(struct intake *intake, u64 time)
{
	const found_runtime_vector *found = resolver_found_runtimes(intake->resolver);
	struct run_file *run_file = &intake->run_file;

	for (; intake->saved_runtimes < found->count; intake->saved_runtimes++) {
		const struct found_runtime *runtime = &found->items[intake->saved_runtimes];

		run_file_add_remark(run_file, time,
				    (struct remark){ .kind = REMARK_RUNTIME,
						     .value = runtime->is_read,
						     .text = profile_string(&run_file->profile,
									    runtime->name) });
	}
}

static int flush(struct intake *intake, u64 time, struct error *error)
{
	struct run_file *run_file = &intake->run_file;

	vector_each(text, &intake->unsaved_notes)
		run_file_add_remark(
			run_file, time,
			(struct remark){ .kind = REMARK_NOTE,
					 .text = profile_string(&run_file->profile, *text) });
	string_list_deinit(&intake->unsaved_notes);
	save_runtimes(intake, MIN(time, intake->end));
	intake->next_flush = time + FLUSH_INTERVAL;
	return run_file_flush(run_file, MIN(time, intake->end), error);
}

/* Given that all records before @time are in, the time before which the sources have all hits. */
static u64 sources_horizon(struct intake *intake, u64 time)
{
	const struct parking_queue *queue = parking_find(intake->parking, QUEUE_OF_SOURCES);

	return queue ? MIN(time, queue->first->record.time) : time;
}

/* Record the estimates that are due, and what a reader must know of the segment's totals. */
static void settle_totals(struct intake *intake, u64 time, enum estimates_deadline deadline)
{
	dispatcher_fill_gaps(&intake->dispatcher, sources_horizon(intake, time), deadline);
	if (!intake->is_marked_estimated && dispatcher_is_estimating(&intake->dispatcher)) {
		remark(intake, MAX(time, intake->start), REMARK_ESTIMATED, 1);
		intake->is_marked_estimated = true;
	}
	if (!intake->is_marked_lower_bound && dispatcher_has_missed_hits(&intake->dispatcher)) {
		remark(intake, MAX(time, intake->start), REMARK_LOWER_BOUND, 1);
		intake->is_marked_lower_bound = true;
	}
	if (!intake->is_marked_thinned && dispatcher_thins_spans(&intake->dispatcher)) {
		remark(intake, MAX(time, intake->start), REMARK_SPANS_THINNED, 1);
		intake->is_marked_thinned = true;
	}
}

static int next_segment(struct intake *intake, u64 time, bool is_in_new_file, struct error *error)
{
	SCOPED(profile) struct profile old;
	int err = (is_in_new_file ? run_file_next_file : run_file_next_segment)(&intake->run_file,
										time, &old, error);
	SCOPED(copier) struct copier copier = { &old, .to = &intake->run_file.profile };

	resolver_carry_over(intake->resolver, &copier);
	dispatcher_carry_over(&intake->dispatcher, &copier);
	intake->is_marked_estimated = intake->is_marked_lower_bound = intake->is_marked_thinned =
		false;
	intake->saved_runtimes = 0;
	save_runtimes(intake, time);
	return err;
}

/* Call after each record, to keep the profile and the writer within their bounds. */
static int make_room(struct intake *intake, struct error *error)
{
	u64 time = intake->record_time;

	if (run_file_needs_new_segment(&intake->run_file)) {
		settle_totals(intake, time, ESTIMATES_SEGMENT_ENDS);
		return next_segment(intake, time, false, error);
	}
	return writer_is_full(intake->run_file.writer) ? flush(intake, time, error) : 0;
}

/* Take at most @limit of the parked samples and hits that are ready. */
static int take_parked(struct intake *intake, size_t limit, struct error *error)
{
	int err = 0;

	for (; !err && limit; limit--) {
		AUTO(parked) struct parked *parked = resolver_release(intake->resolver);

		if (!parked)
			break;
		if (parked->hit.count)
			dispatcher_take_parked(&intake->dispatcher, parked);
		else
			finish_sample(intake, &parked->record, &parked->sample);
		err = make_room(intake, error);
	}
	return err;
}

static int wait_for_parked(struct intake *intake, struct error *error)
{
	resolver_collect_loads(intake->resolver,
			       parking_next(intake->parking) ? 0 : STEP_MILLISECONDS);
	dispatcher_step(&intake->dispatcher);
	return take_parked(intake, RECORDS_PER_STEP, error);
}

/*
 * What cannot wait for the end of a long batch: a window of the probes must close in time, and BPF
 * copies stacks until it has the tables that the loader has read. Parked samples are taken in
 * portions, so that they never hold up new records for long, yet faster than those can add to them.
 */
static int step(struct intake *intake, struct error *error)
{
	dispatcher_step(&intake->dispatcher);
	resolver_collect_loads(intake->resolver, 0);
	return take_parked(intake, 2 * RECORDS_PER_STEP, error);
}

int intake_take(struct intake *intake, struct error *error)
{
	struct sampler *sampler = intake->capture.sampler;
	struct record record;
	size_t count = 0;
	int err = 0;

	remark_on_loss(intake, monotonic_now(), REMARK_DROPPED, sampler_collect(sampler));
	resolver_begin_batch(intake->resolver);
	resolver_collect_loads(intake->resolver, 0);
	while (!err && sampler_next(sampler, &record)) {
		intake->record_time = record.time;
		take_record(intake, &record);
		err = make_room(intake, error);
		// One missing hit can falsify others, so let the readers' backlog grow instead.
		while (!err && !parking_has_room(intake->parking, QUEUE_OF_SOURCES))
			err = wait_for_parked(intake, error);
		if (!err && ++count % RECORDS_PER_STEP == 0)
			err = step(intake, error);
	}
	remark(intake, intake->record_time, REMARK_DROPPED, intake->unparked_samples);
	intake->unparked_samples = 0;
	if (resolver_has_read_target(intake->resolver))
		intake_stay_prompt(intake, intake->record_time);
	sampler_relax(sampler, may_relax(intake) ? intake_tick(intake) : 0);
	return err ?: step(intake, error);
}

u64 intake_deadline(struct intake *intake)
{
	return parking_next(intake->parking) ? 0 : dispatcher_deadline(&intake->dispatcher);
}

/* Count what is due up to @time, before which all records have been taken. */
static void catch_up(struct intake *intake, u64 time, bool is_end)
{
	remark_on_loss(intake, time, REMARK_LOST,
		       dispatcher_catch_up(&intake->dispatcher, time, is_end));
	settle_totals(intake, time, is_end ? ESTIMATES_RUN_ENDS : ESTIMATES_MAY_WAIT);
}

size_t intake_sweep(struct intake *intake, u64 now)
{
	u64 horizon = sampler_horizon(intake->capture.sampler);

	capture_tick(&intake->capture, now);
	// The sources may forget a process that is gone, so they must first have all its hits.
	if (!parking_find(intake->parking, QUEUE_OF_SOURCES))
		catch_up(intake, MIN(horizon, intake->end), false);
	unsampled_settle(&intake->unsampled, MIN(horizon, parking_oldest(intake->parking)));
	unsampled_read(&intake->unsampled, intake->end, false);
	return resolver_sweep(intake->resolver, now, horizon);
}

static bool may_end_file(struct intake *intake, u64 horizon)
{
	u64 patience = intake->options->is_daemon ? DAEMON_FILE_PATIENCE : FILE_PATIENCE;

	if (!run_file_needs_new_file(&intake->run_file, horizon))
		return false;
	intake->file_due_since = intake->file_due_since ?: horizon;
	return parking_is_empty(intake->parking) || horizon >= intake->file_due_since + patience;
}

int intake_save(struct intake *intake, u64 now, struct error *error)
{
	// A file ends at the time up to which all records have been read, so that each sample goes
	// into the file that covers its time.
	u64 horizon = MIN(sampler_horizon(intake->capture.sampler), intake->end);
	int err;

	if (may_end_file(intake, horizon)) {
		intake->file_due_since = 0;
		dispatcher_end_file(&intake->dispatcher, sources_horizon(intake, horizon));
		settle_totals(intake, horizon, ESTIMATES_SEGMENT_ENDS);
		counter_log_end_file(&intake->counter_log, horizon);
		err = flush(intake, horizon, error) ?: next_segment(intake, horizon, true, error);
	} else if (now >= intake->next_flush) {
		counter_log_tick(&intake->counter_log, MIN(now, intake->end));
		err = flush(intake, now, error);
	} else {
		return run_file_check(&intake->run_file, error);
	}
	if (!err)
		run_file_mark_flushed(&intake->run_file,
				      MIN(horizon, parking_oldest(intake->parking)));
	return err;
}

void intake_stop(struct intake *intake)
{
	dispatcher_stop(&intake->dispatcher);
	sampler_stop(intake->capture.sampler);
	if (!intake->capture.has_cpu_events)
		hotplug_check_threads(&intake->capture.hotplug);
}

/* A slow disk can make this last long, so what is ready is saved meanwhile. */
static int take_last_parked(struct intake *intake, struct error *error)
{
	int err = 0;

	while (!err && !parking_is_empty(intake->parking)) {
		u64 now = monotonic_now();

		err = now >= intake->next_flush ? flush(intake, now, error)
						: wait_for_parked(intake, error);
	}
	return err;
}

int intake_finish(struct intake *intake, struct error *error)
{
	unsampled_read(&intake->unsampled, intake->end, true);
	intake->end = MIN(intake->end, monotonic_now());
	intake_stop(intake);

	int err = intake_take(intake, error) ?: take_last_parked(intake, error);

	if (err)
		return err;
	remark_on_loss(intake, intake->end, REMARK_LOST,
		       sampler_unreported_losses(intake->capture.sampler));
	counter_log_finish(&intake->counter_log, intake->end);
	unsampled_settle(&intake->unsampled, intake->end);
	resolver_finish(intake->resolver);
	catch_up(intake, intake->end, true);
	return flush(intake, intake->end, error)
		       ?: run_file_finish(&intake->run_file, intake->end, error);
}
