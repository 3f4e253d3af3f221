/*
 * What the BPF stack walker and user space agree on: the settings and the layout of the arena. gcc
 * and clang both compile these structs, so their sizes are asserted.
 */
#pragma once

#include "src/unwind/frame.h"

#define BPF_MAX_PROCESSES 32768
#define BPF_CACHE_BITS 11
#define BPF_NAME_SIZE 16
#define BPF_HIT_BODY (72 * 1024) // any offset of 16 bits, and the longest write there

enum bpf_scope {
	SCOPE_MEMBERS,
	SCOPE_CGROUP,
	SCOPE_EVERYTHING,
};

/** Constant from the load on, so the verifier drops the code that is not needed. */
struct bpf_settings {
	__u64 pc_mask;
	__u64 pid_namespace;  // its inode, or 0 for the first one
	__u64 precise_events; // a bit for each, by its index
	__u32 scope;
	__u32 follows_children;
	__u32 max_depth;	  // 0 to filter samples and walk none
	__u32 keeps_copies;	  // of stacks that were walked too, to compare the walkers
	char name[BPF_NAME_SIZE]; // a process that execs a program of this name is a member

	// For the event sources. Each may also have settings of its own.
	__u32 own_pid;
	__u8 has_hits, wants_hit_stacks;
	__u8 measures_cost; // of probes, to keep it under --max-overhead
	__u8 padding;
};

/*
 * The arena is an array of words that user space maps and fills with unwind tables and snapshots of
 * mappings. Past this header, nothing changes once it is written: when the arena is full, a new
 * epoch begins and it is filled from the start. Offsets count words.
 */
enum arena_header {
	ARENA_EPOCH,
	ARENA_MEMBERS_REFUSED, // by a full map; BPF counts them here
	ARENA_HITS_LOST,       // for other reasons than a full ring
	ARENA_HITS_UNSENT,     // for any reason
	ARENA_WINDOW,	       // hits count while it is not 0; each opening has a number of its own
	ARENA_SPANS_MAY_END,   // the window has closed, but the probes wait for its spans to end
	ARENA_IS_RUNNING,      // from the start of the run to its end, whatever the windows
	ARENA_WINDOW_CLOCK,    // for how long windows have been open; see window_clock_at()
	ARENA_YARDSTICK,       // set to YARDSTICK_WANTED, and our own next trap puts its time here
	ARENA_BREAKPOINT_COST, // this and the next two: the nanoseconds of each enum trap_kind
	ARENA_STEP_COST,
	ARENA_RETURN_COST,
	ARENA_COPY_ALLOWANCE,  // bytes of stack that one CPU's hits may have on their way to us
	ARENA_COPIES_TAKEN,    // the time of the latest hit that user space has dealt with
	ARENA_KEY_SEED,	       // for the keys of interpreted functions; see interpreter_shared.h
	ARENA_DEFINITION_SALT, // a change makes BPF send their definitions again
	ARENA_HEADER_WORDS,
};

/**
 * The header of an unwind table. Its page index follows, and then its rows, two to a word. Its
 * rules are at the offset in TABLE_RULES.
 */
enum arena_table {
	TABLE_BASE,
	TABLE_PAGE_COUNT,
	TABLE_RULES,
	TABLE_HEADER_WORDS,
};

/** A snapshot of a process. Its mappings follow in order, and then its runtimes' descriptions. */
enum arena_snapshot {
	SNAPSHOT_GENERATION,
	SNAPSHOT_COUNT,
	SNAPSHOT_RUNTIME_COUNT,
	SNAPSHOT_HEADER_WORDS,
};

enum arena_mapping {
	MAPPING_START,
	MAPPING_END,
	MAPPING_BIAS,
	MAPPING_TABLE, // an offset, TABLE_ABSENT or TABLE_PENDING
	MAPPING_WORDS,
};

#define DESCRIPTION_WORDS 32

/** What the walker must know about a runtime in one process, such as addresses and offsets. */
struct runtime_description {
	__u64 id;			  // an enum runtime_id
	__u64 own[DESCRIPTION_WORDS - 1]; // a struct of that runtime's
};

#define TABLE_ABSENT 0	// the file has no unwind table: use frame pointers
#define TABLE_PENDING 1 // its unwind table, if any, is not in the arena yet

struct arena_place {
	__u32 epoch; // 0 for nowhere
	__u32 offset;
};

/** What BPF keeps about a process of the target. */
struct bpf_member {
	__u64 since; // its fork or exec: mappings from before then are another program's
	struct arena_place inherited;
	__u32 awaits_exec; // a launched command that still runs opsample's code
	__u32 padding;
};

/** What user space has published about a process: its mappings at the time @as_of. */
struct bpf_publication {
	__u64 as_of;
	struct arena_place snapshot;
	__u64 failures;
};

_Static_assert(sizeof(struct bpf_settings) == 64 && sizeof(struct bpf_member) == 24 &&
		       sizeof(struct bpf_publication) == 24,
	       "the same for both compilers");
