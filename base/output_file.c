#include "base/output_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/caller.h"

#define OPEN_FLAGS (O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY)

int output_file_explain(int err, const char *path, struct error *error)
{
	const char *fix = "choose another place";

	if (err == -ENOSPC || err == -EDQUOT)
		fix = "free some space, or write to another disk";
	else if (err == -EFBIG)
		fix = "raise 'ulimit -f', or write to another disk";
	else if (err == -ENOENT)
		fix = "create its folder first";
	else if (err == -EACCES && caller_used_sudo())
		fix = "under sudo files are made with your own rights, "
		      "so choose a folder that you can write to, or unset SUDO_UID";
	else if (err == -EACCES || err == -EROFS || err == -EPERM)
		fix = "choose a folder that you can write to";
	return fail(error, err, "cannot write %s: %s; %s", path, strerror(-err), fix);
}

static int fail_busy(const char *path, struct error *error)
{
	return fail(
		error, -EBUSY,
		"another opsample is writing %s; wait for it, or choose another file with --data",
		path);
}

/* Whoever writes a file holds a lock on it. */
static int check_nobody_writes(const char *path, struct error *error)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | OPEN_FLAGS);

	return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK
		       ? fail_busy(path, error)
		       : 0;
}

static int check_kind(const char *path, mode_t mode, struct error *error)
{
	if (S_ISREG(mode) || S_ISCHR(mode))
		return 0;
	return fail(error, -EINVAL, "%s is %s; name a regular file", path,
		    S_ISLNK(mode)   ? "a symbolic link"
		    : S_ISDIR(mode) ? "a folder"
				    : "a special file");
}

static int open_in_place(struct output_file *file, const char *path, int flags, struct error *error)
{
	*file = (struct output_file){ open(path, flags | OPEN_FLAGS), string_copy(path) };
	return file->fd < 0 ? output_file_explain(-errno, path, error) : 0;
}

int output_file_create(struct output_file *file, const char *path, struct error *error)
{
	WITH_CALLER_RIGHTS;
	struct stat status;

	if (lstat(path, &status) == 0) {
		if (S_ISCHR(status.st_mode)) // such as /dev/null, which must not be replaced
			return open_in_place(file, path, O_WRONLY, error);

		int err =
			check_kind(path, status.st_mode, error) ?: check_nobody_writes(path, error);
		if (err)
			return err;
	}

	AUTO_FREE char *draft = string_format("%s.XXXXXX", path);
	int fd = mkostemp(draft, O_CLOEXEC);
	if (fd < 0)
		return output_file_explain(-errno, path, error);
	flock(fd, LOCK_EX);
	*file = (struct output_file){ fd, string_copy(path), TAKE(draft) };
	return 0;
}

int output_file_append(struct output_file *file, const char *path, struct error *error)
{
	WITH_CALLER_RIGHTS;
	struct stat status;
	int err = lstat(path, &status) ? 0 : check_kind(path, status.st_mode, error);

	if (err || (err = open_in_place(file, path, O_RDWR | O_APPEND, error)))
		return err;
	return flock(file->fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK ? fail_busy(path, error)
									  : 0;
}

FILE *output_file_stream(struct output_file *file)
{
	mode_t mask = umask(0);

	umask(mask);
	if (file->draft)
		fchmod(file->fd, DEFFILEMODE & ~mask);
	return must_have(fdopen(TAKE_FD(file->fd), "w"));
}

int output_file_commit(struct output_file *file, const char *previous, struct error *error)
{
	WITH_CALLER_RIGHTS;
	int err = file->draft ? check_nobody_writes(file->path, error) : 0;

	if (err || !file->draft)
		return err;
	if (previous && rename(file->path, previous) && errno != ENOENT)
		return output_file_explain(-errno, previous, error);
	if (rename(file->draft, file->path))
		return output_file_explain(-errno, file->path, error);
	free(TAKE(file->draft));
	return 0;
}

void output_file_deinit(struct output_file *file)
{
	WITH_CALLER_RIGHTS;

	if (file->draft)
		unlink(file->draft);
	close_fd(&file->fd);
	free(TAKE(file->draft));
	free(TAKE(file->path));
}
