/* The CPUs of this machine. */
#pragma once

#include <linux/perf_event.h>

#include "base/vector.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

enum cpu_vendor {
	VENDOR_INTEL,
	VENDOR_AMD,
	VENDOR_ARM,
	VENDOR_COUNT,
};

void machine_online_cpus(id_vector *ret);

/** How many could ever be online at once. */
size_t machine_possible_cpus(void);

/** The caller frees the result. */
char *machine_cpu_model(void);
enum cpu_vendor machine_cpu_vendor(void);

/** The nominal clock rate, or failing that a measured one; 0 if neither can be had. */
u64 machine_cpu_hz(void);

/** Whether a hardware counter can sample. */
bool machine_has_pmu(void);

/** On a hybrid CPU, the type of the PMU of each CPU by number. Empty elsewhere. */
void machine_hybrid_pmus(const char *pmu_folder, id_vector *ret);

/** Aim a hardware event at the kind of core that @cpu is. */
void machine_fit_to_cpu(const id_vector *hybrid_pmus, u32 cpu, struct perf_event_attr *attr);
