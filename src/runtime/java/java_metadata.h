/*
 * What the walker knows about a HotSpot JVM, and how it finds a block of code or identifies a
 * method. Nothing here depends on the CPU. Compiled for BPF and for user space; see jit_walk.h.
 */
#pragma once

#include "src/bpf/interpreter_shared.h"
#include "src/runtime/jit_walk.h"

#define JAVA_MAX_HEAPS 4
#define JAVA_BLOCK_SIZE 512 // room for the header of a heap block and of its nmethod
#define JAVA_MAX_HOPS 64
#define JAVA_FREE_SEGMENT 0xff

/**
 * A CodeHeap. Its map has a byte for each segment: how far to go back towards the block's start.
 */
struct java_heap {
	__u64 start, size, segment_map;
};

struct java_description {
	__u64 code_start, code_size; // of the code cache; 0 until the JVM has made it
	__u64 interpreter_start, interpreter_size;
	__u64 call_stub_return;	     // where a call from the JVM into Java returns to
	__u64 text_start, text_size; // of libjvm.so
	struct java_heap heaps[JAVA_MAX_HEAPS];
	__u64 symbol_mask; // for the first word of a Symbol; clears its reference count

	// Offsets from the start of a heap block, in which a CodeBlob follows the header.
	__u16 block_is_used, blob, blob_name, blob_header_size, blob_frame_size, blob_end;
	__u16 compile_id, original_pc, deopt_handlers[2], stubs_offset, nmethod_end;

	// Offsets in Method, ConstMethod, ConstantPool and Klass.
	__u16 const_method, constants, method_indexes, pool_holder, class_name;

	__u8 segment_bits;
	__u8 release;		    // 8, 11, 17...
	__u8 has_relative_handlers; // they are offsets in the nmethod, and not addresses
	__u8 is_refused;
};

_Static_assert(sizeof(struct java_description) <= sizeof(((struct runtime_description *)0)->own),
	       "fits the arena's description");

/** The forms of a raw frame. */
enum java_form {
	// The address is the Method. The words are its check value, which is 0 if it could not be
	// read, and the bytecode pointer that is saved in the frame.
	JAVA_INTERPRETED,
	JAVA_INTERPRETED_RUNNING, // a third word holds the register for the bytecode pointer

	// The address is the pc. The word holds the compile ID, above the pc's offset in the
	// nmethod.
	JAVA_COMPILED_RUNNING,
	JAVA_COMPILED_EDGE,	 // in the prologue or the epilogue, where nothing is inlined
	JAVA_COMPILED_CALLING,	 // it has called a Java method, so the pc must be a safepoint
	JAVA_COMPILED_RETURNING, // it has called other code

	JAVA_STUB,	  // the address is that of its name
	JAVA_INTERPRETER, // of which only the pc is known
	JAVA_HEAP_FRAMES, // stands for the frames that a virtual thread has left in the heap
	JAVA_LOST,	  // code that has been freed
};

enum java_callee {
	JAVA_CALLED_NATIVE,
	JAVA_CALLED_STUB,
	JAVA_CALLED_METHOD,
};

struct java_state {
	// java_find_blob() takes @address, and sets @blob and @block.
	__u64 address, blob;
	union {
		__u64 words[JAVA_BLOCK_SIZE / 8];
		__u32 halves[JAVA_BLOCK_SIZE / 4];
		__u16 quarters[JAVA_BLOCK_SIZE / 2];
		__u8 bytes[JAVA_BLOCK_SIZE];
	} block;

	// java_check_method() takes @method, and sets @check.
	__u64 method, check;

	__u64 slot;	// where the search for a return address begins
	__u64 last_sp;	// the stack pointer that the previous step has left
	__u64 other_sp; // after a stub, what that may be instead, or 0
	__u32 callee;	// an enum java_callee
};

_Static_assert(sizeof(struct java_state) <= JIT_STATE_SIZE, "fits the walk");

JIT_INLINE const struct java_description *java_in(const struct jit_walk *walk)
{
	return (const void *)walk->runtime.own;
}

JIT_INLINE struct java_state *java_state_in(struct jit_walk *walk)
{
	return (void *)walk->state;
}

JIT_INLINE int java_is_code(const struct jit_walk *walk, __u64 address)
{
	return address - java_in(walk)->code_start < java_in(walk)->code_size;
}

JIT_INLINE int java_is_interpreter(const struct jit_walk *walk, __u64 address)
{
	return address - java_in(walk)->interpreter_start < java_in(walk)->interpreter_size;
}

/* Fields of the block that was found last. The remainders prove the bounds to the verifier. */
JIT_INLINE __u64 java_block_word(struct jit_walk *walk, __u32 offset)
{
	return java_state_in(walk)->block.words[offset % JAVA_BLOCK_SIZE / 8];
}

JIT_INLINE __u32 java_block_half(struct jit_walk *walk, __u32 offset)
{
	return java_state_in(walk)->block.halves[offset % JAVA_BLOCK_SIZE / 4];
}

