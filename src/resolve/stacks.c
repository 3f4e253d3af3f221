#include "src/resolve/stacks.h"

#include "src/bpf/sample_reader.h"
#include "src/resolve/interleave.h"
#include "src/unwind/arch.h"

struct stacks {
	struct resolver_config config;
	struct profile *profile;
	struct kernel *kernel;
	struct namer *namer;
	struct runtimes *runtimes;
	struct stack_walker *walker;

	// The state for the sample that is being resolved.
	struct code_map map;
	struct addresses kernel_chain;
	struct walk walk;
	VECTOR(struct stack_piece) pieces;
	struct cursor interpreted; // the interpreters' frames in the record
	raw_frame_vector list;	   // those of one interpreter
	struct interleaver interleaver;
	enum bpf_lack lack;
};

struct stacks *stacks_create(const struct resolver_config *config, struct profile *profile,
			     struct kernel *kernel, struct namer *namer, struct runtimes *runtimes)
{
	struct stacks *stacks = NEW(struct stacks);

	*stacks = (struct stacks){ *config, profile,  kernel,
				   namer,   runtimes, .walker = stack_walker_create() };
	return stacks;
}

void stacks_destroy(struct stacks *stacks)
{
	if (!stacks)
		return;
	vector_deinit(&stacks->walk.frames);
	vector_deinit(&stacks->pieces);
	vector_deinit(&stacks->list);
	interleaver_deinit(&stacks->interleaver);
	stack_walker_destroy(stacks->walker);
	free(stacks);
}

static bool is_from_bpf(const struct sample_record *sample)
{
	return cursor_left(&sample->raw);
}

struct cursor stacks_title(struct live_process *process, const struct record *record)
{
	const struct sample_record *sample = &record->sample;
	struct sample_parts parts;
	struct frame frame;

	if (is_from_bpf(sample))
		return sample_split(sample->raw, &parts) ? parts.title : (struct cursor){ 0 };
	if (!sample->registers)
		return (struct cursor){ 0 };
	arch_first_frame(sample->registers, sample->is_32_bit, &frame);

	u64 sp = frame.registers[REGISTER_SP];
	struct cursor title =
		title_in_stack(&process->details.titles, sample->stack, sp, record->time);

	if (!cursor_left(&title) && cursor_left(&sample->stack))
		title_bring_within_reach(&process->details.titles, record->tid,
					 sp + cursor_left(&sample->stack));
	return title;
}

static enum stack_end stack_end_of(enum walk_end end)
{
	static const enum stack_end ends[] = {
		[WALK_WHOLE] = STACK_WHOLE,
		[WALK_TOO_DEEP] = STACK_CUT_DEPTH,
		[WALK_UNREADABLE] = STACK_CUT_UNREADABLE,
		[WALK_PAST_COPY] = STACK_CUT_COPY,
		[WALK_NO_RULE] = STACK_CUT_NO_RULE,
		[WALK_UNMAPPED] = STACK_CUT_UNMAPPED,
	};

	return ends[end];
}

static enum stack_end walk_copy_from(struct stacks *stacks, const struct sample_record *sample,
				     struct frame frame, size_t max_depth)
{
	struct addresses chain = sample->user_chain;
	struct stack_copy copy = { sample->stack.at, cursor_left(&sample->stack),
				   stacks->config.stack_size, .chain = chain.items,
				   .chain_size = chain.count };
	struct walk *walk = &stacks->walk;

	if (stacks->config.walker == WALKER_COPY) {
		stack_walker_walk(stacks->walker, &stacks->map, &frame, &copy, max_depth, walk);
		return stack_end_of(walk->end);
	}

	// The kernel's chain begins with the pc, and the rest are return addresses.
	struct addresses returns = { 0 };

