#pragma once

/** The perf events through which BPF programs send records into a CPU's ring. */
enum output_kind {
	OUTPUT_SAMPLES,
	OUTPUT_URGENT_SAMPLES, // each wakes the ring's reader at once
	OUTPUT_HITS,
	OUTPUT_KIND_COUNT,
};
