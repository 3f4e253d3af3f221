/* perf_event_open(), and what this process is allowed to do with it. */
#pragma once

#include <linux/perf_event.h>

#include "base/base.h"

/** An event that counts nothing, and that any user may open. */
#define PERF_DUMMY(...)                                           \
	((struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,    \
				   .config = PERF_COUNT_SW_DUMMY, \
				   .exclude_kernel = true,        \
				   __VA_ARGS__ })

/** The sysctl kernel.perf_event_NAME. */
long perf_setting(const char *name, long fallback);

/** Whether we may use this kernel's perf events. Returns 0, -EINVAL if it is too old, or another
 * errno. */
int perf_check(void);

/** Whether we may sample the kernel's code. */
bool perf_allows_kernel(void);

bool perf_has_capability(int capability);

/** Whether kernel.perf_event_paranoid does not hold for us. */
bool perf_is_privileged(void);

/** Whether we may load tracing programs and open events on whole CPUs. */
bool perf_allows_bpf(void);

/** Returns the descriptor, closed on exec, or a negative errno. */
int perf_open(struct perf_event_attr *attr, pid_t pid, int cpu, unsigned long flags);

/** Try @attr on ourselves. Returns 0 or a negative errno. */
int perf_try(struct perf_event_attr attr);
