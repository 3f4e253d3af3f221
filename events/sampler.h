/*
 * Opens the perf events of a recording on threads, cgroups or whole CPUs, and returns their
 * records, decoded and in time order.
 *
 * All events of one CPU share one ring buffer. Tasks and mappings are reported from every CPU that
 * has a ring, even if it is not sampled.
 *
 * Each sample that is returned stands for exactly its event's period, although the kernel
 * interrupts at another pace (pacer.h, cpu_timer.h).
 */
#pragma once

#include "events/event_spec.h"
#include "events/output_kind.h"
#include "events/pace_shared.h"
#include "events/record.h"

struct sampler_config {
	const event_spec_vector *events;
	const id_vector *cpus; // to sample; empty for all
	u64 cpu_hz, max_rate;  // as in struct pacer_config
	bool is_system_wide;   // all tasks are wanted, and idle time too
	bool wants_kernel_chain, wants_user_chain;
	u64 registers;	 // a mask of the user registers to record with each sample
	u32 stack_size;	 // bytes of user stack to copy with each sample
	bool is_patient; // read the rings less often: every STREAM_PATIENT_ROUND
	// Whether to open a BPF output event for the walker, and one for hits.
	bool has_walker, has_hits;

	/*
	 * attach_program(), which may be NULL, attaches a BPF program to a sampling event. The
	 * program decides which samples are kept. It returns the link's descriptor, which the
	 * sampler closes, or a negative errno. The program must also thin the samples, at the pace
	 * that set_pace() was last given for the event.
	 *
	 * take_output() is given each BPF output event. What a program sends through such an event
	 * arrives as a RECORD_SAMPLE with raw data, or as a RECORD_HIT if @kind is OUTPUT_HITS.
	 */
	int (*attach_program)(void *context, u32 event, int event_fd);
	void (*set_pace)(void *context, u32 event, const struct pace *pace);
	int (*take_output)(void *context, u32 cpu, int event_fd, enum output_kind kind);
	void *context;

	/*
	 * The kernel reports PID 0 both for the idle task and for the tasks outside our PID
	 * namespace. If such tasks may be sampled, is_idle() tells them apart. It may be NULL.
	 */
	bool (*is_idle)(void *idle_context, const struct sample_record *sample);
	void *idle_context;
};

struct sampler;

/**
 * Open the ring buffers. @config is copied, but what it points to is borrowed. Nothing is sampled
 * until sampler_attach_thread() or sampler_attach_cpus() is called.
 */
int sampler_create(const struct sampler_config *config, const struct notes *notes,
		   struct sampler **ret, struct error *error);
void sampler_destroy(struct sampler *sampler);

enum sampler_start {
	START_AT_ONCE,
	START_AT_EXEC,
	START_WHEN_ENABLED,
};

/**
 * Sample thread @tid and all threads and processes that it creates. Attaching a thread twice is
 * harmless. Returns -ESRCH if the thread has exited.
 */
int sampler_attach_thread(struct sampler *sampler, u32 tid, enum sampler_start start,
			  struct error *error);

/** Sample whole CPUs. If @cgroup_fd is not negative, sample only that cgroup's tasks. */
int sampler_attach_cpus(struct sampler *sampler, int cgroup_fd, enum sampler_start start,
			struct error *error);
void sampler_enable(struct sampler *sampler);

/**
 * After sampler_attach_cpus(), open the same events on the CPUs that have come online since, and
 * append those CPUs to @ret. All records from before the previous call must have been collected.
 */
int sampler_follow_cpus(struct sampler *sampler, id_vector *ret, struct error *error);

/**
 * Call this regularly. It gives the timers on whole CPUs a new step now and then, so that no rhythm
 * stays in step with them, whatever its length.
 */
void sampler_vary_timers(struct sampler *sampler, u64 now);

/** Stop sampling. Call sampler_collect() once more to get the last records. */
void sampler_stop(struct sampler *sampler);

/** As stream_hurry(), stream_relax(), stream_fd(), stream_horizon() and stream_collect(). */
void sampler_hurry(struct sampler *sampler);
void sampler_relax(struct sampler *sampler, u64 round);
int sampler_fd(const struct sampler *sampler);
u64 sampler_horizon(const struct sampler *sampler);
u64 sampler_collect(struct sampler *sampler);

/** The next collected record in time order, valid until the next call. */
bool sampler_next(struct sampler *sampler, struct record *ret);

/**
 * How often @event has occurred so far, also in the tasks that inherited it and have exited.
 * Returns false if a thread has turned out to be attached twice, and so is counted twice.
 */
bool sampler_count(struct sampler *sampler, u32 event, u64 *ret);

/** What a hardware event has counted on one CPU, and whether it had to share its counter. */
struct counter_use {
	u32 event, cpu;
	u64 count;
	// Nanoseconds for which it wanted a counter, and had one. For events on threads, only the
	// sum of @wanted over all CPUs is right.
	u64 wanted, held;
	bool includes_idle_time; // the event is on a whole CPU
};

typedef VECTOR(struct counter_use) counter_use_vector;

/** Append what the hardware events have counted since the last call to @ret. */
void sampler_read_counters(struct sampler *sampler, counter_use_vector *ret);

/**
 * The number of lost records that no RECORD_LOST has reported. The kernel
 * reports a loss only with the next record that fits, so the last losses may have no report.
 */
u64 sampler_unreported_losses(struct sampler *sampler);

/**
 * Whether a CPU is online that has no ring, because it came online after sampler_create(). Events
 * on threads take no samples on such a CPU.
 */
bool sampler_lacks_cpus(const struct sampler *sampler);

/** The size of each CPU's ring buffer, in bytes. */
size_t sampler_ring_size(const struct sampler *sampler);

/** The number of file descriptors that attaching one thread uses. */
size_t sampler_descriptors_per_thread(const struct sampler *sampler);
