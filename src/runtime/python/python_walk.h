/* Walks the frames of CPython. See interpreter_walk.h. */
#pragma once

#include "src/runtime/interpreter_walk.h"
#include "src/runtime/python/python_layout.h"

struct python_description {
	__u64 code_type; // the address of PyCode_Type
	struct python_layout layout;
};

struct python_walk {
	__u64 frame_address;  // of the next frame to report, or 0 after the last
	__u64 cframe;	      // 3.11's record of the dispatch loop that runs that frame
	__u64 file, file_key; // the latest file name that this walk has read, and its hash
	union object frame, code, object;
} __attribute__((may_alias));

_Static_assert(sizeof(struct python_description) <=
			       sizeof(((struct runtime_description *)0)->own) &&
		       sizeof(struct python_walk) <= INTERPRETER_STATE_SIZE,
	       "the walk has room for them");

#define PYTHON_INSTRUCTION_SIZE 2
#define PYTHON_REFERENCE_TAGS 3ULL // from 3.14 on, the low bits of a frame's pointer to its code
#define PYTHON_NO_POSITION 0xffffffff

/*
 * CPython keeps each thread's state under a pthread key. Which key is hard to find out, so we try
 * the values of the first keys. glibc has them in its struct pthread, each after a small sequence
 * number. musl has a pointer to an array of them.
 */
#define PYTHON_KEY_WORDS (OBJECT_SIZE / 8)
#ifdef REGISTER_LINK
// On arm64 that struct ends at the thread pointer, and its size varies with glibc's version.
#define GLIBC_KEY_VALUES (-0x630)
#define MUSL_KEY_VALUES (-0x58)
#define MAX_PTHREAD_OFFSET 4096
#else
#define GLIBC_KEY_VALUES 0x310
#define MUSL_KEY_VALUES 0x80
#define MAX_PTHREAD_OFFSET 0
#endif
#define LOWEST_ADDRESS 0x10000

WALKER_FUNCTION const struct python_description *python_of(const struct interpreter_walk *walk)
{
	return (const struct python_description *)walk->runtime.own;
}

/* The first of the key values at @values that is this thread's state, or 0. */
WALKER_FUNCTION __u64 python_find_state(struct interpreter_walk *walk, __u64 values)
{
	struct python_walk *python = (struct python_walk *)walk->state;
	__u64 thread_id = python_of(walk)->layout.thread_id;

	if (!object_read(walk, &python->object, OBJECT_SIZE, values))
		return 0;
	WALKER_LOOP
	for (int i = 0; i < PYTHON_KEY_WORDS; i++) {
		__u64 state = python->object.words[i];

		// A thread's ID is its pthread_self().
		if (state >= LOWEST_ADDRESS &&
		    walk->thread_pointer - target_word(walk, state + thread_id) <=
			    MAX_PTHREAD_OFFSET)
			return state;
	}
	return 0;
}

WALKER_FUNCTION int python_go_to(struct interpreter_walk *walk, __u64 address)
{
	struct python_walk *python = (struct python_walk *)walk->state;

	python->frame_address = address;
	return !address ||
	       object_read(walk, &python->frame, python_of(walk)->layout.frame_size, address);
}

WALKER_FUNCTION int python_begin(struct interpreter_walk *walk)
{
	const struct python_layout *layout = &python_of(walk)->layout;
	struct python_walk *python = (struct python_walk *)walk->state;
	__u64 self = walk->thread_pointer, frame;
	__u64 state = python_find_state(walk, self + GLIBC_KEY_VALUES);

	python->file = 0;
	if (!state)
		state = python_find_state(walk, target_word(walk, self + MUSL_KEY_VALUES));
	if (!state)
		return INTERPRETER_DONE;
	if (layout->thread_cframe) {
		python->cframe = target_word(walk, state + layout->thread_cframe);
		frame = target_word(walk, python->cframe + layout->cframe_frame);
	} else {
		frame = target_word(walk, state + layout->thread_frame);
	}
	if (!frame)
		return INTERPRETER_DONE;
	return python_go_to(walk, frame) ? INTERPRETER_HAS_FRAME : INTERPRETER_FAILED;
}

/* From 3.12 on, the dispatch loop starts each group with a frame on its own stack. */
WALKER_FUNCTION int python_is_at_entry(const struct interpreter_walk *walk)
{
	const struct python_layout *layout = &python_of(walk)->layout;
	const struct python_walk *python = (const struct python_walk *)walk->state;

	return layout->entry_owner && python->frame_address &&
	       object_byte(&python->frame, layout->frame_owner) >= layout->entry_owner;
}

/* The offset in bytes of the instruction that the frame is at, in the bytecode of @code. */
WALKER_FUNCTION __u32 python_position(struct interpreter_walk *walk, __u64 code)
{
	const struct python_layout *layout = &python_of(walk)->layout;
	const union object *frame = &((const struct python_walk *)walk->state)->frame;

	if (!layout->code_instructions) {
		__s32 last = (__s32)object_half(frame, layout->frame_position);

		if (last < 0)
			return PYTHON_NO_POSITION;
		return layout->minor_version < 10 ? last : last * PYTHON_INSTRUCTION_SIZE;
	}

	__u64 start = code + layout->code_instructions;
	__u32 copy =
		layout->frame_bytecode_index ? object_half(frame, layout->frame_bytecode_index) : 0;

	// Without the GIL, each thread runs and specializes its own copy of the bytecode.
	if (copy)
		start = target_word(walk, target_word(walk, code + layout->code_bytecode_copies) +
						  layout->bytecode_copies_entries + 8ULL * copy);

	__u64 position = object_word(frame, layout->frame_position) - start;

	return position < PYTHON_NO_POSITION ? position : PYTHON_NO_POSITION;
}

