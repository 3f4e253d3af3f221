#include "report/view.h"

#include "profile/text_stacks.h"

#include <fcntl.h>
#include <sys/stat.h>

#define KERNEL_BY_KALLSYMS "/proc/kallsyms"

struct loader {
	struct view *view;
	const struct visitor *listener;
	struct selector selector;
	struct owners owners;
	u64 origin; // of the times in this file
	u64 samples_read;
};

static void loader_deinit(struct loader *loader)
{
	selector_deinit(&loader->selector);
	owners_deinit(&loader->owners);
}

void view_destroy(struct view *view)
{
	if (!view)
		return;
	frames_deinit(&view->frames);
	sources_destroy(view->sources);
	profile_deinit(&view->profile);
	table_clear(&view->tallies.base);
	table_clear(&view->columns.base);
	vector_deinit(&view->runs);
	vector_deinit(&view->events);
	vector_deinit(&view->recorded_notes);
	free(view);
}

const char *view_path(const struct view *view, string_id path)
{
	const char *text = view_text(view, path), *vmlinux = view->options->finder.vmlinux;

	return vmlinux && string_equal(text, KERNEL_BY_KALLSYMS) ? vmlinux : text;
}

const struct view_column *view_first_column(const struct view *view)
{
	const struct view_column *first = view->columns.rows;

	table_each(column, &view->columns)
		if (column->event < first->event)
			first = column;
	return first;
}

void view_list_frames(const struct view *view, u32 node, id_vector *ret)
{
	size_t depth = 0;

	for (u32 at = node; at; at = view_node(view, at)->caller)
		depth++;
	vector_reserve(ret, depth);
	for (ret->count = depth; depth; node = view_node(view, node)->caller)
		ret->items[--depth] = view_node(view, node)->frame;
}

u64 view_duration(const struct view *view)
{
	u64 duration = 0;

	vector_each(run, &view->runs)
		duration += selection_duration(&view->options->selection, run->run.began,
					       run->duration, run->origin);
	return duration;
}

static u32 dimensions_of(const struct view_options *options, const struct run *run)
{
	u32 recorded = (run->flags & RUN_BY_THREAD ? BY_TID | BY_TGID : 0) |
		       (run->flags & RUN_BY_CPU ? BY_CPU : 0);

	if (options->is_single_column)
		return BY_UNIT_MASK;
	return (BY_UNIT_MASK | recorded | options->separated) & ~options->merged;
}

static int begin_segment(void *context, const struct run *run)
{
	struct loader *loader = context;
	struct view *view = loader->view;
	bool continues = (run->flags & RUN_CONTINUES) && view->runs.count &&
			 vector_last(&view->runs)->run.began == run->began;

	loader->origin = loader->origin ?: run->began;
	if (!view->runs.count)
		view->dimensions = dimensions_of(view->options, run);
	if (!continues)
		vector_push(&view->runs, { .run = *run, .origin = loader->origin });
	sources_set_kernel(view->sources, run->kernel);
	return VISIT(loader->listener, begin_segment, run);
}

static int end_segment(void *context, bool is_finished)
{
	struct loader *loader = context;

	vector_last(&loader->view->runs)->is_finished = is_finished;
	return VISIT(loader->listener, end_segment, is_finished);
}

static struct event_summary *summary_of(struct view *view, u32 event)
{
	vector_extend_to(&view->events, event + 1);
	return &view->events.items[event];
}

static int take_remark(void *context, const struct remark *remark)
{
	struct loader *loader = context;
	struct view *view = loader->view;
	struct run_summary *run = vector_last(&view->runs);

	statistics_add_remark(&view->statistics, remark);
	if (remark->kind == REMARK_PROGRESS) {
		run->duration = MAX(run->duration, remark->time * MICROSECOND);
		run->recorder_cpu = remark->value;
	} else if (remark->kind == REMARK_NOTE &&
		   !id_vector_contains(&view->recorded_notes, remark->text)) {
		vector_push(&view->recorded_notes, remark->text);
	} else if (remark->kind == REMARK_EVENT_ENABLED) {
		summary_of(view, remark->event)->enabled += remark->value;
	} else if (remark->kind == REMARK_EVENT_RUNNING) {
		summary_of(view, remark->event)->running += remark->value;
	}
	return VISIT(loader->listener, remark, remark);
}

