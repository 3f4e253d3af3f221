/* From an event as the user spells it to what perf_event_open needs. */
#pragma once

#include "base/error.h"
#include "events/event_names.h"

/** The type of an event that is not the kernel's, and for which nothing is opened. */
#define EVENT_TYPE_OWN UINT32_MAX

struct event_spec {
	char name[256];				    // with its named unit masks
	const char *description, *mask_description; // static
	u32 type;
	u64 config, config1, config2;
	u64 unit_mask;
	enum event_pace pace;
	u64 period; // 0 until event_spec_set_period()
	u64 default_period;
	bool counts_user, counts_kernel;
	u8 precision;
	const char *unit; // static; set where each sample has a weight of its own
};

typedef VECTOR(struct event_spec) event_spec_vector;

/**
 * Read NAME[:COUNT[:UNITMASK[:KERNEL[:USER]]]], libpfm4's spelling, a generic name or rNNNN.
 * Each may end in :u, :k or :p. Opens nothing.
 */
int event_spec_parse(const char *text, struct event_spec *ret, struct error *error);

/** Add :u or :k to its name, to tell it from the same event in the other mode. */
void event_spec_name_by_mode(struct event_spec *spec);

/** Give @spec a period if it has none: @frequency samples a CPU-second where that can be known. */
void event_spec_set_period(struct event_spec *spec, u64 frequency, u64 cpu_hz);

/** Samples a second on a busy CPU, or 0 if that depends on the program. */
u64 event_spec_rate(const struct event_spec *spec, u64 cpu_hz);

bool event_spec_is_hardware(const struct event_spec *spec);

/** The part of the attributes that says what to count. */
struct perf_event_attr event_spec_attr(const struct event_spec *spec);