WALKER_FUNCTION int python_step(struct interpreter_walk *walk)
{
	const struct python_layout *layout = &python_of(walk)->layout;
	struct python_walk *python = (struct python_walk *)walk->state;
	struct interpreted_frame *ret = &walk->frame;

	ret->address = python->frame_address;
	if (!ret->address)
		return INTERPRETER_DONE;
	if (!python_is_at_entry(walk)) {
		ret->function =
			object_word(&python->frame, layout->frame_code) & ~PYTHON_REFERENCE_TAGS;
		ret->position = python_position(walk, ret->function);
		// Up to 3.10, each frame has a dispatch loop of its own.
		ret->ends_group = layout->minor_version <= 10;
		if (layout->frame_is_entry && object_byte(&python->frame, layout->frame_is_entry)) {
			ret->ends_group = 1;
			ret->anchor = python->cframe;
			python->cframe =
				target_word(walk, python->cframe + layout->cframe_previous);
		}
		if (!python_go_to(walk, object_word(&python->frame, layout->frame_previous)))
			return INTERPRETER_FAILED;
		if (!python_is_at_entry(walk))
			return INTERPRETER_HAS_FRAME;
	}
	ret->ends_group = 1;
	ret->anchor = python->frame_address;
	return python_go_to(walk, object_word(&python->frame, layout->frame_previous))
		       ? INTERPRETER_HAS_FRAME
		       : INTERPRETER_FAILED;
}

struct python_text {
	__u64 address, size;
	__u32 width; // of a character, in bytes
};

/* Read the header of the string at @address into python->object. */
WALKER_FUNCTION int python_read_string(struct interpreter_walk *walk, __u64 address,
				       struct python_text *ret)
{
	const struct python_layout *layout = &python_of(walk)->layout;
	union object *string = &((struct python_walk *)walk->state)->object;

	if (!object_read(walk, string, layout->string_ascii_size, address))
		return 0;

	__u32 state = object_half(string, layout->string_state);
	int is_ascii = state >> layout->state_ascii_bit & 1;

	ret->width = state >> layout->state_kind_bit & 7;
	ret->size = object_word(string, layout->string_length) * ret->width;
	ret->address =
		address + (is_ascii ? layout->string_ascii_size : layout->string_compact_size);
	return state >> layout->state_compact_bit & 1;
}

WALKER_FUNCTION int python_add_to_key(struct interpreter_walk *walk, __u64 string)
{
	const struct python_walk *python = (const struct python_walk *)walk->state;
	struct python_text text;

	if (!python_read_string(walk, string, &text))
		return 0;

	// A string that has been used as a key knows its own hash, which saves reading its text.
	__u64 hash = object_word(&python->object, python_of(walk)->layout.string_hash);

	if (hash == ~0ULL)
		return key_add_text(walk, text.address, text.size);
	key_add(walk, hash);
	return 1;
}

/* A program that embeds Python can have its own copy of PyCode_Type, so the name counts too. */
WALKER_FUNCTION int python_is_code_type(struct interpreter_walk *walk, __u64 type)
{
	const __u64 code = 'c' | 'o' << 8 | 'd' << 16 | (__u64)'e' << 24;

	if (type == python_of(walk)->code_type)
		return 1;

	__u64 name = target_word(walk, type + python_of(walk)->layout.type_name);

	return (target_word(walk, name) & 0xffffffffffULL) == code;
}

/* Neighbouring frames are often of one file, whose name is then read only once. */
WALKER_FUNCTION int python_add_file_to_key(struct interpreter_walk *walk, __u64 file)
{
	struct python_walk *python = (struct python_walk *)walk->state;
	__u64 key = walk->key;

	if (file != python->file || !file) {
		walk->key = walk->seed;
		if (!python_add_to_key(walk, file))
			return 0;
		python->file = file;
		python->file_key = walk->key;
	}
	walk->key = key_with(key, python->file_key);
	return 1;
}

WALKER_FUNCTION int python_identify(struct interpreter_walk *walk)
{
	const struct python_layout *layout = &python_of(walk)->layout;
	union object *code = &((struct python_walk *)walk->state)->code;

	if (!object_read(walk, code, layout->code_size, walk->frame.function) ||
	    !python_is_code_type(walk, object_word(code, layout->object_type)))
		return 0;

	__u64 name = object_word(code, layout->code_name);
	__u64 file = object_word(code, layout->code_file);
	__u64 check = key_with(key_with(name, file), object_word(code, layout->code_lines));

	walk->check = key_with(check, object_half(code, layout->code_first_line)) | 1;
	key_add(walk, walk->check);
	return python_add_to_key(walk, name) && python_add_file_to_key(walk, file);
}

WALKER_FUNCTION int python_define_text(struct interpreter_walk *walk, enum piece_kind kind,
				       __u64 string)
{
	struct python_text text;

	return python_read_string(walk, string, &text) &&
	       define_piece(walk, kind, text.width, text.address, text.size);
}

WALKER_FUNCTION int python_define(struct interpreter_walk *walk)
{
	const struct python_layout *layout = &python_of(walk)->layout;
	const union object *code = &((const struct python_walk *)walk->state)->code;
	__u64 lines = object_word(code, layout->code_lines), size;

	walk->definition.first_line = object_half(code, layout->code_first_line);
	return python_define_text(walk, PIECE_NAME, object_word(code, layout->code_name)) &&
	       python_define_text(walk, PIECE_FILE, object_word(code, layout->code_file)) &&
	       target_read(walk, &size, sizeof(size), lines + layout->bytes_size) &&
	       define_piece(walk, PIECE_LINES, 0, lines + layout->bytes_data, size);
}