	if (chain.count)
		returns = (struct addresses){ chain.items + 1, chain.count - 1 };
	stack_walker_splice(stacks->walker, &stacks->map, &frame, &copy, returns.items,
			    returns.count, max_depth, walk);
	if (walk->end == WALK_NO_RULE && walk->frames.count >= chain.count &&
	    chain.count + sample->kernel_chain.count >= stacks->config.max_chain)
		return STACK_CUT_DEPTH;
	return stack_end_of(walk->end);
}

/*
 * In a precise sample, the kernel has put the event's address among the registers of the interrupt,
 * and only the chain begins with the pc that belongs to those. But with PEBS on Ice Lake and later,
 * newer kernels give the registers of the event too. Nothing says which, so try both.
 */
static enum stack_end walk_copy(struct stacks *stacks, const struct sample_record *sample,
				size_t max_depth)
{
	struct frame sampled;

	arch_first_frame(sample->registers, sample->is_32_bit, &sampled);
	if (!sample->is_precise || !sample->user_chain.count ||
	    sample->user_chain.items[0] == sampled.pc)
		return walk_copy_from(stacks, sample, sampled, max_depth);

	struct frame interrupted = sampled;

	interrupted.pc = sample->user_chain.items[0];
	if (walk_copy_from(stacks, sample, interrupted, max_depth) == STACK_WHOLE)
		return STACK_WHOLE;

	size_t reached = stacks->walk.frames.count;
	enum stack_end end = walk_copy_from(stacks, sample, sampled, max_depth);

	if (end == STACK_WHOLE || stacks->walk.frames.count > reached)
		return end;
	return walk_copy_from(stacks, sample, interrupted, max_depth);
}

/* Walk a sample as 'perf record -g' takes it: a chain from frame pointers, and no registers. */
static enum stack_end follow_bare_chain(struct stacks *stacks, const struct sample_record *sample,
					size_t max_depth)
{
	struct addresses chain = sample->user_chain.count ? sample->user_chain
							  : (struct addresses){ &sample->ip, 1 };

	stack_walker_follow(stacks->walker, &stacks->map, chain.items, chain.count, max_depth,
			    &stacks->walk);
	if (stacks->walk.end != WALK_WHOLE &&
	    chain.count + sample->kernel_chain.count >= stacks->config.max_chain)
		return STACK_CUT_DEPTH;
	return stacks->walk.end == WALK_UNMAPPED ? STACK_CUT_NO_RULE
						 : stack_end_of(stacks->walk.end);
}

static bool kernel_is_in(struct stacks *stacks, struct addresses chain, const char *prefix)
{
	struct kernel_place place;

	for (size_t i = chain.count; i--;) {
		kernel_find(stacks->kernel, chain.items[i] - 1, &place);
		if (place.function && string_after(place.function, prefix))
			return true;
	}
	return false;
}

/* Until an exec returns, the saved user registers are those of the old program. */
static bool is_in_exec(struct stacks *stacks, struct live_process *process,
		       const struct sample_record *sample)
{
	if (process->exec.may_be_unfinished)
		process->exec.may_be_unfinished =
			kernel_is_in(stacks, sample->kernel_chain, "bprm_execve");
	return process->exec.may_be_unfinished;
}

/*
 * Whether the kernel chain shows that the thread has no user stack. A process loses its memory a
 * little before its exec or exit is reported, and io_uring's threads never run in user space.
 * Several functions are looked for, because a chain lacks the caller of a function that is in its
 * prologue.
 */
static bool has_no_user_stack(struct stacks *stacks, const struct sample_record *sample)
{
	static const char *const signs[] = {
		"do_exit",	  "do_group_exit", "__arm64_sys_exit", "__x64_sys_exit",
		"begin_new_exec", "bprm_execve",   "ret_from_fork",
	};

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (kernel_is_in(stacks, sample->kernel_chain, signs[i]))
			return true;
	return false;
}

