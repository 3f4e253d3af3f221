#include "report/archive.h"

#include "profile/copy.h"
#include "profile/schema.h"
#include "profile/writer.h"

struct archive {
	struct view *const *view;
	struct profile copy; // only what the kept samples use, one segment at a time
	struct copier copier;
	struct writer *writer;
	int write_error;
};

static void copy_lines(struct archive *archive, u32 function, u64 offset)
{
	struct source_line line = { 0 };

	for (u32 depth = 0; !line.is_outermost; depth++) {
		line = sources_line((*archive->view)->sources, function, offset, depth);
		if (line.file || depth || !line.is_outermost)
			copier_row(&archive->copier, TABLE_SOURCE_LINES, &line);
	}
}

/* With the name that a debug file gives it, and the lines of it and of its function's start. */
static u32 copy_location(struct copier *copier, u32 id)
{
	struct archive *archive = copier->context;
	struct view *view = *archive->view;
	struct location location = view->profile.locations.rows[id];
	struct function function = sources_function(view->sources, id);
	u64 address = profile_address_at(&view->profile, id);

	copy_lines(archive, location.function, location.offset - location.is_return);
	copy_lines(archive, location.function, function.start - (address - location.offset));
	location.function = copier_row(&archive->copier, TABLE_FUNCTIONS, &function);
	location.offset = address - function.start;
	return table_put(&archive->copy.locations.base, &location);
}

struct archive *archive_create(struct view *const *view, int fd)
{
	struct archive *archive = NEW(struct archive);

	archive->view = view;
	profile_init(&archive->copy);
	archive->copier = (struct copier){ .to = &archive->copy,
					   .copy_location = copy_location,
					   .context = archive };
	archive->writer = writer_create(fd, &archive->copy, true);
	return archive;
}

void archive_destroy(struct archive *archive)
{
	if (!archive)
		return;
	writer_destroy(archive->writer);
	copier_deinit(&archive->copier);
	profile_deinit(&archive->copy);
	free(archive);
}

static int begin_segment(void *context, const struct run *original)
{
	struct archive *archive = context;
	struct run run = *original;

	copier_deinit(&archive->copier);
	archive->copier.from = &(*archive->view)->profile;
	profile_deinit(&archive->copy);
	profile_init(&archive->copy);
	// The order of the events says which is the first.
	for (u32 event = ID_FIRST; event < (*archive->view)->profile.events.count; event++)
		copier_id(&archive->copier, TABLE_EVENTS, event);
	copier_translate(&archive->copier, CHUNK_RUN, &run);
	writer_begin_segment(archive->writer, &run);
	return 0;
}

static int take_sample(void *context, const struct sample *original)
{
	struct archive *archive = context;
	struct sample sample = *original;

	sample.allocation = 0; // it is known to have stayed live
	copier_sample(&archive->copier, &sample);
	writer_add_sample(archive->writer, &sample);
	if (writer_is_full(archive->writer))
		archive->write_error = archive->write_error ?: writer_flush(archive->writer);
	return 0;
}

static int take_remark(void *context, const struct remark *original)
{
	struct archive *archive = context;
	struct remark remark = *original;

	copier_translate(&archive->copier, CHUNK_REMARKS, &remark);
	writer_add_remark(archive->writer, &remark);
	return 0;
}

static int end_segment(void *context, bool is_finished)
{
	struct archive *archive = context;
	// A daemon's latest file is always open, and nothing is missing from it.
	bool is_whole = is_finished || (*archive->view)->options->is_series;
	int err = (is_whole ? writer_end_segment : writer_flush)(archive->writer);

	archive->write_error = archive->write_error ?: err;
	return 0;
}

struct visitor archive_listener(struct archive *archive)
{
	return (struct visitor){ archive, begin_segment, take_sample, take_remark, end_segment };
}

int archive_write_error(const struct archive *archive)
{
	return archive->write_error;
}
