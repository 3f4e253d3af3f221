#include "report/archive.h"

#include "profile/schema.h"
#include "profile/writer.h"

#define LARGEST_ROW 64

struct archive {
	struct view *const *view;
	struct profile copy;	    // only what the kept samples use, one segment at a time
	id_vector ids[TABLE_COUNT]; // of the view's rows in the copy
	id_vector pending;
	struct writer *writer;
	int write_error;
};

struct archive *archive_create(struct view *const *view, int fd)
{
	struct archive *archive = NEW(struct archive);

	archive->view = view;
	profile_init(&archive->copy);
	archive->writer = writer_create(fd, &archive->copy, true);
	return archive;
}

static void clear_copy(struct archive *archive)
{
	profile_deinit(&archive->copy);
	for (enum table_id table = 0; table < TABLE_COUNT; table++)
		vector_deinit(&archive->ids[table]);
}

void archive_destroy(struct archive *archive)
{
	if (!archive)
		return;
	writer_destroy(archive->writer);
	clear_copy(archive);
	vector_deinit(&archive->pending);
	free(archive);
}

static u32 copy_id(struct archive *archive, enum table_id table, u32 id);

/* Make the ids in @row, of chunk type @type, those of the copy. */
static void copy_references(struct archive *archive, u32 type, void *row)
{
	const struct schema *schema = schema_of(type);

	for (const struct column *column = schema->columns;
	     column < schema->columns + schema->column_count; column++)
		if (column->table)
			column_set(column, row,
				   copy_id(archive, column->table, column_get(column, row)));
}

static u32 copy_row(struct archive *archive, enum table_id table, const void *original)
{
	u64 row[LARGEST_ROW / sizeof(u64)];

	memcpy(row, original, schema_of(table)->row_size);
	copy_references(archive, table, row);
	return table_put(profile_table(&archive->copy, table), row);
}

static void copy_lines(struct archive *archive, u32 function, u64 offset)
{
	struct source_line line = { 0 };

	for (u32 depth = 0; !line.is_outermost; depth++) {
		line = sources_line((*archive->view)->sources, function, offset, depth);
		if (line.file || depth || !line.is_outermost)
			copy_row(archive, TABLE_SOURCE_LINES, &line);
	}
}

/* With the name that a debug file gives it, and the lines of it and of its function's start. */
static u32 copy_location(struct archive *archive, u32 id)
{
	struct view *view = *archive->view;
	struct location location = view->profile.locations.rows[id];
	struct function function = sources_function(view->sources, id);
	u64 address = profile_address_at(&view->profile, id);

	copy_lines(archive, location.function, location.offset - location.is_return);
	copy_lines(archive, location.function, function.start - (address - location.offset));
	location.function = copy_row(archive, TABLE_FUNCTIONS, &function);
	location.offset = address - function.start;
	return table_put(&archive->copy.locations.base, &location);
}

static u32 copy_id(struct archive *archive, enum table_id table, u32 id)
{
	struct profile *original = &(*archive->view)->profile;
	id_vector *ids = &archive->ids[table];

	if (id < ID_FIRST)
		return id;
	vector_extend_to(ids, id + 1);
	if (ids->items[id])
		return ids->items[id];

	u32 copied =
		table == TABLE_STRINGS ? profile_string(&archive->copy, profile_text(original, id))
		: table == TABLE_LOCATIONS
			? copy_location(archive, id)
			: copy_row(archive, table, table_row(profile_table(original, table), id));
	return ids->items[id] = copied;
}

/* Callers first, so that copy_id() need not recurse as deep as a stack is. */
static void copy_stack(struct archive *archive, u32 stack)
{
	const id_vector *copied = &archive->ids[TABLE_STACKS];

	for (; stack >= ID_FIRST && (stack >= copied->count || !copied->items[stack]);
	     stack = (*archive->view)->profile.stacks.rows[stack].caller)
		vector_push(&archive->pending, stack);
	while (archive->pending.count)
		copy_id(archive, TABLE_STACKS, archive->pending.items[--archive->pending.count]);
}

static int begin_segment(void *context, const struct run *original)
{
	struct archive *archive = context;
	struct run run = *original;

	clear_copy(archive);
	profile_init(&archive->copy);
	// The order of the events says which is the first.
	for (u32 event = ID_FIRST; event < (*archive->view)->profile.events.count; event++)
		copy_id(archive, TABLE_EVENTS, event);
	copy_references(archive, CHUNK_RUN, &run);
	writer_begin_segment(archive->writer, &run);
	return 0;
}

static int take_sample(void *context, const struct sample *original)
{
	struct archive *archive = context;
	struct sample sample = *original;

	copy_stack(archive, sample.stack);
	copy_references(archive, CHUNK_SAMPLES, &sample);
	writer_add_sample(archive->writer, &sample);
	if (writer_is_full(archive->writer))
		archive->write_error = archive->write_error ?: writer_flush(archive->writer);
	return 0;
}

static int take_remark(void *context, const struct remark *original)
{
	struct archive *archive = context;
	struct remark remark = *original;

	copy_references(archive, CHUNK_REMARKS, &remark);
	writer_add_remark(archive->writer, &remark);
	return 0;
}

static int end_segment(void *context, bool is_finished)
{
	struct archive *archive = context;
	int err = (is_finished ? writer_end_segment : writer_flush)(archive->writer);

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