/* Whether all code that @frame stands for lies in mappings that BPF knew at @generation. */
static bool was_known(const struct space *space, const struct raw_frame *frame, u64 generation)
{
	if (raw_frame_is_native(frame)) {
		const struct mapping *mapping =
			space_find(space, pc_lookup_address(raw_frame_pc(frame)));

		return mapping && mapping->generation <= generation;
	}
	if (raw_frame_kind(frame) == RAW_GAP) {
		vector_each(mapping, &space->mappings)
			if (mapping->generation > generation && mapping->start <= frame->words[0] &&
			    mapping->end >= raw_frame_value(frame))
				return false;
	}
	return true;
}

/*
 * Take the frames that BPF has walked. Returns false if it used a mapping that has since been
 * replaced in @space. The walk then ends with the last frame that is certain.
 */
static bool take_frames(struct sample_parts *parts, const struct space *space, struct walk *walk)
{
	u64 generation = parts->head->generation;
	struct raw_frame frame;

	walk->end = parts->head->end;
	walk->is_guessed = parts->head->is_guessed;
	while (sample_next_frame(&parts->frames, &frame)) {
		vector_push(&walk->frames, frame);
		// This frame is right. Its caller is right only if BPF knew this frame's mapping.
		if (generation != space->generation && !was_known(space, &frame, generation))
			return false;
	}
	if (parts->frames.failed)
		walk->end = WALK_UNREADABLE;
	return true;
}

static struct stack_copy copy_by_bpf(struct stacks *stacks, struct sample_parts *parts)
{
	const struct bpf_run *run;
	const u8 *bytes;

	stacks->pieces.count = 0;
	while ((run = sample_next_run(&parts->runs, &bytes)))
		if (bytes)
			vector_push(&stacks->pieces, { run->address, bytes, run->size });
	// A word that a partial copy lacks may have been left out. Otherwise it was unreadable.
	return (struct stack_copy){ .size_asked =
					    parts->copy && parts->copy->is_partial ? 0 : SIZE_MAX,
				    .pieces = stacks->pieces.items,
				    .piece_count = stacks->pieces.count };
}

/* Note what BPF lacks, given that a copy of the stack has been walked to this @end. */
static void note_lack(struct stacks *stacks, enum stack_end end)
{
	bool is_early = end == STACK_CUT_COPY || end == STACK_CUT_UNREADABLE;

	stacks->lack = is_early ? BPF_LACKS_ANY_TABLE : BPF_LACKS_MAPPINGS;
}

/* Take the frames that BPF has walked, and go on where it has stopped. */
static enum stack_end finish_bpf_walk(struct stacks *stacks, const struct space *space,
				      const struct sample_record *sample, size_t max_depth,
				      struct sample *ret)
{
	struct walk *walk = &stacks->walk;
	struct sample_parts parts;

	if (!sample_split(sample->raw, &parts))
		return STACK_CUT_UNREADABLE;

	bool is_fresh = take_frames(&parts, space, walk);
	struct stack_copy copy = copy_by_bpf(stacks, &parts);

	// Without a user stack, BPF still gets a frame or two from the registers. Drop them.
	if (walk->end != WALK_WHOLE && walk->end != WALK_TOO_DEEP && walk->frames.count <= 2 &&
	    !copy.piece_count && has_no_user_stack(stacks, sample)) {
		walk->frames.count = 0;
		walk->is_guessed = false;
		return STACK_WHOLE;
	}
	stacks->interpreted = parts.interpreted;
	if (walk->frames.count && parts.head->generation != space->generation)
		stacks->lack = BPF_LACKS_MAPPINGS;
	if (is_fresh && walk->end != WALK_GOES_ON)
		return stack_end_of(walk->end);
	if (!is_fresh && !parts.first_frame)
		return STACK_CUT_STALE;

	struct frame frame = is_fresh ? *parts.next_frame : *parts.first_frame;

	if (!is_fresh)
		walk->frames.count = 0;
	stack_walker_go_on(stacks->walker, &stacks->map, &frame, &copy, max_depth, walk);
	note_lack(stacks, stack_end_of(walk->end));
	ret->walker = stacks->config.walker;
	return stack_end_of(walk->end);
}

