#include "src/resolve/mapper.h"

#include "src/resolve/moved_text.h"

// How many reports of an anonymous mapping are checked for moved text.
#define MOVED_TEXT_CHECKS 4

// When a library is replaced, the BPF walker's stacks through it are cut for some tens of
// milliseconds. A process that has replaced code is expected to do so again for this long, and
// stacks through its new libraries are copied meanwhile. That keeps the loss below 1%.
#define TRANSIENT_TIME (5 * SECOND)

/* Adds the mappings of one record, or of one listing in /proc. */
struct mapping_reader {
	struct mapper *mapper;
	struct live_process *process;
	struct space **space; // where they go: the process's current space, or its snapshot
	u32 tid;
	moved_text_vector moved_text;
	bool has_sought_moved_text, can_read_memory;
};

static void mapping_reader_deinit(struct mapping_reader *reader)
{
	vector_deinit(&reader->moved_text);
}

/*
 * Whether @added overlaps an executable segment of @old. Overlapping @old is not enough: a loader
 * maps a file's whole span with the permissions of its first segment, and the gaps between the
 * segments can later be used for other mappings.
 */
static bool covers_code(const struct mapping *added, const struct mapping *old)
{
	if (!old->file || !old->file->binary)
		return true;
	vector_each(segment, &old->file->binary->segments) {
		u64 start = segment->p_vaddr + old->bias;

		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) && start < added->end &&
		    added->start < start + segment->p_memsz)
			return true;
	}
	return false;
}

/*
 * If @added replaces code, mark what the BPF walker knows of @process as stale. If the process has
 * done so lately, mark @added as transient. Call before @added goes into the process's space.
 */
static void notice_replacement(struct live_process *process, struct mapping *added, u64 time)
{
	const struct space *space = process->space;

	for (size_t i = space_seek(space, added->start);
	     i < space->mappings.count && space->mappings.items[i].start < added->end; i++) {
		const struct mapping *old = &space->mappings.items[i];

		if (old->file == added->file && (!old->file || old->bias == added->bias))
			continue;
		if (!covers_code(added, old))
			continue;
		process->publication.replaces_code_until = time + TRANSIENT_TIME;
		process->publication.is_stale |= old->transient_until <= time;
	}
	if (added->file && time < process->publication.replaces_code_until)
		added->transient_until = time + TRANSIENT_TIME;
}

static void put_mapping(const struct mapping_reader *reader, struct mapping mapping, u64 time)
{
	mapping.generation = ++reader->mapper->generation;
	if (reader->space == &reader->process->space)
		notice_replacement(reader->process, &mapping, time);
	space_add(reader->space, &mapping);
}

static void seek_moved_text(struct mapping_reader *reader, const struct mapping *region,
			    const struct mapping_site *site)
{
	const struct live_process *process = reader->process;

	if (reader->mapper->is_replay)
		return;
	if (!reader->has_sought_moved_text)
		reader->can_read_memory = moved_text_find(reader->mapper->files, site->pid,
							  site->parent, &reader->moved_text);
	reader->has_sought_moved_text = true;
	if (!reader->can_read_memory)
		moved_text_presume(*reader->space,
				   process->executable ?: process->snapshot.executable, region,
				   &reader->moved_text);
}

/* Add @mapping. Any parts of it that are copies of a file's text become mappings of that file. */
static void put_around_moved_text(struct mapping_reader *reader, struct mapping mapping,
				  const struct mapping_site *site)
{
	u64 end = mapping.end;

	seek_moved_text(reader, &mapping, site);
	vector_each(text, &reader->moved_text) {
		struct mapping part = { MAX(text->start, mapping.start), MIN(text->end, end),
					text->bias, .file = text->file };

		if (part.start >= part.end)
			continue;
		mapping.end = part.start;
		put_mapping(reader, mapping, site->time);
		part.generation = ++reader->mapper->generation;
		space_add(reader->space, &part);
		mapping.start = part.end;
	}
	mapping.end = end;
	put_mapping(reader, mapping, site->time);
}

/*
 * How many more reports of the anonymous memory from @start to @end are to be checked for moved
 * text. Moved text can only lie where a file was mapped. One check is not enough, because the
 * program may not have filled the memory until mprotect() reports it again.
 */
static u8 moved_text_checks_left(const struct space *space, u64 start, u64 end)
{
	u8 left = 0;

	for (size_t i = space_seek(space, start);
	     i < space->mappings.count && space->mappings.items[i].start < end; i++) {
		const struct mapping *old = &space->mappings.items[i];

		left = MAX(left, old->file ? MOVED_TEXT_CHECKS : old->moved_text_checks);
	}
	return left;
}

static void add_mapping(struct mapping_reader *reader, struct mapping_site site)
{
	UNUSED AUTO_FREE char *path = mapping_site_trim(&site);
	const struct mmap_record *record = &site.mapping;
	struct mapping mapping = {
		.start = record->start,
		.end = record->start + record->size,
		.bias = record->start,
		.file = files_get(reader->mapper->files, &site),
		.is_shared = record->is_shared,
	};
	u64 to_address = 0;

	if (!mapping.file) {
		mapping.region = ++reader->mapper->regions;
	} else {
		if (mapping.file->binary)
			binary_offset_to_address(mapping.file->binary, record->offset, record->size,
						 &to_address);
		mapping.bias -= record->offset + to_address;
	}

	bool is_memory = mapping.file ? site.is_deleted : !string_equal(record->path, "[vsyscall]");
	bool is_from_proc = reader->space == &reader->process->snapshot.space;
	u8 checks =
		is_memory ? moved_text_checks_left(*reader->space, mapping.start, mapping.end) : 0;

	mapping.moved_text_checks = checks;
	// Only the kernel's reports use up checks.
	if (checks && !is_from_proc)
		mapping.moved_text_checks--;
	if (checks || (is_memory && is_from_proc))
		put_around_moved_text(reader, mapping, &site);
	else
		put_mapping(reader, mapping, site.time);
}

static void add_to_snapshot(void *context, const struct mmap_record *mapping)
{
	struct mapping_reader *reader = context;
	const struct live_process *process = reader->process;

	add_mapping(reader,
		    (struct mapping_site){ *mapping, .pid = reader->tid, .parent = process->parent,
					   .time = process->snapshot.time });
}

void mapper_add(struct mapper *mapper, struct live_process *process, const struct record *record)
{
	SCOPED(mapping_reader) struct mapping_reader reader = { mapper, process, &process->space };

	add_mapping(&reader,
		    (struct mapping_site){ record->mmap, .pid = record->tid,
					   .parent = process->parent, .time = record->time });
}

int mapper_read_proc(struct mapper *mapper, struct live_process *process, u32 *tid)
{
	AUTO_VECTOR id_vector threads = { 0 };
	SCOPED(mapping_reader)
	struct mapping_reader reader = { mapper, process, &process->snapshot.space, process->pid };
	int err = procfs_mappings(reader.tid, add_to_snapshot, &reader);

	// A main thread that has exited shows no mappings, though the other threads live on.
	if (!err && !process->snapshot.space->mappings.count)
		procfs_threads(process->pid, &threads);
	if (threads.count > 1) {
		reader.tid = *vector_last(&threads);
		procfs_mappings(reader.tid, add_to_snapshot, &reader);
	}
	*tid = reader.tid;
	return err;
}
