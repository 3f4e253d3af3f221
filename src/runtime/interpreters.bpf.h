/*
 * The loop that walks interpreters' frames in BPF, and sends the definitions of their functions.
 * The build adds it to walker.bpf.c. src/bpf/interpreter_shared.h explains the scheme.
 */
#pragma once

#include "src/bpf/frames.bpf.h"
#include "src/bpf/runtime_id.h"
#include "src/runtime/interpreter_list.h"

// As in walk.bpf.h, two short loops stand in for a long one.
#define FRAMES_PER_BATCH 32

// clang-format off
struct { MAP(BPF_MAP_TYPE_ARRAY, DEFINED_KEYS, __u64); } defined_keys SEC(".maps");
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, DEFINITION_RING_SIZE);
} definitions SEC(".maps");
// clang-format on

static __always_inline struct interpreter_walk *interpreter_walk_in(__u32 slot)
{
	struct scratch *work = element(&scratches, slot);

	return work ? &work->interpreter : 0;
}

PRIMITIVE int target_read(struct interpreter_walk *walk, void *bytes, __u32 size, __u64 address)
{
	(void)walk;
	return !bpf_probe_read_user(bytes, size, (void *)address);
}

/* The definition's bytes serve as a buffer, since a function is identified before it is defined. */
__noinline int hash_text(__u32 slot, __u64 address, __u64 size)
{
	struct interpreter_walk *walk = interpreter_walk_in(slot);

	if (!walk)
		return 0;

	__u64 *words = (__u64 *)walk->definition.bytes, key = key_with(walk->key, size);

	if (size > DEFINITION_MAX_TEXT)
		size = DEFINITION_MAX_TEXT;
	words[size / 8] = 0;
	if (!target_read(walk, words, size, address))
		return 0;
	ROLLED
	for (__u64 i = 0; i < DEFINITION_MAX_TEXT / 8 && i * 8 < size; i++)
		key = key_with(key, words[i]);
	walk->key = key;
	return 1;
}

PRIMITIVE int key_add_text(struct interpreter_walk *walk, __u64 address, __u64 size)
{
	return hash_text(walk->environment, address, size);
}

__noinline int copy_piece(__u32 slot, __u32 kind, __u32 form, __u64 address, __u64 size)
{
	struct interpreter_walk *walk = interpreter_walk_in(slot);

	if (!walk)
		return 0;

	struct definition *definition = &walk->definition;
	__u64 offset = definition->size;

	if (kind != PIECE_LINES && size > DEFINITION_MAX_TEXT)
		size = DEFINITION_MAX_TEXT;
	barrier_var(size);
	if (size > DEFINITION_MAX_PIECE)
		size = DEFINITION_MAX_PIECE;
	if (offset >= DEFINITION_MAX_PIECE || kind >= PIECE_COUNT)
		return 0;
	definition->pieces[kind] = (struct piece){ offset, size, form };
	definition->size += size;
	return target_read(walk, definition->bytes + offset, size, address);
}

PRIMITIVE int define_piece(struct interpreter_walk *walk, enum piece_kind kind, __u32 form,
			   __u64 address, __u64 size)
{
	return copy_piece(walk->environment, kind, form, address, size);
}

/*
 * Each function of each walker becomes a global function, which the verifier checks by itself. The
 * loader tells its runtime by its name; see src/bpf/walker_object.h.
 */
#define GLOBAL_FUNCTION(id, function)                                      \
	__noinline int function##_of_##id(__u32 slot)                      \
	{                                                                  \
		struct interpreter_walk *walk = interpreter_walk_in(slot); \
                                                                           \
		return walk ? function(walk) : 0;                          \
	}
