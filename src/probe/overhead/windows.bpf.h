/*
 * The kernel's half of windows.h and thread_progress.h, compiled as a part of walker.bpf.c. It
 * decides whether a probe's hit counts, and measures how much work each thread does inside and
 * between windows, and what the traps cost the thread.
 */
#pragma once

#include "src/bpf/hit_writer.bpf.h"

// The nanoseconds that a hit in the kernel is charged, beside the time of its BPF program. This is
// an allowance and not a measurement: such a hit does not switch from user space, so it is cheap.
#define KERNEL_PROBE_COST 200

// The most nanoseconds that one run of a BPF program is charged. A longer run was preempted.
#define MAX_PROGRAM_COST 200000

#define YARDSTICK_ROUNDS 8
#define YARDSTICK_INTERVAL 16	 // traps
#define MAX_YARDSTICK_TIME 10000 // nanoseconds; a slower yardstick was interrupted
#define MAX_DELAY_ROUNDS 256

#ifdef __TARGET_ARCH_x86
#define SAVED_SYSTEM_CALL(saved) (saved)->orig_ax
#define CALL_NANOSLEEP 35
#define CALL_CLOCK_NANOSLEEP 230
#else
#define SAVED_SYSTEM_CALL(saved) (saved)->x[8]
#define CALL_NANOSLEEP 101
#define CALL_CLOCK_NANOSLEEP 115
#endif

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct task_io_accounting {
	__u64 rchar, wchar, syscr, syscw;
};

/* Only kernels with CONFIG_TASK_XACCT have the fields of task_io_accounting above. */
struct task_struct___optional {
	struct task_io_accounting ioac;
};

#pragma clang attribute pop

// clang-format off
struct { MAP(BPF_MAP_TYPE_PERCPU_ARRAY, 1, struct bpf_cost); } costs SEC(".maps");
/* Keyed by thread ID in the initial PID namespace. User space deletes threads that have ended. */
struct { MAP(BPF_MAP_TYPE_HASH, BPF_MAX_TIMED_THREADS, struct bpf_progress); }
	progress SEC(".maps");
/* The probed instructions that the kernel has to single-step, keyed by site_key(). */
struct { MAP(BPF_MAP_TYPE_HASH, BPF_MAX_STEPPED, __u8); } stepped SEC(".maps");
// clang-format on

static const struct bpf_progress no_progress;

/*
 * The window clock (see window_clock_at()). It is 0, and no thread is timed, until the first gap.
 */
static __always_inline __u64 window_clock(void)
{
	return settings.measures_cost ? arena_word(ARENA_WINDOW_CLOCK) : 0;
}

static __always_inline __u64 bytes_moved(struct task_struct___optional *task)
{
	if (!bpf_core_field_exists(task->ioac.rchar))
		return 0;
	return BPF_CORE_READ(task, ioac.rchar) + BPF_CORE_READ(task, ioac.wchar);
}

static __always_inline __u64 io_calls(struct task_struct___optional *task)
{
	if (!bpf_core_field_exists(task->ioac.syscr))
		return 0;
	return BPF_CORE_READ(task, ioac.syscr) + BPF_CORE_READ(task, ioac.syscw);
}

static __always_inline void start_timer(struct bpf_progress *thread, __u64 clock, __u64 now)
{
	thread->since = now;
	thread->open_time_since = window_clock_at(clock, now);
}

static __always_inline struct bpf_progress *start_timing(struct task_struct *task, __u64 now)
{
	__u32 key = BPF_CORE_READ(task, pid);
	struct bpf_progress *thread;

	bpf_map_update_elem(&progress, &key, &no_progress, BPF_ANY);
	if (!(thread = element(&progress, key)))
		return 0;
	thread->tid = tid_of(task);
	thread->first_seen = now;
	thread->bytes_before = bytes_moved((void *)task);
	thread->io_calls_before = io_calls((void *)task);
	return thread;
}

static __always_inline struct bpf_activity *activity_now(struct bpf_progress *thread, __u64 clock)
{
	return window_clock_runs(clock) ? &thread->in_windows : &thread->in_gaps;
}

static __always_inline void count_sleep_edge(struct bpf_progress *thread, __u64 clock)
{
	struct bpf_activity *activity = activity_now(thread, clock);

	activity->sleep_edges += thread->sleep_kind != NOT_ASLEEP;
	activity->timer_sleep_edges += thread->sleep_kind == ASLEEP_ON_TIMER;
}

static __always_inline void count_switch_in(struct bpf_progress *thread, __u64 clock, __u64 now)
{
	count_sleep_edge(thread, clock);
	thread->sleep_kind = NOT_ASLEEP;
	start_timer(thread, clock, now);
}

/*
 * The kernel leaves out the tracepoint of a switch now and then. A busy thread would lose up to a
 * whole gap by that, so the scheduler's own count tells for how long the current task has run.
 */
