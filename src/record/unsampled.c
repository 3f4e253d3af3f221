#include "src/record/unsampled.h"

#include <math.h>

#include <linux/perf_event.h>

#include "base/clock.h"

#define WHOLE_TARGET 0
#define READING_COST_RATIO 200 // the pause after a reading is this many times as long as it took

// A thread loses up to a period on each CPU that it has run on. A short-lived one runs on few.
#define MAX_PERIODS_PER_EXIT 4

// A "clue" is a sample in the short kernel path that leads to code where BPF cannot sample. One
// clue explains up to this many missing samples, and counts for this many periods. The account of a
// process is closed ACCOUNT_LINGER_TIME after its last clue.
#define PERIODS_PER_CLUE 50
#define ACCOUNT_LINGER_TIME (5 * SECOND)

_Static_assert(MAX_EVENTS <= 32, "hideable_events has a bit for each event");

static const struct event_spec *spec_of(const struct unsampled *unsampled, u32 event)
{
	return &unsampled->run_file->plan->events.items[event];
}

static bool is_timer(const struct event_spec *spec)
{
	return spec->pace == PACE_NANOSECONDS;
}

static void list_processes(const struct unsampled *unsampled, id_vector *ret)
{
	const struct capture *capture = unsampled->capture;

	tasks_list(capture->tasks, ret);
	// A launched command stays a zombie until the run is over, and has its children's times.
	if (capture->options->target.command &&
	    !id_vector_contains(ret, capture->target->roots.items[0]))
		vector_push(ret, capture->target->roots.items[0]);
}

static struct mode_times sum_times(const id_vector *pids, bool with_children)
{
	struct mode_times sum = { 0 }, times;

	vector_each(pid, pids) {
		if (!cpu_time_by_mode(*pid, with_children, &times))
			continue;
		sum.user += times.user;
		sum.kernel += times.kernel;
	}
	return sum;
}

/*
 * A timer's own count includes stolen time and both CPU modes, so take the scheduler's.
 *
 * A child's time moves to its parent when it is reaped. If that happens during a pass over the
 * processes, it is counted twice or not at all. So take the more cautious of two passes.
 */
static void read_target_time(const struct unsampled *unsampled, const struct account *account,
			     struct count_reading *ret)
{
	const struct event_spec *spec = spec_of(unsampled, account->event);
	bool with_children = !unsampled->capture->options->target.no_children;
	AUTO_VECTOR id_vector pids = { 0 };

	list_processes(unsampled, &pids);

	struct mode_times first = sum_times(&pids, with_children);
	struct mode_times second = sum_times(&pids, with_children);
	bool is_first_lower = first.user + first.kernel < second.user + second.kernel;
	bool wants_lower = account->start.time;
	struct mode_times times = is_first_lower == wants_lower ? first : second;

	ret->count =
		(spec->counts_user ? times.user : 0) + (spec->counts_kernel ? times.kernel : 0);
	ret->other_mode = times.user + times.kernel - ret->count;
}

/* The time of the result is 0 if the count cannot be read. */
static struct count_reading read_count(const struct unsampled *unsampled,
				       const struct account *account, struct machine_times machine)
{
	struct count_reading reading = { .machine = machine };
	u64 before = monotonic_now();
	bool is_read = true;

	if (account->pid != WHOLE_TARGET)
		is_read = cpu_time_of_process(account->pid, &reading.count);
	else if (is_timer(spec_of(unsampled, account->event)))
		read_target_time(unsampled, account, &reading);
	else
		is_read =
			sampler_count(unsampled->capture->sampler, account->event, &reading.count);

	// The sum over processes dips while a child is a zombie. Its return is no new CPU time.
	reading.count = MAX(reading.count, account->start.count);
	reading.other_mode = MAX(reading.other_mode, account->start.other_mode);
	// The samples that are taken while we read count as part of the interval.
	if (is_read)
		reading.time = account->start.time ? monotonic_now() : before;
	return reading;
}