/*
 * Put the sample's user frames in stacks->walk, and return how the stack ends. A sample that has
 * no user stack, such as a kernel thread's, counts as whole.
 */
static enum stack_end walk_user(struct stacks *stacks, struct live_process *process,
				const struct record *record, size_t max_depth, struct sample *ret)
{
	const struct sample_record *sample = &record->sample;

	// Nothing is known of the mappings of a task outside our PID namespace.
	if (process->pid == PID_OUTSIDE)
		return STACK_NOT_ASKED;
	if (is_in_exec(stacks, process, sample) ||
	    (process->is_kernel && sample->mode != MODE_USER))
		return STACK_WHOLE;
	if (is_from_bpf(sample))
		return finish_bpf_walk(stacks, process->space, sample, max_depth, ret);
	if (!sample->registers && (sample->user_chain.count || sample->mode == MODE_USER))
		return follow_bare_chain(stacks, sample, max_depth);
	if (!sample->registers ||
	    (!cursor_left(&sample->stack) && has_no_user_stack(stacks, sample)))
		return STACK_WHOLE;

	enum stack_end end = walk_copy(stacks, sample, max_depth);

	if (stacks->config.walker == WALKER_COPY && !stacks->config.is_replay)
		walk_fill_hole(&stacks->walk, record->tid);
	note_lack(stacks, end);
	return end;
}

static u32 push_exact(struct stacks *stacks, u32 caller, const struct sample_record *sample)
{
	if (sample->mode == MODE_KERNEL)
		return namer_push_kernel(stacks->namer, caller,
					 (struct addresses){ &sample->ip, 1 });
	return namer_push_user(stacks->namer, caller, sample->ip | PC_EXACT);
}

/*
 * A precise sample gives the instruction that caused it, but its stack is from a little later.
 * Replace the innermost frame with that address. If it is in neither that frame's function nor its
 * caller, the callers may be wrong, so mark the stack as guessed.
 */
static void use_precise_address(struct stacks *stacks, const struct sample_record *sample,
				struct sample *ret)
{
	const struct profile *profile = stacks->profile;
	const struct stack leaf = profile->stacks.rows[ret->stack];

	ret->stack = push_exact(stacks, leaf.caller, sample);

	const struct stack caller = profile->stacks.rows[leaf.caller];
	u32 function = profile->locations.rows[profile->stacks.rows[ret->stack].location].function;

	if (function == profile->locations.rows[leaf.location].function) {
		if (sample->mode == MODE_USER && raw_frame_is_dispatch(stacks->walk.frames.items))
			ret->stack = namer_push_dispatch(stacks->namer, leaf.caller,
							 sample->ip | PC_EXACT);
		return;
	}
	// If it is in the caller, the innermost call was made after the event, so drop that frame.
	if (function == profile->locations.rows[caller.location].function)
		ret->stack = push_exact(stacks, caller.caller, sample);
	else
		ret->is_guessed = true;
}

/* Whether the code that @frame stands for may differ in the snapshot from /proc. */
static bool may_have_changed(const struct live_process *process, const struct raw_frame *frame)
{
	if (!raw_frame_is_native(frame))
		return raw_frame_kind(frame) == RAW_GAP;

	u64 address = pc_lookup_address(raw_frame_pc(frame));
	const struct mapping *then = space_find(process->space, address);
	const struct mapping *now = space_find(process->snapshot.space, address);

	return !then || !now || then->generation != now->generation;
}

static void cut_at_first_change(const struct live_process *process, struct walk *walk,
				struct sample *ret)
{
	for (size_t i = 0; i < walk->frames.count; i++) {
		if (may_have_changed(process, &walk->frames.items[i])) {
			walk->frames.count = i;
			ret->end = STACK_CUT_STALE;
		}
	}
}