__noinline int mend_missing_switch_in(__u64 clock, __u64 now)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct bpf_progress *thread = element(&progress, task->pid);

	if (!thread || !thread->runtime_at_stop)
		return 0;

	__u64 open_time_at_stop = thread->open_time_since;

	count_switch_in(thread, clock, now - (task->se.sum_exec_runtime - thread->runtime_at_stop));
	// The clock can be read backwards only as far as the opening of the current window.
	if ((__s64)(thread->open_time_since - open_time_at_stop) < 0)
		thread->open_time_since = open_time_at_stop;
	return 0;
}

/* Count the CPU time of a running thread up to @now. */
static __always_inline void advance(struct bpf_progress *thread, __u64 clock, __u64 now)
{
	if (thread->since && thread->is_in_program && now > thread->since)
		activity_now(thread, clock)->program_time += now - thread->since;
	progress_add_cpu_time(thread, clock, now);
	start_timer(thread, clock, now);
}

static __always_inline void count_io(struct bpf_progress *thread, struct bpf_activity *activity,
				     struct task_struct___optional *task)
{
	__u64 calls = io_calls(task);

	if (calls == thread->io_calls_before)
		return;

	__u64 bytes = bytes_moved(task);
	activity->io_calls += calls - thread->io_calls_before;
	activity->io_bytes += bytes - thread->bytes_before;
	thread->io_calls_before = calls;
	thread->bytes_before = bytes;
}

/* Charge one trap to the limit on overhead, and count it for @thread unless that is NULL. */
static __always_inline void add_trap(struct bpf_cost *cost, struct bpf_progress *thread,
				     enum trap_kind kind)
{
	cost->spent += arena_word(ARENA_BREAKPOINT_COST + kind);
	if (thread)
		activity_now(thread, window_clock())->traps[kind]++;
}

/*
 * Account for the traps of the uprobe that the current thread has hit. This and the next functions
 * are not inlined, so that their variables do not take up the BPF stack space that the stack walker
 * needs.
 */
__noinline int count_trap(__u32 key_without_address, int is_return)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct saved_registers *saved = (void *)bpf_task_pt_regs(task);
	struct bpf_progress *thread = element(&progress, task->pid);
	struct bpf_cost *cost = element(&costs, 0);
	__u64 pc = 0;

	bpf_probe_read_kernel(&pc, sizeof(pc), &SAVED_PC(saved));

	__u32 key = key_without_address | (pc & SITE_KEY_ADDRESS);

	// Several probes on one instruction share its trap.
	if (!cost || (pc == cost->trap_pc && key != cost->trap_key))
		return 0;
	cost->trap_pc = pc;
	cost->trap_key = key;
	if (is_return) {
		add_trap(cost, thread, TRAP_RETURN);
		return 0;
	}
	add_trap(cost, thread, TRAP_BREAKPOINT);
	if (element(&stepped, key))
		add_trap(cost, thread, TRAP_STEP);
	return 0;
}

/*
 * Time a fixed piece of work, the yardstick. A CPU's speed can change by a third from one moment to
 * the next, with its frequency and with the load on its sibling thread, so the costs of traps are
 * measured in this unit.
 */
__noinline __u64 time_yardstick(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 start = 0;

	// The first pass only warms the caches.
	for (int pass = 0; pass < 2; pass++) {
		start = bpf_ktime_get_ns();
		for (int i = 0; i < YARDSTICK_ROUNDS; i++)
			element(&stepped, BPF_CORE_READ(task, flags) & 0);
	}
	return bpf_ktime_get_ns() - start;
}

/* Spin until the time @end, for at most MAX_DELAY_ROUNDS. Returns the time at which it stopped. */
__noinline __u64 delay_until(__u64 end)
{
	__u64 now = 0;

	for (int i = 0; i < MAX_DELAY_ROUNDS && now < end; i++)
		now = bpf_ktime_get_ns();
	return now;
}

/*
 * Start counting the current thread's time as the BPF program's, after spinning for @delay
 * nanoseconds. Does nothing if the thread is not being timed.
 */
__noinline int time_trap(__u64 now, __u64 delay)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 clock = window_clock();

	if (!clock)
		return 0;

	struct bpf_progress *thread = element(&progress, task->pid) ?: start_timing(task, now);
	if (!thread)
		return 0;
	if (!thread->since)
		mend_missing_switch_in(clock, now);
	advance(thread, clock, now);
	if (delay) {
		now = delay_until(now + delay);
		if (thread->since && now > thread->since)
			activity_now(thread, clock)->delay_time += now - thread->since;
		advance(thread, clock, now);
	}
	thread->is_in_program = 1;

	struct bpf_activity *activity = activity_now(thread, clock);
	__u64 yardstick = activity->programs++ % YARDSTICK_INTERVAL ? 0 : time_yardstick();

	if (yardstick && yardstick < MAX_YARDSTICK_TIME) {
		activity->yardsticks++;
		activity->yardstick_time += yardstick;
	}
	count_io(thread, activity, (void *)task);
	return 0;
}

