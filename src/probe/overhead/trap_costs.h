/*
 * Measures what a uprobe's traps cost, by probing small functions in opsample itself. A BPF program
 * can time itself, but not the entry into the kernel and the return from it, whose cost differs
 * severalfold between machines.
 *
 * Costs are kept in yardsticks: multiples of the time that a fixed piece of work takes (see
 * time_yardstick() in windows.bpf.h). That keeps them valid when the CPU's speed changes.
 */
#pragma once

#include "src/probe/sites.h"

struct trap_costs {
	struct arena *arena;
	double yardsticks[TRAP_KINDS]; // the cost of each kind of trap
	// The latest time of one yardstick in opsample, in nanoseconds.
	double yardstick;
	// A probe could not be placed or classified, so costs are unknown.
	bool has_failed;
	VECTOR(int) fds; // the perf events and BPF links of the probes on opsample
};

/**
 * Tell the BPF programs which of @sites are on an instruction that the kernel must single-step,
 * which costs a second trap.
 */
void trap_costs_classify(struct trap_costs *costs, struct bpf_walker *bpf,
			 const site_vector *sites);

/**
 * Place the probes in the calling thread, with the same BPF @program as the target's probes. The
 * kernel's return probe is measured only if @with_return is set. A failure sets has_failed.
 */
void trap_costs_init(struct trap_costs *costs, struct uprobes *uprobes, struct bpf_walker *bpf,
		     const char *program, bool with_return);

/** Accepts all zeroes. */
void trap_costs_deinit(struct trap_costs *costs);

/**
 * Measure the costs again, update their moving averages, and pass those to the BPF programs. This
 * takes a millisecond or two. Does nothing before trap_costs_init().
 */
void trap_costs_measure(struct trap_costs *costs);
