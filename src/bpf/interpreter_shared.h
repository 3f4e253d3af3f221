/*
 * The walk of an interpreter's frames, as BPF and user space share it.
 *
 * An interpreter keeps its frames in a list of its own, apart from the native stack. BPF walks that
 * list first, and user space later puts each group of frames where its dispatch loop stands.
 *
 * Functions are freed and their addresses used again, often before user space sees a sample. So a
 * frame names its function by a key, which is a hash of what the function is called and where it is
 * defined. The first time that BPF meets a key, it sends the function's definition: copies of those
 * strings. Only if it cannot, as when a page is not resident, does the frame hold the function's
 * address and a check value, for user space to read the function itself.
 */
#pragma once

#include "src/bpf/code_range.h"
#include "src/bpf/walker_shared.h"
#include "src/unwind/raw_frame.h"

#define DEFINED_KEYS (1 << 17)	       // how many keys BPF remembers having defined
#define DEFINITION_RING_SIZE (1 << 20) // bytes
#define DEFINITION_MAX_TEXT 1024       // a longer name or path is cut
#define DEFINITION_MAX_PIECE 8192      // also the offset below which a piece must start
#define INTERPRETER_STATE_SIZE 1024

enum piece_kind {
	PIECE_NAME,
	PIECE_SCOPE, // the class, for a language that keeps it apart from the name
	PIECE_FILE,
	PIECE_LINES, // the table that gives the line of a position
	PIECE_COUNT,
};

/** Some bytes that were copied out of the target. Only their runtime knows what @form means. */
struct piece {
	__u16 offset, size;
	__u32 form;
};

/** Only @size of the @bytes are sent. */
struct definition {
	__u64 key;
	__u32 first_line;
	__u32 size;
	struct piece pieces[PIECE_COUNT];
	__u8 bytes[2 * DEFINITION_MAX_PIECE];
};

#define DEFINITION_HEAD_SIZE __builtin_offsetof(struct definition, bytes)

/** What a step of the walk has found. */
struct interpreted_frame {
	__u64 address;	// of the frame itself, by which a cycle is noticed
	__u64 function; // its address in the target, or 0 for a frame that is not shown
	__u32 position; // in the function; the runtime turns it into a line
	// If the function alone does not tell its name, the address of what does, such as its
	// class. Such a frame has no anchor.
	__u64 scope;

	// The frames that one call of the dispatch loop runs are a group, and this is its
	// outermost.
	__u32 ends_group;
	__u64 anchor; // if known, an address in the native frame of that call
	__u64 flags;  // see below
};

// The frame is the garbage collector, and has no function.
#define INTERPRETED_IS_COLLECTOR (1ULL << 41)
// The frame and all its callers ran on another native stack, which has switched to this one.
#define INTERPRETED_ON_OTHER_STACK (1ULL << 42)
// The position is right only if the dispatch loop runs the frame, and not generated code.
#define INTERPRETED_POSITION_NEEDS_LOOP (1ULL << 43)
// If the thread was interrupted in generated code, this innermost frame is not yet filled in.
#define INTERPRETED_STALE_IF_COMPILED (1ULL << 45)

// The last word of the raw frame is a scope, and not an anchor. interpreted_to_raw() sets this.
#define INTERPRETED_HAS_SCOPE (1ULL << 44)

#define COLLECTOR_NAME "[garbage collector]"
#define COLLECTOR_KEY 2 // the keys of functions are odd

enum interpreter_step {
	INTERPRETER_FAILED,
	INTERPRETER_HAS_FRAME,
	INTERPRETER_DONE,
};

struct interpreter_walk {
	__u64 environment; // in BPF the slot of the scratch buffer; in user space a pointer
	struct runtime_description runtime;
	__u64 thread_pointer;
	struct frame native; // the thread's innermost native frame, which has its registers
	__u64 state[INTERPRETER_STATE_SIZE / 8]; // the runtime's own

	struct interpreted_frame frame;
	__u64 check; // a hash of the function object's own fields, or 0 if it is no function
	__u64 key;
	struct definition definition;

	// The rest belongs to the loop that calls the walker.
	__u64 seed;
	__u64 last_identified; // a hash of the frame that @check, @key and @is_defined are for
	__u32 is_defined;
	__u32 steps;
	__u64 landmark; // the address of an earlier frame
};

