#include "src/record/control.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/output_file.h"

#define SOCKET_NAME "control"
#define LOCK_NAME "lock"
#define BACKLOG 16
#define ORDER_MILLISECONDS 200
#define ANSWER_MILLISECONDS 60000

static void create_with_parents(const char *path)
{
	AUTO_FREE char *part = string_copy(path);

	for (char *slash = part; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(part, ACCESSPERMS);
	}
	mkdir(path, S_IRWXU);
}

int control_prepare_folder(const char *path, struct error *error)
{
	struct stat status;

	create_with_parents(path);

	int cause = errno;
	if (stat(path, &status))
		return fail(error, -cause,
			    "cannot create %s: %s; choose another folder with --session-dir", path,
			    strerror(cause));
	if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
	    (status.st_mode & (S_IWGRP | S_IWOTH)))
		return fail(error, -EPERM,
			    "%s is not a folder of this user's that only they can write to, as the "
			    "daemon's must be; run as its owner, or choose a new one with "
			    "--session-dir",
			    path);
	return 0;
}

int control_wait_for_turn(const char *path)
{
	int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	TEMP_FAILURE_RETRY(flock(folder, LOCK_EX));
	return folder;
}

int control_init(struct control *control, const char *path, struct error *error)
{
	*control = CONTROL_NONE;
	control->folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	control->lock = openat(control->folder, LOCK_NAME,
			       O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
	if (control->lock < 0)
		return output_file_explain(-errno, path, error);
	// Not flock(), which a child that has yet to exec, or the janitor, would hold on to.
	if (lockf(control->lock, F_TLOCK, 0))
		return fail(error, -EBUSY,
			    "a daemon is already running in %s; see 'opsample daemon status'",
			    path);
	return 0;
}

/* Through the folder's descriptor, since its path may be too long for an address. */
static struct sockaddr_un address_in(int folder)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/" SOCKET_NAME,
		 folder);
	return address;
}

int control_listen(struct control *control, struct error *error)
{
	struct sockaddr_un address = address_in(control->folder);

	unlinkat(control->folder, SOCKET_NAME, 0); // of one that was killed
	control->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (control->socket < 0 ||
	    bind(control->socket, (struct sockaddr *)&address, sizeof(address)) ||
	    fchmodat(control->folder, SOCKET_NAME, S_IRUSR | S_IWUSR, 0) ||
	    listen(control->socket, BACKLOG))
		return fail(error, -errno,
			    "cannot make the daemon's socket: %m; choose a folder on a local disk "
			    "with room");
	return 0;
}

void control_deinit(struct control *control)
{
	if (control->socket >= 0)
		unlinkat(control->folder, SOCKET_NAME, 0);
	close_fd(&control->socket);
	close_fd(&control->lock);
	close_fd(&control->folder);
}

static bool has_input(int fd, int milliseconds)
{
	return TEMP_FAILURE_RETRY(poll(&(struct pollfd){ fd, .events = POLLIN }, 1, milliseconds)) >
	       0;
}

enum order control_next(const struct control *control, int *client)
{
	while ((*client = accept4(control->socket, NULL, NULL, SOCK_CLOEXEC)) >= 0) {
		struct ucred peer;
		char order = ORDER_NONE;

		// First, since closing on what has not been read would reset the answer.
		if (has_input(*client, ORDER_MILLISECONDS))
			recv(*client, &order, 1, 0);
		if (getsockopt(*client, SOL_SOCKET, SO_PEERCRED, &peer,
			       &(socklen_t){ sizeof(peer) }) ||
		    (peer.uid && peer.uid != geteuid()))
			control_answer(client, false,
				       "only the daemon's owner and root can control it");
		else if (order)
			return order;
		close_fd(client);
	}
	return ORDER_NONE;
}

void control_answer(int *client, bool is_success, const char *text)
{
	AUTO_FREE char *message =
		string_format("%c%.*s", is_success ? '+' : '-', CONTROL_MAX_MESSAGE - 2, text);

	if (*client >= 0)
		send(*client, message, strlen(message), MSG_NOSIGNAL | MSG_DONTWAIT);
	close_fd(client);
}

int control_await(int fd, char **ret, struct error *error)
{
	char message[CONTROL_MAX_MESSAGE] = "";

	if (!has_input(fd, ANSWER_MILLISECONDS))
		return fail(error, -ETIMEDOUT,
			    "the daemon has not answered for a minute; see whether it is stopped, "
			    "or its disk hangs");
	if (recv(fd, message, sizeof(message) - 1, 0) <= 0)
		return fail(error, -ESRCH,
			    "the daemon has ended without an answer; its folder's log may say why");
	if (message[0] != '+')
		return fail(error, -EIO, "%s", message + 1);
	*ret = string_copy(message + 1);
	return 0;
}

int control_send(const char *path, enum order order, char **ret, struct error *error)
{
	AUTO_CLOSE int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int fd = folder < 0 ? -1 : socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = address_in(folder);

	if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0) {
		send(fd, &(char){ order }, 1, MSG_NOSIGNAL);
		return control_await(fd, ret, error);
	}
	if (errno == EACCES)
		return fail(error, -EACCES,
			    "%s is another user's; only the daemon's owner and root can control it",
			    path);
	return fail(error, -ESRCH,
		    "no daemon is running in %s; start one with 'opsample daemon start'", path);
}
