#include "src/record/capture.h"

#include "base/clock.h"
#include "base/file.h"
#include "events/perf.h"
#include "profile/statistics.h"
#include "src/record/expected_runtimes.h"
#include "src/record/go_target.h"
#include "src/unwind/arch.h"

#define MIN_SEARCH_INTERVAL (50 * MILLISECOND)
#define SEARCH_COST_RATIO 100
#define MAX_ADMISSION_ROUNDS 8

// How often dead processes are removed from BPF's maps. The shortest applies after many forks.
#define SHORTEST_SWEEP_INTERVAL SECOND
#define LONGEST_SWEEP_INTERVAL (10 * SECOND)
#define FORKS_PER_SWEEP 512

#define TARGET_ARENA_SIZE (16 * MIB)
#define OPEN_ENDED_ARENA_SIZE (32 * MIB)
#define UNUSED_ARENA_SIZE (64 * KIB)

static int check_bpf_can_serve(const struct capture *capture, const struct plan *plan,
			       struct error *error)
{
	if (bpf_walker_obstacle())
		return fail(error, -ENOTSUP, "%s", bpf_walker_obstacle());
	if (!perf_allows_bpf())
		return fail(error, -EPERM, "takes root (or CAP_BPF and CAP_PERFMON)");
	if (capture->options->target.cgroup && !capture->target->cgroup.is_version_2)
		return fail(error, -ENOTSUP, "cannot follow a cgroup of version 1");
	vector_each(spec, &plan->events)
		if (spec->type == PERF_TYPE_TRACEPOINT)
			return fail(error, -ENOTSUP, "cannot serve the tracepoint %s", spec->name);
	return 0;
}

static size_t arena_size_for(const struct capture *capture)
{
	size_t usual =
		target_is_open_ended(capture->target) ? OPEN_ENDED_ARENA_SIZE : TARGET_ARENA_SIZE;

	if (capture->options->stacks.table_memory)
		return capture->options->stacks.table_memory;
	return capture->options->is_daemon ? usual / 2 : usual;
}

static enum bpf_scope scope_of(const struct target_options *target)
{
	if (target->system_wide)
		return SCOPE_EVERYTHING;
	return target->cgroup ? SCOPE_CGROUP : SCOPE_MEMBERS;
}

/* A bit for each event whose samples have a precise address, by its index. */
static u64 precise_events(const struct plan *plan)
{
	u64 bits = 0;

	for (size_t i = 0; i < plan->events.count; i++)
		bits |= (u64)event_spec_is_precise(&plan->events.items[i]) << i;
	return bits;
}

static int load_bpf(struct capture *capture, const struct plan *plan, struct error *error)
{
	const struct record_options *options = capture->options;
	bool wants_walker = options->stacks.max_depth && (options->stacks.walker == WALKER_NONE ||
							  options->stacks.walker == WALKER_BPF);
	bool is_open_ended = target_is_open_ended(capture->target);
	SCOPED(bpf_walker_config)
	struct bpf_walker_config config = {
		.scope = scope_of(&options->target),
		.cgroup_fd = capture->target->cgroup.fd,
		.follows_children = !options->target.no_children,
		.process_name = options->target.process_name,
		.max_depth = wants_walker ? options->stacks.max_depth : 0,
		.event_count = plan->events.count,
		.precise_events = precise_events(plan),
		.keeps_copies = options->stacks.keeps_copies,
		.wants_hit_stacks = options->stacks.max_depth != 0,
		.arena_size = wants_walker ? arena_size_for(capture) : UNUSED_ARENA_SIZE,
	};

	source_options_configure_bpf(&options->sources, &config);
	if (options->target.system_wide && !wants_walker && !config.has_hits)
		return 0;

	int err = check_bpf_can_serve(capture, plan, error);

	if (!err && wants_walker)
		config.runtimes = target_expected_runtimes(capture->target);
	err = err ?: bpf_walker_create(&config, &capture->bpf, error);
	capture->walks_in_bpf = !err && wants_walker;
	if (err && config.has_hits)
		return fail(error, err,
			    "--%s runs in the BPF walker, which %s; sampling works without it",
			    source_options_traits(&options->sources).first_flag, error->text);
	if (err && options->stacks.walker == WALKER_BPF)
		return fail(error, err, "the BPF walker %s; use --unwind auto to do without it",
			    error->text);
	if (err)
		note(capture->notes, "%s%s, as the BPF walker %s",
		     is_open_ended ? "sampling without BPF" : "opening events on each thread",
		     wants_walker ? " and copying stacks" : "", error->text);
	return 0;
}

static int watch_event(void *bpf, u32 event, int fd)
{
	return bpf_walker_attach_to_samples(bpf, fd, event);
}

static void set_pace(void *bpf, u32 event, const struct pace *pace)
{
	bpf_walker_set_pace(bpf, event, pace);
}

static int take_output(void *bpf, u32 cpu, int fd, enum output_kind kind)
{
	return bpf_walker_send_through(bpf, cpu, fd, kind);
}