static u32 column_of(struct view *view, const struct sample *sample)
{
	const struct profile *profile = &view->profile;
	const struct event *event = &profile->events.rows[sample->event];
	struct view_column key = {
		.event_name = event->name,
		.tgid = view->dimensions & BY_TGID
				? profile_process_of(profile, sample->thread)->pid
				: 0,
		.tid = view->dimensions & BY_TID ? profile->threads.rows[sample->thread].tid : 0,
		.cpu = view->dimensions & BY_CPU ? sample->cpu : 0,
		.unit_mask = view->dimensions & BY_UNIT_MASK ? event->unit_mask : 0,
	};
	const char *name = profile_text(profile, event->name), *mask = strchr(name, ':');

	if (!(view->dimensions & BY_UNIT_MASK) && mask && !(event->flags & EVENT_HAS_WEIGHTS)) {
		AUTO_FREE char *without_mask = must_have(strndup(name, mask - name));

		key.event_name = profile_string(&view->profile, without_mask);
	}

	u32 id = table_intern(&view->columns.base, &key);
	view->columns.rows[id].event = view->columns.rows[id].event ?: sample->event;
	return id;
}

static bool is_in_own_binary(const struct profile *profile, const struct sample *sample, u32 leaf)
{
	const struct process *process = profile_process_of(profile, sample->thread);
	const struct image *image = profile_image_at(profile, leaf);

	return process->is_kernel ? image->kind == IMAGE_KERNEL
				  : image->path == process->executable;
}

static void count_sample(struct loader *loader, const struct sample *sample,
			 const struct shown_stack *stack)
{
	struct view *view = loader->view;
	const struct view_options *options = view->options;
	u64 weight = view_weight_of(view, sample);
	struct tally key = {
		.column = column_of(view, sample),
		.owner = owners_find(&loader->owners, sample),
		.node = stack->node,
		.leaf = options->keeps_addresses ? stack->leaf : ID_NONE,
		.is_cut = stack_is_cut(sample->end) && options->frames.filter != FRAMES_KERNEL,
	};
	struct event_summary *event = summary_of(view, sample->event);
	struct shown_stack waker = { 0 };

	if (options->keeps_wakers && sample->waker_thread) {
		frames_show(&view->frames, sample->waker_stack, &waker);
		key.waker = view->profile.threads.rows[sample->waker_thread].comm;
		key.waker_node = waker.node;
	}
	view->last_tally = table_intern(&view->tallies.base, &key);
	cost_add(&view->tallies.rows[view->last_tally].cost, view_cost_of(view, sample));
	statistics_add_sample(&view->statistics, sample);
	if (!event->samples)
		event->first_weight = weight;
	event->samples += sample_count(sample);
	event->has_unequal_weights |= weight != event->first_weight;
}

static int take_sample(void *context, const struct sample *sample)
{
	struct loader *loader = context;
	struct view *view = loader->view;
	struct run_summary *run = vector_last(&view->runs);
	u64 elapsed = sample->time * MICROSECOND;
	struct shown_stack stack;

	loader->samples_read += sample_count(sample);
	run->duration = MAX(run->duration, elapsed);
	if (!selector_keeps(&loader->selector, sample, run->run.began + elapsed, loader->origin) ||
	    !frames_show(&view->frames, sample->stack, &stack) ||
	    (view->options->own_binary_only &&
	     !is_in_own_binary(&view->profile, sample, stack.leaf)))
		return 0;
	count_sample(loader, sample, &stack);
	return VISIT(loader->listener, sample, sample);
}