/* See has_trampolines in struct runtime_instance. */
static void drop_trampolines(const struct space *space, struct walk *walk)
{
	bool is_after_dispatch = false;
	size_t kept = 0;

	vector_each(frame, &walk->frames) {
		bool is_native = raw_frame_is_native(frame);
		const struct mapping *mapping =
			is_native && is_after_dispatch
				? space_find(space, pc_lookup_address(raw_frame_pc(frame)))
				: NULL;

		is_after_dispatch = is_native && raw_frame_is_dispatch(frame);
		if (!mapping || mapping->file)
			walk->frames.items[kept++] = *frame;
	}
	walk->frames.count = kept;
}

/* Put the frames of each interpreter in the record among the native frames. */
static void add_interpreted(struct stacks *stacks, const struct live_process *process,
			    struct sample *ret)
{
	raw_frame_vector *list = &stacks->list;
	struct raw_frame frame;

	list->count = 0;
	while (sample_next_frame(&stacks->interpreted, &frame)) {
		if (raw_frame_kind(&frame) != RAW_END_OF_LIST) {
			vector_push(list, frame);
			continue;
		}

		enum walk_end end = raw_frame_value(&frame);
		const struct runtime_instance *runtime =
			list->count ? runtimes_instance(stacks->runtimes, live_process_key(process),
							interpreted_runtime(list->items))
				    : NULL;

		if (runtime)
			interleave(
				&stacks->interleaver, runtime,
				(struct frame_list){ list->items, list->count, end != WALK_WHOLE },
				ret->end == STACK_WHOLE, &stacks->walk);
		if (runtime && runtime->has_trampolines)
			drop_trampolines(process->space, &stacks->walk);
		if (end != WALK_WHOLE && (runtime || !list->count))
			ret->end = end == WALK_TOO_DEEP ? STACK_CUT_DEPTH : STACK_CUT_UNREADABLE;
		list->count = 0;
	}
}

/* The gap that stands for @count @frames. If any is managed, --frames managed must show it. */
static struct raw_frame gap_for(const struct raw_frame *frames, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (raw_frame_is_managed(&frames[i]))
			return managed_gap(raw_frame_kind(&frames[i]) == RAW_JIT
						   ? jit_frame_runtime(&frames[i])
						   : interpreted_runtime(&frames[i]));
	return (struct raw_frame){ raw_frame_head(RAW_GAP, 0, 1), { RAW_MAX_VALUE } };
}

/*
 * Shorten @walk to @max_depth frames. A whole stack keeps both ends if it @may_have_gap. Any other
 * keeps only its innermost frames, since what lies beyond a gap would tell nothing.
 */
static void fit_depth(struct walk *walk, size_t max_depth, bool may_have_gap, struct sample *ret)
{
	if (ret->end == STACK_WHOLE && walk->frames.count <= max_depth)
		return;
	if (ret->end == STACK_WHOLE && may_have_gap && max_depth > OUTER_FRAMES + 1) {
		size_t gap = max_depth - OUTER_FRAMES - 1;

		walk->frames.items[gap] =
			gap_for(&walk->frames.items[gap], walk->frames.count - max_depth + 1);
		vector_remove(&walk->frames, gap + 1, walk->frames.count - max_depth);
		return;
	}
	if (ret->end == STACK_WHOLE)
		ret->end = STACK_CUT_DEPTH;
	for (size_t i = 0; i < walk->frames.count; i++)
		if (i == max_depth || raw_frame_kind(&walk->frames.items[i]) == RAW_GAP)
			walk->frames.count = i;
}

/* BPF does not say what its gap stands for. After a runtime's frame, it is likely more of those. */
static void claim_gaps(struct walk *walk)
{
	for (size_t i = 1; i < walk->frames.count; i++)
		if (raw_frame_kind(&walk->frames.items[i]) == RAW_GAP)
			walk->frames.items[i] = gap_for(&walk->frames.items[i - 1], 1);
}

