/* Has a JVM write its perf map, through jcmd. */
#pragma once

#include "base/error.h"

enum jvm_readiness {
	JVM_READY,
	JVM_NOT_YET,
	JVM_NEVER,
};

/** jcmd begins with a SIGQUIT, which ends a JVM that does not catch it. @why is static. */
enum jvm_readiness jvm_check(u32 pid, const char **why);

/** Start jcmd. Returns 0 or a negative errno. */
int jvm_request_map(u32 pid, pid_t *ret);
