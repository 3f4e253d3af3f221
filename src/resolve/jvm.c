#include "src/resolve/jvm.h"

#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/file.h"
#include "src/resolve/procfs.h"

// jcmd is a JVM itself, and takes a third of a second of CPU.
#define FIRST_ASK_INTERVAL SECOND
#define LAST_ASK_INTERVAL (32 * SECOND)

#define NOT_ASKED "a JVM is not asked for the names of its code, as "

enum readiness {
	READY,
	NOT_YET,
	NEVER,
};

void jvm_deinit(struct jvm *jvm)
{
	if (jvm->jcmd && kill(jvm->jcmd, SIGKILL) == 0)
		waitpid(jvm->jcmd, NULL, 0);
	if (jvm->has_map_of_ours)
		unlinkat(jvm->tmp, jvm->map_name, 0);
}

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

/* jcmd begins with a SIGQUIT, which ends a JVM that does not catch it. */
static enum readiness check_process(u32 pid, const char **why)
{
	AUTO_FREE char *status = kernel_file_text("/proc/%u/status", pid);
	const char *caught = status ? strstr(status, "\nSigCgt:") : NULL;

	*why = NOT_ASKED "it was started with -Xrs or -XX:+DisableAttachMechanism";
	if (procfs_was_given(pid, "-Xrs", false) ||
	    procfs_was_given(pid, "-XX:+ReduceSignalUsage", false) ||
	    procfs_was_given(pid, "-XX:+DisableAttachMechanism", false))
		return NEVER;
	*why = NOT_ASKED "it does not catch SIGQUIT, or is stopped";
	if (!caught || !(strtoull(caught + strlen("\nSigCgt:"), NULL, 16) & 1 << (SIGQUIT - 1)) ||
	    strstr(status, "\nState:\tT") || !has_thread(pid, "Signal Dispatcher"))
		return NOT_YET;
	return READY;
}

/* Ours, from PATH: the one beside the target's java is a stranger's program. */
static int start_jcmd(u32 pid, pid_t *ret)
{
	AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	AUTO_FREE char *number = string_format("%u", pid);

	return child_start((const char *[]){ "jcmd", number, "Compiler.perfmap", NULL },
			   (int[]){ nothing, nothing, nothing, -1 }, ret);
}

/* It would write through a link, and hang on a FIFO. */
static enum readiness check_place_of_map(struct jvm *jvm, const char **why)
{
	struct stat status;

	*why = NOT_ASKED "something that is not its own file is where it would write them";
	if (fstatat(jvm->tmp, jvm->map_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
		return S_ISREG(status.st_mode) && status.st_uid == jvm->owner ? READY : NEVER;
	jvm->has_map_of_ours |= errno == ENOENT;
	return errno == ENOENT ? READY : NEVER;
}

/* New code may lie where old code was, and nothing shows that. */
static bool map_may_be_stale(const struct jvm *jvm, u64 now)
{
	return jvm->has_been_sampled && now + jvm->interval >= jvm->next_ask + LAST_ASK_INTERVAL;
}

const char *jvm_ask_if_due(struct jvm *jvm, bool lacks_names, u64 now, bool is_last)
{
	const char *why;

	if (jvm->jcmd || jvm->next_ask == UINT64_MAX || (now < jvm->next_ask && !is_last) ||
	    !(lacks_names || map_may_be_stale(jvm, now)) || !procfs_is_running(jvm->pid))
		return NULL;

	enum readiness readiness = check_process(jvm->pid, &why) ?: check_place_of_map(jvm, &why);
	if (readiness == NOT_YET) {
		jvm->interval = 0;
		jvm->next_ask = now;
		return is_last ? why : NULL;
	}
	jvm->next_ask = UINT64_MAX;
	if (readiness == NEVER)
		return why;
	if (start_jcmd(jvm->pid, &jvm->jcmd))
		return "Java's code has no names without jcmd; install a JDK, or run java with "
		       "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit";
	jvm->has_been_sampled = false;
	jvm->interval = MIN(2 * jvm->interval ?: FIRST_ASK_INTERVAL, LAST_ASK_INTERVAL);
	jvm->next_ask = now + jvm->interval;
	return NULL;
}

void jvm_await(struct jvm *jvm, u64 deadline)
{
	while (jvm->jcmd) {
		if (waitpid(jvm->jcmd, NULL, WNOHANG))
			jvm->jcmd = 0;
		else if (monotonic_now() >= deadline)
			return;
		else
			usleep(10000);
	}
}
