#include "src/record/rotation.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"

// Each file repeats the names and stacks that it uses, and a view reads whole files.
#define LONGEST_FILE (1800 * SECOND)

// So that expiry goes in small steps.
#define FILES_AT_LEAST 8

void rotation_expire(const struct rotation *rotation)
{
	SCOPED(series) series files = { 0 };
	u64 now = clock_now(CLOCK_REALTIME), size = rotation->max_size / FILES_AT_LEAST;

	series_list(rotation->folder, &files);
	for (size_t i = files.count; i--;) {
		const struct series_file *file = &files.items[i];

		size += file->size;
		if (size > rotation->max_size || !file->size ||
		    (file->ended < now && now - file->ended > rotation->max_age))
			unlink(file->path);
	}
}

void rotation_make_room(const struct rotation *rotation, u64 *least_kept)
{
	SCOPED(series) series files = { 0 };
	u64 size = 0;

	series_list(rotation->folder, &files);
	vector_each(file, &files)
		size += file->size;
	*least_kept = MAX(*least_kept, size / 2);
	if (files.count >= FILES_AT_LEAST && size - files.items[0].size >= *least_kept)
		unlink(files.items[0].path);
}

void rotation_remove_all(const char *folder)
{
	SCOPED(series) series files = { 0 };

	series_list(folder, &files);
	vector_each(file, &files)
		unlink(file->path);
}

static int open_next(void *context, u64 began, struct output_file *ret, struct error *error)
{
	const struct rotation *rotation = context;
	SCOPED(series) series files = { 0 };

	series_list(rotation->folder, &files);
	rotation_expire(rotation);
	ret->path = series_path(rotation->folder, files.count ? vector_last(&files)->number + 1 : 1,
				began);
	ret->fd = open(ret->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
	return ret->fd < 0 ? output_file_explain(-errno, ret->path, error) : 0;
}

static bool is_due(void *context, u64 elapsed, u64 bytes)
{
	const struct rotation *rotation = context;

	return elapsed >= MIN(LONGEST_FILE, rotation->max_age / FILES_AT_LEAST) ||
	       bytes >= rotation->max_size / FILES_AT_LEAST;
}

/* By the clock that its samples go by, which may have been set since. */
static void stamp(UNUSED void *context, const struct output_file *file, u64 ended)
{
	struct timespec time = { (time_t)(ended / SECOND), (long)(ended % SECOND) };

	futimens(file->fd, (struct timespec[]){ time, time });
}

struct recording_store rotation_store(struct rotation *rotation)
{
	return (struct recording_store){ rotation, open_next, is_due, stamp };
}