static int read_any_format(struct loader *loader, int fd, const char *name, struct error *error)
{
	struct visitor visitor = { loader, begin_segment, take_sample, take_remark, end_segment };
	struct view *view = loader->view;
	struct sink sink = { &view->profile, &visitor, view->notes, &view->reading,
			     .may_be_unfinished = view->options->is_series };
	SCOPED(input) struct input input;
	int err = input_init(&input, fd, name, error);

	// A full disk can leave a file of a series without a header, and a power cut one of zeroes.
	if (!err && view->options->is_series &&
	    (input.head.count < INPUT_HEAD_SIZE || !reader_recognizes(&input))) {
		if (input.head.count == INPUT_HEAD_SIZE)
			note(view->notes, "%s is damaged from its start, and is left out", name);
		return 0;
	}
	if (err || reader_recognizes(&input))
		return err ?: reader_read(&input, &sink, error);
	err = view->options->import ? view->options->import(&input, view->options, &sink, error)
				    : 1;
	return err <= 0 ? err : text_stacks_read(&input, &sink, error);
}

static int read_input(struct loader *loader, const char *path, struct error *error)
{
	bool is_stdin = string_equal(path, "-"), is_series = loader->view->options->is_series;
	AUTO_CLOSE int fd =
		is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct stat status;

	loader->origin = is_series ? loader->origin : 0;
	if (fd < 0 && errno == ENOENT && is_series)
		return 0;
	if (fd < 0 && errno == ENOENT)
		return fail(error, -ENOENT,
			    "there is no recording at %s; make one with 'opsample --pid PID' or "
			    "'opsample "
			    "COMMAND', or name one with --data",
			    path);
	if (fd < 0 && errno == EACCES)
		return fail(error, -EACCES,
			    "cannot read %s: %m; a recording is for its owner alone, so run as "
			    "that user",
			    path);
	if (fd < 0 || fstat(fd, &status))
		return fail(error, -errno, "cannot read %s: %m; check the path", path);
	if (S_ISDIR(status.st_mode))
		return fail(
			error, -EISDIR,
			"%s is a folder; name it with --session-dir, or a file in it with --data",
			path);
	return read_any_format(loader, fd, is_stdin ? "the standard input" : path, error);
}

static int compare_columns(const void *left, const void *right, void *view)
{
	const struct view_column *columns = ((const struct view *)view)->columns.rows;
	const struct view_column *a = &columns[*(const u32 *)left],
				 *b = &columns[*(const u32 *)right];

	if (((const struct view *)view)->options->is_single_column)
		return COMPARE(a->event, b->event); // as they were given to the recorder
	return strcmp(view_text(view, a->event_name), view_text(view, b->event_name)) ?:
	       COMPARE(a->unit_mask, b->unit_mask) ?: COMPARE(a->tid, b->tid) ?:
	       COMPARE(a->tgid, b->tgid) ?: COMPARE(a->cpu, b->cpu);
}

static bool weighs_samples(const struct view *view, const struct view_column *column)
{
	u64 weight = view->events.items[column->event].first_weight;
	const char *name = view_text(view, column->event_name);

	if (view->options->weighting != WEIGH_AS_FITS)
		return view->options->weighting == WEIGH_SAMPLES;
	if (view->profile.events.rows[column->event].flags & EVENT_HAS_WEIGHTS)
		return false;
	for (u32 id = 0; id < view->events.count; id++) {
		const struct event_summary *summary = &view->events.items[id];
		const char *mask =
			string_after(view_text(view, view->profile.events.rows[id].name), name);

		if (summary->samples && mask && (!*mask || *mask == ':') &&
		    (summary->has_unequal_weights || summary->first_weight != weight))
			return false;
	}
	return true;
}

static u32 differing_dimensions(const struct view *view)
{
	const struct view_column *first = view->columns.rows;
	u32 dimensions = 0;

	table_each(column, &view->columns)
		dimensions |= (column->cpu != first->cpu ? BY_CPU : 0) |
			      (column->tid != first->tid ? BY_TID : 0) |
			      (column->tgid != first->tgid ? BY_TGID : 0);
	return dimensions;
}

