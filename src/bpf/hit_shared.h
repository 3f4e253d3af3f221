/*
 * What BPF and user space agree on about hits, the sites of probes, and the cost of probes. gcc and
 * clang both compile these structs, so their sizes are asserted.
 */
#pragma once

#include "src/bpf/sample_shared.h"
#include "src/bpf/walker_shared.h"

#define BPF_MAX_SITES 1024
#define BPF_MAX_STEPPED 16384
#define BPF_MAX_VALUES 12
#define BPF_MAX_STRINGS 6
#define BPF_MAX_STRING 4096 // without its NUL
#define BPF_MAX_KERNEL_FRAMES 64
#define BPF_MAX_TIMED_THREADS 16384
#define BPF_SAVED_WORDS 34 // of struct pt_regs, on the architecture that has most

/*
 * BPF programs can interrupt each other, so each CPU has this many scratch buffers: one for
 * samples, and the others for hits.
 */
#define BPF_SLOTS_WITH_HITS 5

/** What a probe does where it is placed. Its cookie is the number of its site. */
enum site_role {
	ROLE_HIT,
	ROLE_CALL, // at a function's entry: keeps the values for ROLE_RETURN
	ROLE_RETURN,
	ROLE_ALLOCATE, // at an allocator's entry: keeps the values for ROLE_ALLOCATED
	ROLE_ALLOCATED,
	ROLE_FREE,
};

/** Where a site at the end of a call lies. */
enum return_place {
	AT_INSTRUCTION,
	AT_TRAMPOLINE,		// the kernel's return probe, which fires in the caller
	AT_TAIL_CALL,		// that cannot be followed, so the result is not known
	AT_FOREIGN_INSTRUCTION, // in a function that the probed one jumps to, which has other
				// callers
	AT_JUMP_TO_MEMSET,	// or to memcpy() or memmove(), so the result is the first argument
};

enum value_kind {
	VALUE_CONSTANT, // the offset
	VALUE_REGISTER,
	VALUE_MEMORY,	     // at register + index * scale + offset
	VALUE_FIELD,	     // of a tracepoint, at the offset
	VALUE_FIELD_ADDRESS, // of an array there
	VALUE_FIELD_DYNAMIC, // the address of an array that such a field points to
	VALUE_UID,
	VALUE_GID,
	VALUE_LATENCY, // the nanoseconds since the function's entry
};

/** Registers are numbered by their words in struct pt_regs. */
struct bpf_value {
	__s64 offset;
	__u8 kind;
	__u8 base, index, scale;
	__u8 size;
	__u8 is_signed;
	__u8 is_string;
	__u8 is_of_call; // at a return, it was read at the entry
};

struct bpf_site {
	__u32 probe; // the number that its hits carry
	__u8 role, place;
	__u8 is_in_kernel;
	__u8 wants_stack;
	__u16 source; // the enum source_id that its hits go to, if its program serves several
	__u16 outlasts_window; // it sends hits for as long as it is armed, which may end spans
	__u32 value_count;
	struct bpf_value values[BPF_MAX_VALUES];
};

#define SITE_KEY_ADDRESS 0xfff

/**
 * A key for the instruction of @site at @address. It uses only the offset within the page, which is
 * the same for an address and for its file offset.
 */
static inline __u32 site_key(const struct bpf_site *site, __u64 address)
{
	return site->probe << 16 | (__u32)site->role << 12 | (address & SITE_KEY_ADDRESS);
}

enum hit_flags {
	HIT_HAS_SAMPLE = 1 << 0,
	HIT_FIRST_SOURCE_FLAG = 1 << 1, // from this bit on, each source has its own flags
};

/**
 * The header of a hit. The perf record's raw data starts at @kind. The body follows: the values;
 * the kernel frames; the strings, each with its NUL, padded together to whole words; and last, with
 * HIT_HAS_SAMPLE, the record that sample_shared.h describes.
 */
struct bpf_hit {
	__u32 not_sent;
	__u8 kind; // among the hits of its source
	__u8 flags;
	__u8 value_count, kernel_count;
	__u16 source; // enum source_id
	__u16 probe;  // the number from the site that sent it
	union {
		__u32 tid;    // of the thread that the hit is about, in our PID namespace
		__u32 unread; // a bit for each of a probe's values that could not be read
	};
	__u32 string_bytes;
	__u32 unsent; // how many hits, on any CPU, could not be sent before this one
	__u64 ip;     // in user space
	char comm[BPF_NAME_SIZE];
};

