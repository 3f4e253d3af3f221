#include "src/resolve/jvm.h"

#include <signal.h>

#include "base/child.h"
#include "base/file.h"
#include "src/resolve/procfs.h"

static bool has_thread(u32 pid, const char *name)
{
	AUTO_VECTOR id_vector threads = { 0 };
	struct process_status status;

	procfs_threads(pid, &threads);
	vector_each(tid, &threads)
		if (procfs_status(*tid, &status) && strncmp(status.comm, name, COMM_SIZE - 1) == 0)
			return true;
	return false;
}

enum jvm_readiness jvm_check(u32 pid, const char **why)
{
	AUTO_FREE char *status = kernel_file_text("/proc/%u/status", pid);
	const char *caught = status ? strstr(status, "\nSigCgt:") : NULL;

	*why = "it was started with -Xrs or -XX:+DisableAttachMechanism";
	if (procfs_was_given(pid, "-Xrs", false) ||
	    procfs_was_given(pid, "-XX:+ReduceSignalUsage", false) ||
	    procfs_was_given(pid, "-XX:+DisableAttachMechanism", false))
		return JVM_NEVER;
	*why = "it does not catch SIGQUIT, or is stopped";
	if (!caught || !(strtoull(caught + strlen("\nSigCgt:"), NULL, 16) & 1 << (SIGQUIT - 1)) ||
	    strstr(status, "\nState:\tT") || !has_thread(pid, "Signal Dispatcher"))
		return JVM_NOT_YET;
	return JVM_READY;
}

/* Ours, from PATH: the one beside the target's java is a stranger's program. */
int jvm_request_map(u32 pid, pid_t *ret)
{
	AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	AUTO_FREE char *number = string_format("%u", pid);

	return child_start((const char *[]){ "jcmd", number, "Compiler.perfmap", NULL },
			   (int[]){ nothing, nothing, nothing, -1 }, ret);
}