/** Whether the blob is a compiled method. No other kind of blob has a header of that size. */
JIT_INLINE int java_is_nmethod(struct jit_walk *walk)
{
	const struct java_description *java = java_in(walk);

	return java_state_in(walk)->block.quarters[java->blob_header_size % JAVA_BLOCK_SIZE / 2] ==
	       java->nmethod_end - java->blob;
}

JIT_INLINE int java_read_block(struct jit_walk *walk, __u64 block, __u32 size)
{
	return jit_read(walk, java_state_in(walk)->block.bytes, size % JAVA_BLOCK_SIZE, block);
}

/**
 * Find the CodeBlob that holds state->address, and copy its header. Returns whether there is one.
 */
JIT_FUNCTION(JAVA, java_find_blob)
{
	const struct java_description *java = java_in(walk);
	struct java_state *state = java_state_in(walk);
	struct java_heap heap = { 0 };
	__u8 *hop = state->block.bytes;

	for (int i = 0; i < JAVA_MAX_HEAPS; i++)
		if (state->address - java->heaps[i].start < java->heaps[i].size)
			heap = java->heaps[i];

	__u64 entry = heap.segment_map + ((state->address - heap.start) >> java->segment_bits);

	*hop = 1;
	JIT_LOOP
	for (int i = 0; i < JAVA_MAX_HOPS && *hop; i++) {
		if (!jit_read(walk, hop, 1, entry))
			return 0;
		entry -= *hop;
		if (*hop == JAVA_FREE_SEGMENT)
			return 0;
	}

	__u64 block = heap.start + ((entry - heap.segment_map) << java->segment_bits);

	if (*hop || !heap.size || !java_read_block(walk, block, java->blob_end) ||
	    !state->block.bytes[java->block_is_used % JAVA_BLOCK_SIZE])
		return 0;
	state->blob = block + java->blob;
	return !java_is_nmethod(walk) || java_read_block(walk, block, java->nmethod_end);
}

enum java_place {
	JAVA_IN_FREE_MEMORY,
	JAVA_IN_INTERPRETER,
	JAVA_IN_NMETHOD,
	JAVA_IN_STUB,
};

/** What @address in the code cache belongs to. For the last two, the blob is found. */
JIT_INLINE enum java_place java_classify(struct jit_walk *walk, __u64 address)
{
	struct java_state *state = java_state_in(walk);
	__u64 interpreter = java_in(walk)->interpreter_start;

	if (java_is_interpreter(walk, address))
		return JAVA_IN_INTERPRETER;
	state->address = address;
	if (!java_find_blob(walk))
		return JAVA_IN_FREE_MEMORY;
	// The JVM may have been halfway through generating its interpreter when we took its size.
	if (state->blob < interpreter && interpreter < address)
		return JAVA_IN_INTERPRETER;
	return java_is_nmethod(walk) ? JAVA_IN_NMETHOD : JAVA_IN_STUB;
}

/**
 * Set state->check to a hash of what tells state->method from a later method at the same address,
 * or to 0 if that cannot be read. A Symbol starts with its length and a random number.
 */
JIT_FUNCTION(JAVA, java_check_method)
{
	const struct java_description *java = java_in(walk);
	struct java_state *state = java_state_in(walk);
	__u64 const_method = jit_word(walk, state->method + java->const_method);
	__u64 pool = jit_word(walk, const_method + java->constants);
	__u64 holder = jit_word(walk, pool + java->pool_holder);
	__u64 name = jit_word(walk, holder + java->class_name);
	__u64 identity = jit_word(walk, name) & java->symbol_mask;
	__u64 indexes = jit_word(walk, const_method + java->method_indexes);

	state->check = key_with(key_with(key_with(const_method, name), identity), indexes) | 1;
	if (!identity)
		state->check = 0;
	return 0;
}

/** Note the compiled frame at @pc in the nmethod that was found last. */
JIT_INLINE void java_found_compiled(struct jit_walk *walk, enum java_form form, __u64 pc)
{
	walk->found.head = jit_frame_head(walk, form, pc, 1);
	walk->found.words[0] = (__u64)java_block_half(walk, java_in(walk)->compile_id) << 32 |
			       (__u32)(pc - java_state_in(walk)->blob);
}

/** What tells an nmethod from any other that the JVM has had. */
struct java_nmethod_id {
	__u64 address, compile_id;
};

/** The nmethod of a @frame that java_found_compiled() has noted. */
JIT_INLINE struct java_nmethod_id java_nmethod_of(const struct raw_frame *frame)
{
	return (struct java_nmethod_id){ jit_frame_address(frame) - (__u32)frame->words[0],
					 frame->words[0] >> 32 };
}

/** Note the frame of the stub that was found last. */
JIT_INLINE void java_found_stub(struct jit_walk *walk)
{
	walk->found.head =
		jit_frame_head(walk, JAVA_STUB, java_block_word(walk, java_in(walk)->blob_name), 0);
}