/* Put the columns in order, give each its unit, and drop those that the view does not show. */
static void settle_columns(struct view *view)
{
	AUTO_TABLE typeof(view->columns) old_columns = view->columns;
	AUTO_TABLE typeof(view->tallies) old_tallies = view->tallies;
	AUTO_VECTOR id_vector order = id_vector_counting(old_columns.count);
	AUTO_FREE u32 *places = allocate(old_columns.count, sizeof(*places));

	vector_sort_with(&order, compare_columns, view);

	view->columns.base = MAP_OF(struct view_column, unit_mask);
	vector_each(id, &order) {
		struct view_column *column = &old_columns.rows[*id];

		column->unit =
			weighs_samples(view, column)
				? NULL
				: view_text(view, view->profile.events.rows[column->event].unit);
		places[*id] = view->options->is_single_column && id != order.items
				      ? UINT32_MAX
				      : table_put(&view->columns.base, column);
	}

	view->tallies.base = MAP_OF(struct tally, is_cut);
	table_each(tally, &old_tallies) {
		if ((tally->column = places[tally->column]) == UINT32_MAX)
			continue;

		struct view_column *column = &view->columns.rows[tally->column];
		column->events += tally->cost.weight;
		if (!column->unit)
			tally->cost.weight = tally->cost.samples;
		cost_add(&column->total, tally->cost);
		table_put(&view->tallies.base, tally);
	}
	table_each(column, &view->columns)
		column->unit = column->unit ?: "samples";
	view->dimensions = differing_dimensions(view);
}

static int fail_empty(const struct loader *loader, struct error *error)
{
	const struct view_options *options = loader->view->options;
	AUTO_FREE char *words = string_list_join(&options->selection.words, " ");
	AUTO_FREE char *inputs = options->is_series ? string_copy("the daemon's folder")
						    : string_list_join(&options->inputs, ", ");

	if (!loader->samples_read)
		return fail(error, -ENODATA,
			    "%s has no samples; record for longer, while the target is busy",
			    inputs);
	vector_each(criterion, &options->selection.criteria) {
		struct nearest nearest = { .wanted = criterion->tag == TAG_EVENT
							     ? criterion->texts.items[0]
							     : NULL };

		for (u32 id = ID_FIRST; nearest.wanted && id < loader->view->profile.events.count;
		     id++)
			nearest_offer(&nearest,
				      view_text(loader->view,
						loader->view->profile.events.rows[id].name));
		if (nearest.distance)
			return fail(error, -ENODATA,
				    "no sample matches '%s'; the nearest event in %s is '%s'",
				    words, inputs, nearest.best);
	}
	return fail(error, -ENODATA,
		    "none of the %" PRIu64
		    " samples matches %s%s%s; loosen it, and see 'opsample info' and "
		    "'opsample report' for what was recorded",
		    loader->samples_read, *words ? "'" : "the selection", words, *words ? "'" : "");
}

static int load(struct view *view, const struct visitor *listener, struct error *error)
{
	const struct view_options *options = view->options;
	SCOPED(loader)
	struct loader loader = {
		.view = view,
		.listener = listener,
		.selector = { &options->selection, .profile = &view->profile,
			      .vmlinux = options->finder.vmlinux },
		.owners = { options->split, .profile = &view->profile },
	};
	int err = 0;

	vector_each(path, &options->inputs)
		if ((err = read_input(&loader, *path, error)))
			return err;
	if (!view->tallies.count && !options->may_be_empty)
		return fail_empty(&loader, error);
	vector_extend_to(&view->events, view->profile.events.count);
	settle_columns(view);
	return sources_check_vmlinux(view->sources, error);
}

int view_create(const struct view_options *options, const struct visitor *listener,
		const struct notes *notes, struct view **ret, struct error *error)
{
	struct view *view = *ret = NEW(struct view);

	view->options = options;
	view->notes = notes;
	view->tallies.base = MAP_OF(struct tally, is_cut);
	view->columns.base = MAP_OF(struct view_column, unit_mask);
	profile_init(&view->profile);

	int err = sources_create(&options->finder,
				 options->frames.with_inlines || options->wants_inlines,
				 &view->profile, notes, &view->sources, error);

	frames_init(&view->frames, &options->frames, &view->profile, view->sources);
	if (err || (err = load(view, listener, error)))
		view_destroy(TAKE(*ret));
	return err;
}