/** For each CPU, what probes have cost there. */
struct bpf_cost {
	__u64 spent;
	__u64 program_start; // of the probe's BPF program that is running, or 0
	// The address and the site_key() of the latest trap.
	__u64 trap_pc, trap_key;
};

/** The ways in which a probe in user space enters the kernel. Each has a cost of its own. */
enum trap_kind {
	TRAP_BREAKPOINT,
	TRAP_STEP,   // after a breakpoint, if the kernel cannot emulate the probed instruction
	TRAP_RETURN, // through the trampoline of the kernel's return probe
	TRAP_KINDS,
};

/** What a thread has done, either inside windows or between them. Times are nanoseconds. */
struct bpf_activity {
	__u64 cpu_time;
	__u64 program_time;		  // the part of cpu_time that our BPF programs took
	__u64 delay_time;		  // and the part that they waited on purpose
	__u64 programs;			  // how often they ran
	__u64 yardsticks, yardstick_time; // see time_yardstick()
	__u64 traps[TRAP_KINDS];
	__u64 io_calls, io_bytes; // of read(), write() and their relatives
	// Both ends of a sleep are counted. A window usually opens during a sleep and closes during
	// the work after one, so a count of beginnings alone would be short by half a round.
	__u64 sleep_edges, timer_sleep_edges;
};

enum sleep_kind {
	NOT_ASLEEP,
	ASLEEP_ON_TIMER,
	ASLEEP_OTHERWISE,
};

struct bpf_progress {
	struct bpf_activity in_windows, in_gaps;
	__u64 first_seen;
	__u64 since;	       // CPU time is counted up to this; 0 while the thread is off a CPU
	__u64 open_time_since; // window_clock_at() that time
	__u64 runtime_at_stop; // the scheduler's count of its CPU time when it last left a CPU
	__u64 io_calls_before, bytes_before;
	__u32 tid; // in our PID namespace
	__u16 sleep_kind;
	__u8 is_in_program, has_ended;
};

#define YARDSTICK_WANTED 1

/* ARENA_WINDOW has a window's number in its lower half, and above that, its delay for each trap. */
#define WINDOW_DELAY_SHIFT 32

/*
 * The window clock runs only while a window is open. It is one word, so that it is updated
 * atomically. If the lowest bit is set, the clock runs, and the other bits say how far it is behind
 * CLOCK_MONOTONIC. Otherwise they hold the time at which it stands.
 */
static inline int window_clock_runs(__u64 clock)
{
	return (int)(clock & 1);
}

static inline __u64 window_clock_at(__u64 clock, __u64 now)
{
	return window_clock_runs(clock) ? now - (clock >> 1) : clock >> 1;
}

/** Divide the time that @thread has run since it was last counted between windows and gaps. */
static inline __attribute__((always_inline)) void progress_add_cpu_time(struct bpf_progress *thread,
									__u64 clock, __u64 now)
{
	__s64 ran = (__s64)(now - thread->since);
	__s64 in_windows = (__s64)(window_clock_at(clock, now) - thread->open_time_since);

	if (!thread->since || ran <= 0)
		return;
	// User space stores the clock a moment after it has read the time, so the result can be out
	// of range.
	if (in_windows < 0)
		in_windows = 0;
	if (in_windows > ran)
		in_windows = ran;
	thread->in_windows.cpu_time += in_windows;
	thread->in_gaps.cpu_time += ran - in_windows;
}

_Static_assert(ARENA_BREAKPOINT_COST + TRAP_STEP == ARENA_STEP_COST &&
		       ARENA_BREAKPOINT_COST + TRAP_RETURN == ARENA_RETURN_COST,
	       "the costs are indexed by enum trap_kind");
_Static_assert(sizeof(struct bpf_progress) == 264, "the same for both compilers");
_Static_assert(sizeof(struct bpf_value) == 16 && sizeof(struct bpf_site) == 208 &&
		       sizeof(struct bpf_hit) == 48,
	       "the same for both compilers");
