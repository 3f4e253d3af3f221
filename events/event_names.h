/* The event names that we define ourselves: perf's generic ones, and OProfile's common ones. */
#pragma once

#include "events/machine.h"

/** What an event's rate follows, which decides its default period. */
enum event_pace {
	PACE_OWN,
	PACE_NANOSECONDS,
	PACE_CYCLES,
};

struct generic_event {
	const char *name, *other_name;
	u32 type, config;
	enum event_pace pace;
	u32 default_period; // for PACE_OWN
	const char *description;
};

/** libpfm4 lacks or misreads these on many CPUs, though the counter is there. */
struct oprofile_event {
	const char *name;
	const char *meaning[VENDOR_COUNT]; // a raw code, a generic name or libpfm4's; NULL if none
	const char *libpfm_name;	   // of the event that has its other unit masks
	enum event_pace pace;
	const char *description;
};

/** Each ends with an entry that has no name. */
extern const struct generic_event generic_events[];
extern const struct oprofile_event oprofile_events[];

/** In any letter case. NULL if there is none. */
const struct generic_event *generic_event_find(const char *name);
const struct oprofile_event *oprofile_event_find(const char *name);