/*
 * Stop counting the thread's time as the BPF program's, and charge that time to the limit on
 * overhead. A program must call this last if take_trap() returned a window's number.
 */
static __always_inline void end_trap(void)
{
	struct bpf_cost *cost = settings.measures_cost ? element(&costs, 0) : 0;

	if (!cost)
		return;

	__u64 now = bpf_ktime_get_ns(), clock = window_clock();
	__u64 program_time = cost->program_start ? now - cost->program_start : 0;
	struct bpf_progress *thread = clock ? element(&progress, bpf_get_current_pid_tgid()) : 0;

	cost->spent += program_time < MAX_PROGRAM_COST ? program_time : MAX_PROGRAM_COST;
	cost->program_start = 0;
	if (!thread)
		return;
	advance(thread, clock, now);
	thread->is_in_program = 0;
}

#define AFTER_WINDOW (1ULL << 32)

/*
 * A probe's BPF program calls this first, to account for the trap's cost. Returns the number of the
 * open window, AFTER_WINDOW, or 0 if the hit must be ignored.
 */
static __always_inline __u64 take_trap(const struct bpf_site *site)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 pid = pid_of(task);

	if (!is_in_scope(element(&members, pid)) && pid != settings.own_pid)
		return 0;

	// Probes in the kernel stay attached during gaps. They cost next to nothing there, so they
	// are not charged.
	__u64 word = arena_word(ARENA_WINDOW), window = (__u32)word;

	if (!window && site->outlasts_window && arena_word(ARENA_SPANS_MAY_END))
		window = AFTER_WINDOW;

	struct bpf_cost *cost =
		settings.measures_cost && (window || !site->is_in_kernel) ? element(&costs, 0) : 0;
	if (!cost)
		return pid == settings.own_pid ? 0 : window;

	__u64 now = bpf_ktime_get_ns();

	// opsample's own traps run up to this point, so that trap_costs.c measures exactly the part
	// of a trap that the code below does not time.
	if (pid == settings.own_pid) {
		__u64 *yardstick = element(&arena, ARENA_YARDSTICK);

		if (yardstick && *yardstick == YARDSTICK_WANTED)
			*yardstick = time_yardstick();
		return 0;
	}
	cost->program_start = now;
	time_trap(now, word >> WINDOW_DELAY_SHIFT);
	if (site->is_in_kernel)
		cost->spent += KERNEL_PROBE_COST;
	else
		count_trap(site_key(site, 0), site->place == AT_TRAMPOLINE &&
						      site->role != ROLE_ALLOCATE &&
						      site->role != ROLE_CALL);
	if (!window)
		end_trap();
	return window;
}

static __always_inline int sleeps_on_timer(struct task_struct *task)
{
	struct saved_registers *saved = (void *)bpf_task_pt_regs(task);
	__u64 call = 0;

	bpf_probe_read_kernel(&call, sizeof(call), &SAVED_SYSTEM_CALL(saved));
	return call == CALL_NANOSLEEP || call == CALL_CLOCK_NANOSLEEP;
}

static __always_inline void stop_timer(struct task_struct *task, int is_preempted, __u64 clock)
{
	struct bpf_progress *thread = element(&progress, task->pid);
	__u32 state = BPF_CORE_READ(task, __state);

	if (!thread && !is_watched(task))
		return;

	__u64 now = bpf_ktime_get_ns();
	if (!thread && !(thread = start_timing(task, now)))
		return;
	if (!thread->since)
		mend_missing_switch_in(clock, now);
	advance(thread, clock, now);
	count_io(thread, activity_now(thread, clock), (void *)task);
	thread->since = 0;
	thread->runtime_at_stop = task->se.sum_exec_runtime;
	if (state & TASK_DEAD) {
		thread->has_ended = 1;
	} else if (state && !is_preempted) {
		thread->sleep_kind = sleeps_on_timer(task) ? ASLEEP_ON_TIMER : ASLEEP_OTHERWISE;
		count_sleep_edge(thread, clock);
	}
}

SEC("raw_tp/sched_switch")
int time_switch(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *next = (void *)context->args[2];
	__u64 clock = window_clock();

	if (!clock)
		return 0;
	stop_timer(bpf_get_current_task_btf(), (__u8)context->args[0], clock);

	struct bpf_progress *thread = element(&progress, BPF_CORE_READ(next, pid));

	// A thread that was off a CPU when the first gap began has not been met yet. Only the
	// running task's cgroup can be tested, so in a cgroup such a thread is timed from its next
	// switch.
	if (!thread && settings.scope != SCOPE_CGROUP && is_watched(next))
		thread = start_timing(next, bpf_ktime_get_ns());
	if (thread)
		count_switch_in(thread, clock, bpf_ktime_get_ns());
	return 0;
}

/* Start timing a thread when it is created, because it may exit within its first time slice. */
SEC("raw_tp/sched_wakeup_new")
int time_new_thread(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *task = (void *)context->args[0];

	if (window_clock() && is_watched(task))
		start_timing(task, bpf_ktime_get_ns());
	return 0;
}
