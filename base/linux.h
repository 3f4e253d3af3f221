/* What differs from one running kernel to the next. */
#pragma once

#include <sys/utsname.h>

#include "base/base.h"

#define LINUX(major, minor, patch) ((major)*1000000U + (minor)*1000U + (patch))

/**
 * The release that a kernel was made from, as LINUX() gives it. Debian and Ubuntu name theirs
 * X.Y.0, and tell the rest in the version and in /proc/version_signature, which may be NULL.
 */
u32 linux_version_of(const struct utsname *system, const char *signature);
u32 linux_version(void);

/** Whether BPF that reads a process's memory from an interrupt can deadlock that kernel. */
bool linux_may_freeze_on_user_reads(u32 version);

/** Whether its return probes make a system call in the target, for which seccomp may kill that. */
bool linux_return_probes_may_kill(u32 version);
