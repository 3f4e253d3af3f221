/*
 * Measures what the kernel counts for the target but gives no samples for, and adds it to the
 * recording as samples of one frame, UNSAMPLED_NAME. There are two causes:
 *
 * - An event on a thread loses what it has counted since its last sample when the thread exits.
 * - The kernel drops a sample that would run our BPF program inside a tracing program or inside a
 *   system call on a BPF map.
 *
 * A lack of samples alone proves nothing, since a hypervisor can take time without saying so. So
 * the count is compared with the samples only where a cause has been seen: threads have exited, or
 * a process was sampled next to code that hides from BPF.
 */
#pragma once

#include "events/cpu_time.h"
#include "src/record/capture.h"
#include "src/record/run_file.h"
#include "src/record/shortfall.h"

/** The kernel's count for an account, at one moment. */
struct count_reading {
	u64 time; // as monotonic_now(); 0 if there is no reading
	u64 count;
	u64 other_mode; // CPU time in the mode that the timer leaves out
	struct machine_times machine;
};

/** Compares one event's samples with its count, for one process or for the whole target. */
struct account {
	u32 event;
	u32 pid; // or 0 for the whole target
	struct shortfall shortfall;
	u64 opened_at;

	// Records come late, so an interval stays open until those up to its end have been taken.
	struct count_reading start, end;
	u64 samples, later_samples; // in the interval, and after its end
	u64 clues;		    // exits of threads, or samples next to code that hides from BPF
	u64 hidden_at;		    // the time of the last such sample
};

/** Starts as zeroes, and does nothing until unsampled_start(). */
struct unsampled {
	struct capture *capture;
	struct run_file *run_file;
	TABLE(struct account) accounts;
	u32 hideable_events;	   // a bit for each event whose samples can be hidden from BPF
	u64 harmless_chains[1024]; // hashes of kernel stacks that were found to be no clue
	u64 next_reading;
	u64 last_loss;
	bool has_read_kernel_config, excludes_stolen_time;
};

/** Count from now on, and forget any earlier start. Both arguments are borrowed. */
void unsampled_start(struct unsampled *unsampled, struct capture *capture,
		     struct run_file *run_file);
void unsampled_deinit(struct unsampled *unsampled);

/** Call for each sample of the target, once its stack is known. */
void unsampled_notice_sample(struct unsampled *unsampled, const struct record *record,
			     const struct sample *sample);

/** Call for the record of each exit. */
void unsampled_notice_exit(struct unsampled *unsampled, const struct record *record);

/** Call when samples have been lost or throttled. Those are reported as such. */
void unsampled_notice_loss(struct unsampled *unsampled);

/** Add what is missing to the recording. All samples before @horizon must have been noticed. */
void unsampled_settle(struct unsampled *unsampled, u64 horizon);

/**
 * Read the kernel's counts, if that is due or @is_last. A reading after @end, from when samples are
 * no longer taken, is not used.
 */
void unsampled_read(struct unsampled *unsampled, u64 end, bool is_last);
