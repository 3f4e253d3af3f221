/* The events that libpfm4 knows on this CPU. Its strings are static. */
#pragma once

#include "events/machine.h"

struct unit_mask {
	const char *name, *description;
	u64 code;
	bool is_default;
};

struct catalog_event {
	int index;
	const char *name, *description;
	bool is_hardware; // of the CPU's own PMU, rather than one of the kernel's generic events
};

typedef VECTOR(struct unit_mask) unit_mask_vector;
typedef VECTOR(struct catalog_event) catalog_event_vector;

/** The maker of the CPU that libpfm4 encodes for, which LIBPFM_FORCE_PMU can change. */
enum cpu_vendor catalog_vendor(void);

void catalog_list(catalog_event_vector *ret);
bool catalog_find(const char *name, struct catalog_event *ret);
void catalog_unit_masks(const struct catalog_event *event, unit_mask_vector *ret);

/** Encode libpfm4's spelling of an event into @attr. Returns NULL, or what is wrong with it. */
const char *catalog_encode(const char *spelling, struct perf_event_attr *attr);