static inline __u64 key_with(__u64 key, __u64 word)
{
	key = (key ^ word) * 0x9e3779b97f4a7c15ULL;
	return key ^ key >> 29;
}

/**
 * Call once for each frame. A cycle leads back to the landmark once landmarks are far enough apart.
 */
static inline int interpreter_walk_has_cycled(struct interpreter_walk *walk)
{
	if (walk->frame.address == walk->landmark)
		return 1;
	walk->steps++;
	if (!(walk->steps & (walk->steps - 1)))
		walk->landmark = walk->frame.address;
	return 0;
}

/** Whether @frame belongs in the record, because it is shown or ends a group. */
static inline int interpreted_is_kept(const struct interpreted_frame *frame)
{
	return frame->function || frame->ends_group || (frame->flags & INTERPRETED_IS_COLLECTOR);
}

/*
 * The value of a raw frame of an interpreter holds its position, its runtime, its flags, and
 * whether it ends a group. Its words are the key (RAW_INTERPRETED) or the function and the check
 * value (RAW_UNDEFINED), and then the anchor, if there is one. A key of 0 is a frame that is not
 * shown.
 */
#define INTERPRETED_RUNTIME_SHIFT 32
#define INTERPRETED_ENDS_GROUP (1ULL << 40)

static inline struct raw_frame interpreted_to_raw(const struct interpreter_walk *walk)
{
	const struct interpreted_frame *frame = &walk->frame;
	__u64 value = frame->position | walk->runtime.id << INTERPRETED_RUNTIME_SHIFT |
		      frame->flags | (frame->ends_group ? INTERPRETED_ENDS_GROUP : 0);
	__u64 anchors = frame->anchor != 0;
	__u64 no_key = frame->flags & INTERPRETED_IS_COLLECTOR ? COLLECTOR_KEY : 0;

	if (frame->function && !walk->is_defined && frame->scope)
		return (struct raw_frame){ raw_frame_head(RAW_UNDEFINED,
							  value | INTERPRETED_HAS_SCOPE, 3),
					   { frame->function, walk->check, frame->scope } };
	if (frame->function && !walk->is_defined)
		return (struct raw_frame){ raw_frame_head(RAW_UNDEFINED, value, 2 + anchors),
					   { frame->function, walk->check, frame->anchor } };
	return (struct raw_frame){ raw_frame_head(RAW_INTERPRETED, value, 1 + anchors),
				   { frame->function ? walk->key : no_key, frame->anchor } };
}

static inline struct raw_frame managed_gap(__u64 runtime)
{
	return (struct raw_frame){
		.head = raw_frame_head(RAW_MANAGED_GAP, runtime << INTERPRETED_RUNTIME_SHIFT, 0)
	};
}

static inline struct raw_frame collector_frame(__u64 runtime)
{
	__u64 value = runtime << INTERPRETED_RUNTIME_SHIFT | INTERPRETED_IS_COLLECTOR;

	return (struct raw_frame){ raw_frame_head(RAW_INTERPRETED, value, 1), { COLLECTOR_KEY } };
}

/** A hash of the function and the position of a RAW_INTERPRETED @frame, which settle its name. */
static inline __u64 interpreted_identity(const struct raw_frame *frame)
{
	return key_with(key_with(0, frame->head), frame->words[0]);
}

static inline __u32 interpreted_position(const struct raw_frame *frame)
{
	return (__u32)raw_frame_value(frame);
}

static inline __u32 interpreted_runtime(const struct raw_frame *frame)
{
	return (__u8)(raw_frame_value(frame) >> INTERPRETED_RUNTIME_SHIFT);
}

static inline __u64 interpreted_scope(const struct raw_frame *frame)
{
	return raw_frame_value(frame) & INTERPRETED_HAS_SCOPE ? frame->words[2] : 0;
}

static inline __u64 interpreted_anchor(const struct raw_frame *frame)
{
	__u32 index = raw_frame_kind(frame) == RAW_UNDEFINED ? 2 : 1;

	return raw_frame_word_count(frame) > index && !interpreted_scope(frame)
		       ? frame->words[index]
		       : 0;
}
