/* Names the raw frames of a HotSpot JVM, from its memory. */
#pragma once

#include "base/buffer.h"
#include "base/table.h"
#include "src/runtime/java/java_layout.h"

struct java_nmethod_seen {
	u64 address, compile_id;
	u64 time; // of the first sample in it
};

struct java_namer {
	struct java_layout layout;
	u64 library_start, library_size; // of libjvm.so, which holds the names of the stubs
	TABLE(struct java_nmethod_seen) nmethods;

	// Working memory.
	byte_buffer class, name, signature, table, function, file;
};

/** The caller fills in the layout and the library. */
void java_namer_init(struct java_namer *namer);
void java_namer_deinit(struct java_namer *namer);

/** This is name() of struct jit_runtime. */
enum jit_naming java_name(struct java_namer *namer, struct jit_walk *walk,
			  const struct raw_frame *frame);