static bool needs_user_chain(const struct capture *capture, const struct plan *plan)
{
	if (plan->walker == WALKER_NONE || capture->walks_in_bpf)
		return false;
	// In a precise sample, only the chain has the address that belongs with the registers.
	return plan->walker == WALKER_FP || precise_events(plan) ||
	       target_may_run_go(capture->target);
}

/*
 * Whether a @sample with PID 0 is of the idle task. Without the kernel's symbols, a kernel thread
 * cannot be told from it.
 */
static bool is_idle(void *kernel, const struct sample_record *sample)
{
	bool has_names = false;
	struct kernel_place place;

	if (sample->mode != MODE_KERNEL || sample->registers)
		return false;
	for (size_t i = sample->kernel_chain.count; i--;) {
		kernel_find(kernel, sample->kernel_chain.items[i] - 1, &place);
		if (place.function && kernel_is_idle_loop(place.function))
			return true;
		has_names |= place.function != NULL;
	}
	return !has_names;
}

int capture_init(struct capture *capture, const struct plan *plan, struct target *target,
		 struct tasks *tasks, struct kernel *kernel, const struct notes *notes,
		 struct error *error)
{
	file_allow_many_open();
	*capture = (struct capture){ target->options, notes, target, .tasks = tasks };

	bool has_sources = source_options_traits(&capture->options->sources).first_flag;
	bool sees_outside = target_is_open_ended(target) && procfs_own_pid_namespace();
	int err = load_bpf(capture, plan, error);
	struct sampler_config config = {
		.events = &plan->events,
		.cpus = &capture->options->sampling.cpus,
		.cpu_hz = plan->cpu_hz,
		.max_rate = plan->max_rate,
		.is_system_wide = capture->options->target.system_wide,
		.wants_kernel_chain =
			(plan->walker != WALKER_NONE || sees_outside) && plan->has_kernel,
		.wants_user_chain = needs_user_chain(capture, plan),
		.registers = plan->walker != WALKER_NONE ? arch_sampled_registers : 0,
		.stack_size = plan->stack_size,
		.attach_program = capture->bpf ? watch_event : NULL,
		.set_pace = set_pace,
		.take_output = take_output,
		.is_patient = capture->options->is_daemon && !has_sources,
		.has_walker = capture->walks_in_bpf,
		.has_hits = has_sources,
		.context = capture->bpf,
		.is_idle = sees_outside ? is_idle : NULL,
		.idle_context = kernel,
	};

	// The daemon prints no summary, which is where other runs say this.
	if (sees_outside && capture->options->is_daemon)
		note(notes, "all tasks outside this PID namespace show as %s; %s", OUTSIDE_NAME,
		     OUTSIDE_FIX);
	err = err ?: sampler_create(&config, notes, &capture->sampler, error);
	capture->hotplug = (struct hotplug){ capture->sampler, &capture->options->sampling.cpus,
					     .notes = notes, .is_patient = config.is_patient };
	return err;
}

void capture_deinit(struct capture *capture)
{
	sampler_destroy(capture->sampler);
	bpf_walker_destroy(capture->bpf);
}

static int open_on_cpus(struct capture *capture, enum sampler_start start, struct error *error)
{
	int cgroup_fd =
		capture->options->target.cgroup && !capture->bpf ? capture->target->cgroup.fd : -1;

	if (capture->has_cpu_events)
		return 0;
	capture->has_cpu_events = true;

	int err = sampler_attach_cpus(capture->sampler, cgroup_fd, start, error);

	// The kernel gives this error for a cgroup that has no state of its own for perf events.
	if (err == -ENOENT && cgroup_fd >= 0)
		return fail(error, err,
			    "the kernel cannot count these events for the cgroup %s; enable any "
			    "controller in its parent's cgroup.subtree_control, or use --pid",
			    capture->options->target.cgroup);
	return err;
}

static int admit(struct capture *capture, u32 pid, bool awaits_exec, struct error *error)
{
	int err = bpf_walker_admit(capture->bpf, pid, awaits_exec);

	if (err)
		return fail(error, err,
			    "cannot follow more than %d processes at once; use --cgroup or "
			    "--system-wide",
			    BPF_MAX_PROCESSES);
	return 0;
}

int capture_attach_launched(struct capture *capture, u32 pid, struct error *error)
{
	bool waits = capture->options->delay;

	vector_push(&capture->target->roots, pid);
	if (!waits)
		tasks_adopt_before_exec(capture->tasks, pid);
	if (!capture->bpf)
		return sampler_attach_thread(capture->sampler, pid,
					     waits ? START_WHEN_ENABLED : START_AT_EXEC, error);
	return admit(capture, pid, true, error)
		       ?: open_on_cpus(capture, waits ? START_WHEN_ENABLED : START_AT_ONCE, error);
}

/*
 * Make the target's processes members, and list them in @pids. Repeats until a listing shows none
 * that are new, since a process may fork just before it becomes a member.
 */