static u64 reading_error_of(const struct unsampled *unsampled, const struct account *account)
{
	AUTO_VECTOR id_vector pids = { 0 };

	if (!is_timer(spec_of(unsampled, account->event)))
		return 0;

	u64 lag = cpu_time_may_lag() ? SECOND : cpu_time_tick();
	if (account->pid != WHOLE_TARGET)
		return lag;

	// Each process's times are rounded down, and those errors add up at random.
	list_processes(unsampled, &pids);
	return lag + (u64)(2 * sqrt((double)pids.count) * (double)cpu_time_resolution());
}

static struct account *open_account(struct unsampled *unsampled, u32 event, u32 pid)
{
	struct account account = { event, pid,
				   .shortfall.period = spec_of(unsampled, event)->period };

	account.opened_at = monotonic_now();
	account.shortfall.reading_error = reading_error_of(unsampled, &account);
	account.start = read_count(unsampled, &account, cpu_time_of_machine());
	return table_row(&unsampled->accounts.base, table_put(&unsampled->accounts.base, &account));
}

/* Whether @spec loses remainders at exits, and has a count that covers just what is recorded. */
static bool can_measure_remainders(const struct capture *capture, const struct event_spec *spec)
{
	const struct target_options *target = &capture->options->target;

	if (capture->has_cpu_events || target->applications.count || spec->period == 1)
		return false;
	if (spec->is_ibs && spec->counts_user != spec->counts_kernel) // IBS counts both modes
		return false;
	// A tracepoint can count more than 1 for a hit. An event's own count includes all children.
	return spec->type != PERF_TYPE_TRACEPOINT && (is_timer(spec) || !target->no_children);
}

/* With events on whole CPUs, the only exact count for a process is its CPU time in both modes. */
static bool can_be_hidden(const struct event_spec *spec)
{
	return is_timer(spec) && spec->counts_user && spec->counts_kernel;
}

void unsampled_start(struct unsampled *unsampled, struct capture *capture,
		     struct run_file *run_file)
{
	const struct record_options *options = capture->options;
	const id_vector *roots = &capture->target->roots;

	unsampled_deinit(unsampled);
	*unsampled = (struct unsampled){ capture, run_file };
	unsampled->accounts.base = MAP_OF(struct account, pid);

	// The kernel's counts know nothing of chosen CPUs. Event sources weigh their own samples.
	if (options->sampling.cpus.count || source_options_traits(&options->sources).first_flag)
		return;
	for (u32 event = 0; event < run_file->plan->events.count; event++) {
		if (capture->bpf && can_be_hidden(spec_of(unsampled, event))) {
			unsampled->hideable_events |= 1U << event;
			vector_each(root, roots)
				open_account(unsampled, event, *root);
		} else if (can_measure_remainders(capture, spec_of(unsampled, event))) {
			open_account(unsampled, event, WHOLE_TARGET);
		}
	}
}

void unsampled_deinit(struct unsampled *unsampled)
{
	table_clear(&unsampled->accounts.base);
}

static bool has_any_prefix(const char *name, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (*name == **prefixes && string_after(name, *prefixes))
			return true;
	return false;
}

/* Whether @stack is on the way into or out of code in which no other BPF program may run. */
static bool is_next_to_hiding(const struct profile *profile, u32 stack)
{
	static const char *const entries[] = { "__sys_bpf",   "trace_call_bpf",
					       "perf_trace_", "perf_syscall_",
					       "kprobe_",     "kretprobe_",
					       NULL };
	// These commands of bpf() can take long, and hide nothing.
	static const char *const harmless[] = { "bpf_prog_load", "bpf_check", "bpf_prog_test_run",
						"bpf_test_run", NULL };

	for (; stack; stack = profile->stacks.rows[stack].caller) {
		u32 location = profile->stacks.rows[stack].location;
		const char *name =
			profile_text(profile, profile_function_at(profile, location)->name);

		if (!image_is_kernel(profile_image_at(profile, location)) ||
		    has_any_prefix(name, harmless))
			return false;
		if (has_any_prefix(name, entries))
			return true;
	}
	return false;
}

