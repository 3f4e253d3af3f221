#include "src/cli/daemon_process.h"

#include <sys/socket.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"
#include "src/cli/daemon_request.h"

#define MAX_LOG_SIZE MIB

static void log_note(void *is_own_log, const char *text)
{
	char stamp[MOMENT_SIZE];
	struct stat status;

	if (fstat(STDERR_FILENO, &status) == 0 && S_ISREG(status.st_mode) &&
	    (size_t)status.st_size > MAX_LOG_SIZE && is_own_log && ftruncate(STDERR_FILENO, 0))
		return;
	cli_say("%s: %s", format_moment(stamp, clock_now(CLOCK_REALTIME)), text);
}

static void leave_terminal(const struct control *control)
{
	AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	AUTO_CLOSE int log =
		openat(control->folder, "log",
		       O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);

	dup2(nothing, STDIN_FILENO);
	dup2(nothing, STDOUT_FILENO);
	dup2(log < 0 ? nothing : log, STDERR_FILENO);
}

/* Be the daemon. Whoever is at @client, unless that is -1, hears whether it has begun. */
static int serve(const char *folder, int client)
{
	struct daemon daemon = { CONTROL_NONE,
				 { log_note, client < 0 ? NULL : &daemon },
				 .client = client };
	struct error error;
	int result = control_init(&daemon.control, folder, &error)
			     ?: control_listen(&daemon.control, &error);

	if (!result && client >= 0)
		leave_terminal(&daemon.control);
	for (bool goes_on = !result; goes_on; goes_on = result == DAEMON_HAS_NEW_SETTINGS) {
		SCOPED(daemon_request) struct daemon_request request;

		result = daemon_request_load_stored(&request, folder) == GO_ON
				 ? daemon_run(&daemon, &request.settings, &error)
				 : fail(&error, -EINVAL,
					"the settings in %s are wrong; start with --defaults",
					folder);
	}
	if (result && daemon.client < 0)
		cli_fail(&error);
	if (result)
		control_answer(&daemon.client, false, result == -EBUSY ? "" : error.text);
	daemon_deinit(&daemon);
	return result ? EXIT_FAILURE : EXIT_SUCCESS;
}

int daemon_process_start(const char *folder, struct error *error)
{
	AUTO_FREE char *answer = NULL;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail(error, -errno, "cannot start the daemon: %m; check 'ulimit -n'");

	AUTO_CLOSE int ours = ends[0];
	pid_t child = fork();

	if (child == 0) {
		// It must hold nothing of its starter's: no pipe, no terminal and no mount.
		int client = dup3(ends[1], STDERR_FILENO + 1, O_CLOEXEC) < 0 ? ends[1]
									     : STDERR_FILENO + 1;

		file_close_all_but((int[]){ STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, client },
				   4);
		setsid();
		_exit(chdir("/") ? EXIT_FAILURE : serve(folder, client));
	}

	int err = child < 0 ? fail(error, -errno, "cannot start the daemon: %m; check 'ulimit -u'")
			    : 0;
	close(ends[1]);
	err = err ?: control_await(ours, &answer, error);
	return err && !*error->text ? -EBUSY : err;
}

int daemon_process_become(const char *folder)
{
	return serve(folder, -1);
}
