#include "src/probe/probe_set.h"

#include "base/clock.h"
#include "events/tracefs.h"

int probe_set_init(struct probe_set *probe_set, struct probe_needs needs, double max_overhead,
		   const struct notes *notes, struct error *error)
{
	*probe_set = (struct probe_set){ needs, max_overhead, notes, .tracefs = -1,
					 .windows.next = UINT64_MAX };
	if (needs.has_uprobes || needs.has_tracepoints) {
		probe_set->tracefs = tracefs_open(error);
		if (probe_set->tracefs < 0)
			return probe_set->tracefs;
	}
	return arming_init(&probe_set->arming, needs.has_uprobes ? probe_set->tracefs : -1, error);
}

void probe_set_deinit(struct probe_set *probe_set)
{
	progress_deinit(&probe_set->progress);
	arming_deinit(&probe_set->arming);
	estimates_deinit(&probe_set->estimates);
	target_files_deinit(&probe_set->target_files);
	vector_deinit(&probe_set->pids);
	close_fd(&probe_set->tracefs);
}

void probe_set_prepare(struct probe_set *probe_set, struct bpf_walker *bpf,
		       const char *const *command, const id_vector *pids)
{
	probe_set->arming.bpf = bpf;
	if (!probe_set->needs.has_uprobes)
		return;
	if (command)
		return target_files_add_command(&probe_set->target_files, command);
	vector_each(pid, pids)
		target_files_add_process(&probe_set->target_files, *pid);
}

struct site_finder probe_set_finder(struct probe_set *probe_set)
{
	return (struct site_finder){ &probe_set->target_files, probe_set->tracefs,
				     .notes = probe_set->notes };
}

int probe_set_add(struct probe_set *probe_set, const site_vector *sites, struct error *error)
{
	if (probe_set->max_overhead)
		trap_costs_classify(&probe_set->progress.costs, probe_set->arming.bpf, sites);
	return arming_add(&probe_set->arming, sites, error);
}

static void set_window(struct probe_set *probe_set, bool is_open)
{
	u64 window = (u64)probe_set->delay << WINDOW_DELAY_SHIFT | probe_set->window_count;

	arena_store(bpf_walker_arena(probe_set->arming.bpf), ARENA_WINDOW, is_open ? window : 0);
}

static int arm(struct probe_set *probe_set, struct error *error)
{
	return probe_set->arming.uprobes.group
		       ? arming_arm(&probe_set->arming,
				    probe_set->is_everywhere ? NULL : &probe_set->pids, error)
		       : 0;
}

static void set_pids(struct probe_set *probe_set, const id_vector *pids)
{
	probe_set->pids.count = 0;
	vector_each(pid, pids)
		vector_push(&probe_set->pids, *pid);
}

static void calibrate(struct probe_set *probe_set)
{
	struct arming *arming = &probe_set->arming;

	trap_costs_init(&probe_set->progress.costs, &arming->uprobes, arming->bpf,
			probe_set->needs.uprobe_program, probe_set->needs.has_return_probes);
	trap_costs_measure(&probe_set->progress.costs);
}

int probe_set_start(struct probe_set *probe_set, const id_vector *pids, struct error *error)
{
	if (probe_set->max_overhead && probe_set->arming.uprobes.group)
		calibrate(probe_set);
	probe_set->is_everywhere = !pids;
	if (pids)
		set_pids(probe_set, pids);

	int err = arm(probe_set, error);
	probe_set->is_running = true;
	probe_set->window_count++;
	set_window(probe_set, true);
	windows_start(&probe_set->windows,
		      probe_set->arming.groups.count ? probe_set->max_overhead / 100 : 0,
		      monotonic_now());
	return err;
}

static void note_failure(struct probe_set *probe_set, const struct error *error)
{
	if (!probe_set->has_failed)
		note(probe_set->notes, "some hits are missed: %s", error->text);
	probe_set->has_failed = probe_set->has_missed_hits = true;
}

static void arm_or_note(struct probe_set *probe_set)
{
	struct error error;

	if (arm(probe_set, &error))
		note_failure(probe_set, &error);
}

static void check_semaphores(struct probe_set *probe_set)
{
	if (probe_set->has_late_semaphore || !semaphores_have_missed(&probe_set->arming.semaphores))
		return;
	note(probe_set->notes,
	     "a probe's semaphore could not be raised before its code ran, so hits may be missed; "
	     "link the file with -z separate-loadable-segments, or with GNU ld");
	probe_set->has_late_semaphore = probe_set->has_missed_hits = true;
}

void probe_set_follow(struct probe_set *probe_set, const id_vector *pids)
{
	check_semaphores(probe_set);
	set_pids(probe_set, pids);
	if (probe_set->windows.is_open)
		arm_or_note(probe_set);
}