/* Like is_next_to_hiding(), but remembers harmless kernel stacks, since comparing names is slow. */
static bool is_clue(struct unsampled *unsampled, const struct sample_record *record, u32 stack)
{
	struct addresses chain = record->kernel_chain;
	u64 hash = hash_bytes(chain.items, chain.count * sizeof(*chain.items)) ^ record->ip;
	u64 *harmless = &unsampled->harmless_chains[hash % ARRAY_SIZE(unsampled->harmless_chains)];

	if (*harmless != hash && is_next_to_hiding(&unsampled->run_file->profile, stack))
		return true;
	*harmless = hash;
	return false;
}

void unsampled_notice_sample(struct unsampled *unsampled, const struct record *record,
			     const struct sample *sample)
{
	u32 event = record->sample.event;
	bool is_hideable = unsampled->hideable_events >> event & 1;
	u32 key[] = { event, is_hideable ? record->pid : WHOLE_TARGET };
	struct account *account =
		unsampled->accounts.count ? table_find(&unsampled->accounts.base, key) : NULL;

	if (is_hideable && record->sample.mode != MODE_USER && pid_is_real(record->pid) &&
	    is_clue(unsampled, &record->sample, sample->stack)) {
		account = account ?: open_account(unsampled, event, record->pid);
		account->clues++;
		account->hidden_at = MAX(account->hidden_at, record->time);
	}
	if (!account || record->time < account->start.time)
		return;
	if (account->end.time && record->time >= account->end.time)
		account->later_samples++;
	else
		account->samples++;
}

void unsampled_notice_exit(struct unsampled *unsampled, const struct record *record)
{
	// With --no-children, the children inherit the events but are not followed.
	if (unsampled->hideable_events || !unsampled->accounts.count ||
	    !tasks_find(unsampled->capture->tasks, record->pid, record->time))
		return;
	table_each(account, &unsampled->accounts)
		account->clues++;
}

void unsampled_notice_loss(struct unsampled *unsampled)
{
	unsampled->last_loss = monotonic_now();
}

/* Some kernels charge stolen time to the task that was running, and none takes samples in it. */
static u64 without_stolen_time(struct unsampled *unsampled, const struct account *account, u64 time)
{
	const struct machine_times *start = &account->start.machine, *end = &account->end.machine;

	if (end->stolen <= start->stolen || end->busy <= start->busy)
		return time;
	if (!unsampled->has_read_kernel_config)
		unsampled->excludes_stolen_time = cpu_time_excludes_stolen();
	unsampled->has_read_kernel_config = true;
	if (unsampled->excludes_stolen_time)
		return time;

	double share = (double)(end->stolen - start->stolen) / (double)(end->busy - start->busy);
	return (u64)((double)time * (1 - MIN(share, 1)));
}

static struct interval interval_of_exits(struct unsampled *unsampled, const struct account *account)
{
	u64 period = account->shortfall.period;
	struct interval interval = {
		.counted = account->end.count - account->start.count,
		.samples = account->samples,
		.explicable = account->clues * MAX_PERIODS_PER_EXIT * period,
	};

	if (!is_timer(spec_of(unsampled, account->event)))
		return interval;

	// The scheduler tells the CPU modes apart by its ticks, and the timer by its interrupts.
	// Both are binomial draws, whose variance is less than the rarer outcome.
	u64 rarer_mode = MIN(interval.counted, account->end.other_mode - account->start.other_mode);
	interval.variance = (double)rarer_mode * (double)(cpu_time_tick() + period);
	interval.counted = without_stolen_time(unsampled, account, interval.counted);
	return interval;
}

static struct interval interval_of_hiding(struct unsampled *unsampled,
					  const struct account *account)
{
	u64 period = account->shortfall.period;

	if (!account->hidden_at ||
	    account->hidden_at + PERIODS_PER_CLUE * period < account->start.time)
		return (struct interval){ 0 };

	u64 time =
		without_stolen_time(unsampled, account, account->end.count - account->start.count);

	// A timer on a whole CPU meets a process that runs in short bursts like a Poisson process.
	return (struct interval){ time, account->samples,
				  .explicable = account->clues * PERIODS_PER_CLUE * period,
				  .variance = (double)time * (double)period };
}