static void walk_both(struct stacks *stacks, struct live_process *process,
		      const struct record *record, struct sample *ret)
{
	const struct sample_record *sample = &record->sample;
	struct addresses *kernel = &stacks->kernel_chain;
	struct walk *walk = &stacks->walk;
	u32 max_depth = stacks->config.max_depth;

	*kernel = sample->kernel_chain;
	// The thread may have entered the kernel between a precise event and its interrupt.
	if (sample->is_precise && sample->mode == MODE_USER)
		kernel->count = 0;
	if (sample->mode == MODE_KERNEL && !kernel->count)
		*kernel = (struct addresses){ &sample->ip, 1 };
	if (kernel->count > max_depth || kernel->count >= stacks->config.max_chain) {
		kernel->count = MIN(kernel->count, max_depth);
		ret->end = STACK_CUT_DEPTH;
		return;
	}
	ret->end = walk_user(stacks, process, record, frames_to_walk(max_depth), ret);
	ret->is_guessed = walk->is_guessed;
	// A waiting snapshot means that records were lost and the mappings have changed. When they
	// changed is unknown, so frames in those mappings cannot be trusted.
	if (process->snapshot.space && process->space->mappings.count && walk->frames.count)
		cut_at_first_change(process, walk, ret);
	if (cursor_left(&stacks->interpreted)) {
		add_interpreted(stacks, process, ret);
		if (ret->end == STACK_WHOLE)
			interleave_thin(walk, max_depth - kernel->count);
	}
	fit_depth(walk, max_depth - kernel->count, max_depth >= MIN_DEPTH_FOR_GAP, ret);
	if (stacks->map.step_jit)
		claim_gaps(walk);
}

enum bpf_lack stacks_walk(struct stacks *stacks, struct live_process *process,
			  const struct record *record, const struct code_map *map,
			  struct sample *ret)
{
	stacks->map = *map;
	runtimes_join_walk(stacks->runtimes, live_process_key(process), record->time, &stacks->map);
	stacks->lack = BPF_LACKS_NOTHING;
	stacks->kernel_chain.count = stacks->walk.frames.count = 0;
	stacks->walk.is_guessed = false;
	stacks->interpreted = record->sample.interpreted;
	ret->walker = is_from_bpf(&record->sample) ? WALKER_BPF : stacks->config.walker;
	ret->end = STACK_NOT_ASKED;
	if (stacks->config.walker != WALKER_NONE)
		walk_both(stacks, process, record, ret);
	return stacks->lack;
}

void stacks_name(struct stacks *stacks, const struct record *record, struct sample *ret)
{
	const struct sample_record *sample = &record->sample;
	const struct walk *walk = &stacks->walk;
	struct namer *namer = stacks->namer;

	ret->stack = namer_name_walk(namer, record->cpu, &walk->frames);
	if (sample->mode == MODE_USER && walk->frames.count &&
	    raw_frame_is_native(walk->frames.items) &&
	    raw_frame_pc(walk->frames.items) != (sample->ip | PC_EXACT))
		use_precise_address(stacks, sample, ret);
	ret->stack = namer_push_kernel(namer, ret->stack, stacks->kernel_chain);
	if (sample->is_precise && sample->mode == MODE_KERNEL && stacks->kernel_chain.count &&
	    stacks->kernel_chain.items[0] != sample->ip)
		use_precise_address(stacks, sample, ret);

	if (sample->mode == MODE_GUEST)
		ret->stack = namer_push_unknown(namer, ret->stack, "[guest]");
	else if (!ret->stack && sample->mode == MODE_KERNEL)
		ret->stack =
			namer_push_kernel(namer, ID_NONE, (struct addresses){ &sample->ip, 1 });
	else if (!ret->stack && ret->is_outside)
		ret->stack = namer_push_unknown(namer, ID_NONE, OUTSIDE_NAME);
	else if (!ret->stack && ret->end == STACK_CUT_STALE)
		ret->stack = namer_push_unknown(namer, ID_NONE, "[unknown]");
	else if (!ret->stack)
		ret->stack = namer_push_user(namer, ID_NONE, sample->ip | PC_EXACT);
}