#define GLOBAL_FUNCTIONS(id, language)           \
	GLOBAL_FUNCTION(id, language##_begin)    \
	GLOBAL_FUNCTION(id, language##_step)     \
	GLOBAL_FUNCTION(id, language##_identify) \
	GLOBAL_FUNCTION(id, language##_define)
EACH_INTERPRETER(GLOBAL_FUNCTIONS)

enum walker_call {
	CALL_BEGIN,
	CALL_STEP,
	CALL_IDENTIFY,
	CALL_DEFINE,
};

#define CASE_OF_WALKER(id, language)                                               \
	case RUNTIME_##id:                                                         \
		return call == CALL_BEGIN      ? language##_begin_of_##id(slot)    \
		       : call == CALL_STEP     ? language##_step_of_##id(slot)     \
		       : call == CALL_IDENTIFY ? language##_identify_of_##id(slot) \
					       : language##_define_of_##id(slot);

static __always_inline int call_walker(const struct interpreter_walk *walk, enum walker_call call)
{
	__u32 slot = walk->environment;

	switch (walk->runtime.id) {
		EACH_INTERPRETER(CASE_OF_WALKER)
	default:
		return INTERPRETER_DONE;
	}
}

/*
 * Find the key of the frame's function. Returns whether user space has or will get its definition.
 */
__noinline int announce_function(__u32 slot)
{
	struct scratch *work = element(&scratches, slot);

	if (!work)
		return 0;

	struct interpreter_walk *walk = &work->interpreter;

	walk->check = 0;
	walk->key = walk->seed;
	if (!call_walker(walk, CALL_IDENTIFY))
		return 0;
	walk->key |= 1; // 0 is for frames that are not shown

	// User space changes the salt when it wants all definitions again.
	__u64 mark = walk->key ^ arena_word(ARENA_DEFINITION_SALT);
	__u64 *recent = &work->recent_marks[(walk->key >> 32) % RECENT_MARKS];

	// Nearly every look into the large table misses the CPU's caches, so a small one comes
	// first.
	if (*recent == mark)
		return 1;

	__u64 *defined = element(&defined_keys, (walk->key >> 32) % DEFINED_KEYS);

	if (!defined || *defined == mark) {
		*recent = mark;
		return 1;
	}
	__builtin_memset(&walk->definition, 0, DEFINITION_HEAD_SIZE);
	walk->definition.key = walk->key;
	if (!call_walker(walk, CALL_DEFINE))
		return 0;

	__u64 size = DEFINITION_HEAD_SIZE + walk->definition.size;

	// User space reads this ring when a sample needs it, so there is nobody to wake up.
	barrier_var(size);
	if (size > sizeof(walk->definition) ||
	    bpf_ringbuf_output(&definitions, &walk->definition, size, BPF_RB_NO_WAKEUP))
		return 0;
	*defined = mark;
	return 1;
}

/* Add one frame to the record. Returns whether there may be more. */
__noinline int take_interpreted_frame(__u32 slot)
{
	struct scratch *work = element(&scratches, slot);

	if (!work)
		return 0;

	struct interpreter_walk *walk = &work->interpreter;
	const struct interpreted_frame *frame = &walk->frame;

	walk->frame = (struct interpreted_frame){ 0 };

	int step = call_walker(walk, CALL_STEP);

	if (step != INTERPRETER_HAS_FRAME || interpreter_walk_has_cycled(walk)) {
		work->sample.end = step == INTERPRETER_DONE ? WALK_WHOLE : WALK_UNREADABLE;
		return 0;
	}
	if (!interpreted_is_kept(frame))
		return 1;

	__u64 identity =
		key_with(key_with(key_with(0, frame->function), frame->scope), frame->position);

	if (frame->function && identity != walk->last_identified) {
		walk->last_identified = identity;
		walk->is_defined = announce_function(slot);
	}

	struct raw_frame raw = interpreted_to_raw(walk);

	return add_frame(work, raw.head, raw.words, RAW_MAX_WORDS);
}

__noinline int take_interpreted_frames(__u32 slot)
{
	ROLLED
	for (int i = 0; i < FRAMES_PER_BATCH; i++)
		if (!take_interpreted_frame(slot))
			return 0;
	return 1;
}

/* Add the frames of the runtime that is described at @offset in the arena, if it has a list. */
__noinline int walk_interpreter(__u32 slot, __u32 offset)
{
	struct scratch *work = element(&scratches, slot);

	if (!work)
		return 0;

	struct interpreter_walk *walk = &work->interpreter;
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 *words = (__u64 *)&walk->runtime;

	// The description holds addresses, so only a process and its forks have the same seed.
	walk->seed = arena_word(ARENA_KEY_SEED);
	ROLLED
	for (__u32 i = 0; i < DESCRIPTION_WORDS; i++) {
		words[i] = arena_word(offset + i);
		walk->seed = key_with(walk->seed, words[i]);
	}
	if (arena_word(ARENA_EPOCH) != work->snapshot.epoch)
		return 0;
	walk->environment = slot;
	walk->thread_pointer = thread_pointer(task);
	bpf_probe_read_kernel(&walk->native, sizeof(walk->native), &work->frame);
	walk->last_identified = walk->landmark = walk->steps = 0;
	work->depth = 0;
	work->sample.end = WALK_TOO_DEEP; // unless the walk finds its own end
	if (call_walker(walk, CALL_BEGIN) != INTERPRETER_HAS_FRAME)
		return 0;
	ROLLED
	for (int i = 0; i <= MAX_WALKED_FRAMES / FRAMES_PER_BATCH; i++)
		if (!take_interpreted_frames(slot))
			break;
	if (work->depth > settings.max_depth && work->sample.end == WALK_WHOLE)
		leave_gap(slot);

	struct raw_frame end = { .head = raw_frame_head(RAW_END_OF_LIST, work->sample.end, 0) };

	write_frame(work, &end, 0);
	return 0;
}