static int admit_processes(struct capture *capture, id_vector *pids, struct error *error)
{
	bool has_new = true;
	int err = 0;

	for (int round = 0; !err && has_new && round < MAX_ADMISSION_ROUNDS; round++) {
		has_new = false;
		target_list_processes(capture->target, pids);
		vector_each(pid, pids) {
			if (err || bpf_walker_has_member(capture->bpf, *pid))
				continue;
			has_new = true;
			err = admit(capture, *pid, false, error);
		}
	}
	return err;
}

static int open_events(struct capture *capture, struct error *error)
{
	if (capture->options->target.command) {
		sampler_enable(capture->sampler);
		return 0;
	}
	if (capture->bpf || target_is_open_ended(capture->target))
		return open_on_cpus(capture, START_AT_ONCE, error);
	return attach_threads(capture->sampler, capture->target, capture->tasks, capture->notes,
			      error);
}

int capture_start(struct capture *capture, struct error *error)
{
	AUTO_VECTOR id_vector pids = { 0 };
	bool lists_threads = source_options_traits(&capture->options->sources).lists_threads;
	bool needs_members = capture->bpf && !capture->options->target.command &&
			     !target_is_open_ended(capture->target);
	int err = open_events(capture, error);

	// Read /proc only after the events are open, so that each mapping is in /proc or in a
	// record.
	if (!err && needs_members)
		err = admit_processes(capture, &pids, error);
	else if (!err)
		target_list_processes(capture->target, &pids);
	if (err)
		return err;
	vector_each(pid, &pids) {
		if (!tasks_find(capture->tasks, *pid, 0))
			tasks_adopt(capture->tasks, *pid);
		// BPF can test the cgroup only of the running task. An iterator over waiting
		// threads needs their processes to be members.
		if (capture->options->target.cgroup && lists_threads)
			bpf_walker_admit(capture->bpf, *pid, false);
	}
	capture->last_start = monotonic_now();
	return 0;
}

static void search_for_matches(struct capture *capture, u64 now)
{
	bool has_new = target_find_matches(capture->target, capture->notes);
	u64 cost = monotonic_now() - now;
	struct error error;

	capture->next_search =
		now + MIN(MAX(cost * SEARCH_COST_RATIO, MIN_SEARCH_INTERVAL), SECOND);
	if (has_new && capture_start(capture, &error))
		note(capture->notes, "%s", error.text);
}

static void sweep_members(struct capture *capture)
{
	if (!bpf_walker_sweep(capture->bpf) || capture->has_noted_refusals ||
	    target_is_open_ended(capture->target))
		return;
	capture->has_noted_refusals = true;
	note(capture->notes,
	     "some new processes are not sampled, as there were over %d at once; use --cgroup",
	     BPF_MAX_PROCESSES);
}

static u64 sweep_interval(const struct capture *capture)
{
	return capture->forks_since_sweep < FORKS_PER_SWEEP ? LONGEST_SWEEP_INTERVAL
							    : SHORTEST_SWEEP_INTERVAL;
}

void capture_tick(struct capture *capture, u64 now)
{
	if (capture->options->target.process_name && now >= capture->next_search)
		search_for_matches(capture, now);
	if (hotplug_tick(&capture->hotplug, capture->has_cpu_events, now))
		tasks_doubt_all(capture->tasks);
	sampler_vary_timers(capture->sampler, now);
	if (capture->bpf && now >= capture->last_sweep + sweep_interval(capture)) {
		capture->last_sweep = now;
		capture->forks_since_sweep = 0;
		sweep_members(capture);
	}
	if (!capture->has_cpu_events)
		switch_watch_tick(&capture->switches, capture->target, now, capture->notes);
}

/*
 * Events on whole CPUs report the execs and mappings of all processes. Follow a new process from
 * its exec on if BPF has made it a member.
 */
static struct live_process *take_in_if_member(struct capture *capture, const struct record *record)
{
	if (record->type != RECORD_COMM || !record->comm.is_exec ||
	    !bpf_walker_has_member(capture->bpf, record->pid))
		return NULL;
	if (target_matches_name(capture->target, record->pid, record->comm.name) &&
	    !id_vector_contains(&capture->target->roots, record->pid))
		target_add_match(capture->target, record->pid, capture->notes);
	return tasks_adopt_before_exec(capture->tasks, record->pid);
}

struct live_process *capture_process_of(struct capture *capture, const struct record *record)
{
	const struct target *target = capture->target;
	u32 pid = record_owner(record);
	struct live_process *process = tasks_find(capture->tasks, pid, record->time);

	if (!process && capture->bpf && !capture->options->target.system_wide &&
	    record->type != RECORD_SAMPLE)
		return take_in_if_member(capture, record);
	if (target_is_open_ended(target))
		return process ?: tasks_adopt(capture->tasks, pid);

	// The kernel reports PID_RELEASED for a process in the last microseconds of its exit.
	if (pid == PID_RELEASED ||
	    (capture->options->target.no_children && !id_vector_contains(&target->roots, pid)))
		return NULL;
	return process ?: tasks_adopt(capture->tasks, pid);
}
