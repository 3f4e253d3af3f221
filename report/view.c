#include "report/view.h"

#include "base/spelling.h"
#include "base/units.h"
#include "report/columns.h"
#include "report/inputs.h"

#define KERNEL_COMM_LENGTH 15
#define MAX_RECORDED_NOTES 1000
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

bool view_event_is_cycles(const char *name)
{
	return string_equal(name, "cycles") || string_equal(name, "CPU_CLK_UNHALTED") ||
	       string_equal(name, "CPU_CYCLES");
}

char *view_amount(const struct view_column *column, u64 weight)
{
	char text[AMOUNT_SIZE];

	return format_amount(text, weight, column->unit, " ")
		       ? string_copy(text)
		       : string_format("%" PRIu64 " %s", weight, column->unit);
}

char *view_column_caption(const struct view *view, const struct view_column *column)
{
	AUTO_FREE char *total = view_amount(column, column->total.weight);

	return string_format("%s of %s", total, view_text(view, column->event_name));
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

static int begin_segment(void *context, const struct run *run)
{
	struct loader *loader = context;
	struct view *view = loader->view;
	bool continues = (run->flags & RUN_CONTINUES) && view->runs.count &&
			 vector_last(&view->runs)->run.began == run->began;

	loader->origin = loader->origin ?: run->began;
	if (!view->runs.count)
		view->dimensions = columns_dimensions(view->options, run);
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
	} else if (remark->kind == REMARK_NOTE && view->recorded_notes.count < MAX_RECORDED_NOTES &&
		   !id_vector_contains(&view->recorded_notes, remark->text)) {
		vector_push(&view->recorded_notes, remark->text);
	} else if (remark->kind == REMARK_EVENT_ENABLED) {
		summary_of(view, remark->event)->enabled += remark->value;
	} else if (remark->kind == REMARK_EVENT_RUNNING) {
		summary_of(view, remark->event)->running += remark->value;
	}
	return VISIT(loader->listener, remark, remark);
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
		.column = columns_find(view, sample),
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

		if (criterion->tag == TAG_COMM &&
		    strlen(criterion->texts.items[0]) > KERNEL_COMM_LENGTH)
			return fail(error, -ENODATA,
				    "no sample matches '%s'; the kernel keeps only %d bytes of a "
				    "thread's name, so write comm:%.*s",
				    words, KERNEL_COMM_LENGTH, KERNEL_COMM_LENGTH,
				    criterion->texts.items[0]);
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

	char began[MOMENT_SIZE];
	return fail(error, -ENODATA,
		    "none of the %" PRIu64 " samples matches %s%s%s; loosen it: %s began at %s, "
		    "and 'opsample info' shows what it holds",
		    loader->samples_read, *words ? "'" : "the selection", words, *words ? "'" : "",
		    inputs, format_moment(began, loader->view->runs.items[0].run.began));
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
	struct visitor visitor = { &loader, begin_segment, take_sample, take_remark, end_segment };
	struct sink sink = { &view->profile, &visitor, view->notes, &view->reading,
			     .may_be_unfinished = options->is_series };

	vector_each(path, &options->inputs) {
		loader.origin = options->is_series ? loader.origin : 0;

		int err = inputs_read(*path, options, &sink, error);
		if (err)
			return err;
	}
	if (!view->tallies.count && !options->may_be_empty)
		return fail_empty(&loader, error);
	vector_extend_to(&view->events, view->profile.events.count);
	columns_settle(view);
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