struct probe_file *probe_set_open_late_file(struct probe_set *probe_set,
					    const struct mapped_file *file)
{
	if (!probe_set->needs.has_uprobes || !file || !file->binary || file->kind != IMAGE_FILE)
		return NULL;
	return target_files_add_copy(&probe_set->target_files, file->path, file->binary);
}

void probe_set_add_late(struct probe_set *probe_set, const site_vector *sites)
{
	struct error error;

	probe_set->has_missed_hits = true;
	if (probe_set_add(probe_set, sites, &error))
		note_failure(probe_set, &error);
	if (probe_set->windows.is_open)
		arm_or_note(probe_set);
}

static void await_spans(struct probe_set *probe_set, bool awaits)
{
	probe_set->closed_at = awaits ? monotonic_now() : 0;
	arena_store(bpf_walker_arena(probe_set->arming.bpf), ARENA_SPANS_MAY_END, awaits);
}

void probe_set_end_spans(struct probe_set *probe_set)
{
	await_spans(probe_set, false);
	arming_disarm(&probe_set->arming);
}

/*
 * Slow spans would be the likeliest to be cut off by the end of a window, which would hide the
 * tail. So no further span begins, but the probes stay until those that have begun have ended.
 */
static void stop_counting(struct probe_set *probe_set)
{
	await_spans(probe_set, probe_set->needs.has_spans && probe_set->is_running);
	set_window(probe_set, false);
}

static void disarm_unless_awaited(struct probe_set *probe_set)
{
	if (!probe_set->closed_at)
		arming_disarm(&probe_set->arming);
}

static void open_window(struct probe_set *probe_set)
{
	arm_or_note(probe_set);

	u64 now = monotonic_now();

	progress_turn(&probe_set->progress, true, now);
	probe_set->window_count++;
	set_window(probe_set, true);
	await_spans(probe_set, false);
	windows_open(&probe_set->windows, now);
}

/*
 * The probes have reached the limit of their cost. Until now every hit was counted; from now on the
 * hits between windows are estimated.
 */
static void begin_first_gap(struct probe_set *probe_set)
{
	stop_counting(probe_set);
	progress_start(&probe_set->progress, probe_set->arming.bpf, monotonic_now());
	estimates_start(&probe_set->estimates, monotonic_now());
	disarm_unless_awaited(probe_set);
	trap_costs_measure(&probe_set->progress.costs);
	note(probe_set->notes,
	     "the probes would cost over %g%% of a CPU, so they are armed in short windows, and "
	     "%s; --max-overhead 100 counts every hit",
	     probe_set->max_overhead,
	     probe_set->needs.has_spans ? "only the spans that begin in those are kept"
					: "totals are estimates");
	probe_set->has_gaps = true;
}

static void close_window(struct probe_set *probe_set)
{
	stop_counting(probe_set);
	if (probe_set->has_gaps)
		progress_turn(&probe_set->progress, false, monotonic_now());
	disarm_unless_awaited(probe_set);
}

static void pass_on_progress(struct probe_set *probe_set)
{
	progress_vector threads = { 0 };

	trap_costs_measure(&probe_set->progress.costs);
	progress_read(&probe_set->progress, true, &threads);
	// A window that runs on into the next has no gap to estimate, and so needs no delay.
	probe_set->delay = probe_set->windows.is_open ? 0 : windows_delay(&threads);
	set_window(probe_set, probe_set->windows.is_open);
	// With its map full, BPF has had to leave some threads untimed.
	probe_set->has_missed_hits |= threads.count >= BPF_MAX_TIMED_THREADS;
	estimates_end_window(&probe_set->estimates, monotonic_now(), &threads);
}

static bool is_window_complete(struct probe_set *probe_set)
{
	AUTO_VECTOR progress_vector threads = { 0 };

	progress_read(&probe_set->progress, false, &threads);
	return windows_is_complete(&probe_set->windows, &threads);
}

void probe_set_step(struct probe_set *probe_set, u64 now)
{
	struct windows *windows = &probe_set->windows;

	if (now < windows->next)
		return;

	bool has_credit = windows_charge(windows, now, bpf_walker_cost(probe_set->arming.bpf));

	if (!windows->is_open) {
		open_window(probe_set);
	} else if (!probe_set->has_gaps && !has_credit) {
		windows_end(windows);
		begin_first_gap(probe_set);
	} else if (probe_set->has_gaps && is_window_complete(probe_set)) {
		windows_set_thrift(windows, probe_set->estimates.are_precise);
		windows_end(windows);
		if (!windows->is_open)
			close_window(probe_set);
		pass_on_progress(probe_set);
	}
}

void probe_set_stop(struct probe_set *probe_set)
{
	bool was_running = probe_set->is_running;

	check_semaphores(probe_set);
	probe_set->is_running = false;
	probe_set->windows.next = UINT64_MAX;
	probe_set->windows.is_open = false;
	close_window(probe_set);
	if (probe_set->has_gaps && was_running)
		pass_on_progress(probe_set);
}