/* Missing samples have no known thread, so they get TID 0, in their process if that is known. */
static u32 thread_row_of(const struct unsampled *unsampled, const struct account *account)
{
	struct profile *profile = &unsampled->run_file->profile;
	struct tasks *tasks = unsampled->capture->tasks;
	const id_vector *roots = &unsampled->capture->target->roots;
	const struct live_process *process =
		account->pid ? tasks_find(tasks, account->pid, account->end.time) : NULL;
	const char *name =
		process ? tasks_thread(tasks, process, process->pid)->comm : UNSAMPLED_NAME;
	struct live_process unknown = { .pid = account->pid };

	if (!unknown.pid && roots->count)
		unknown.pid = roots->items[0];
	process = process ?: &unknown;

	u32 row = profile_add(profile, processes, process->pid, process->exec_count,
			      process->start_time, profile_string(profile, process->executable),
			      process->is_kernel);
	return profile_add(profile, threads, row, .comm = profile_string(profile, name),
			   .title = profile_string(profile, process->details.title),
			   .cgroup = profile_string(profile, process->details.cgroup),
			   .names = tasks_container_names(tasks, process, profile));
}

static void record_missing(struct unsampled *unsampled, const struct account *account, u64 count)
{
	struct run_file *run_file = unsampled->run_file;
	struct profile *profile = &run_file->profile;
	u32 stack = profile_add_marker(profile, ID_NONE, UNSAMPLED_NAME);
	struct sample sample = {
		.thread = thread_row_of(unsampled, account),
		.stack = stack,
		.end = STACK_NOT_ASKED,
		.repeats = count - 1,
		.unsampled = account->pid ? UNSAMPLED_HIDDEN : UNSAMPLED_AT_EXIT,
	};

	run_file_add_sample(run_file, account->end.time, account->event, &sample);
}

static void close_interval(struct unsampled *unsampled, struct account *account)
{
	struct interval interval = account->pid ? interval_of_hiding(unsampled, account)
						: interval_of_exits(unsampled, account);
	// Skip an interval with lost samples, which are reported as such. Also skip one in which a
	// process joined the target, since its earlier CPU time would count as missing.
	bool is_valid =
		account->start.time >= MAX(unsampled->last_loss, unsampled->capture->last_start);
	u64 missing = is_valid ? shortfall_add(&account->shortfall, &interval) : 0;

	if (missing)
		record_missing(unsampled, account, missing);
	account->start = account->end;
	account->end.time = 0;
	account->samples = account->later_samples;
	account->later_samples = account->clues = 0;
}

void unsampled_settle(struct unsampled *unsampled, u64 horizon)
{
	table_each(account, &unsampled->accounts)
		if (account->end.time && account->end.time <= horizon)
			close_interval(unsampled, account);
}

static bool needs_reading(const struct account *account, bool is_last)
{
	// The last reading replaces an earlier one, whose interval it takes in.
	if (is_last)
		return true;
	return !account->end.time && (account->pid != WHOLE_TARGET || account->clues);
}

static bool is_obsolete(const struct account *account, u64 now)
{
	return account->pid != WHOLE_TARGET && !account->end.time &&
	       now > MAX(account->hidden_at, account->opened_at) + ACCOUNT_LINGER_TIME;
}

void unsampled_read(struct unsampled *unsampled, u64 end, bool is_last)
{
	u64 now = monotonic_now(), cost = clock_now(CLOCK_THREAD_CPUTIME_ID);
	struct machine_times machine = { 0 };

	if (!unsampled->accounts.count || (now < unsampled->next_reading && !is_last))
		return;
	for (u32 i = unsampled->accounts.count; i--;) {
		struct account *account = &unsampled->accounts.rows[i];

		if (is_obsolete(account, now)) {
			table_remove(&unsampled->accounts.base, account);
			continue;
		}
		if (!needs_reading(account, is_last))
			continue;
		if (!machine.busy)
			machine = cpu_time_of_machine();

		struct count_reading reading = read_count(unsampled, account, machine);
		if (!reading.time || reading.time > end)
			continue;
		account->end = reading;
		account->samples += account->later_samples;
		account->later_samples = 0;
	}
	cost = clock_now(CLOCK_THREAD_CPUTIME_ID) - cost;
	unsampled->next_reading = now + cost * READING_COST_RATIO;
}
