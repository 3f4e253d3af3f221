/* Names the raw frames of a HotSpot JVM, from its memory. */
#pragma once

#include "base/buffer.h"
#include "base/string_pool.h"
#include "base/table.h"
#include "src/runtime/java/java_layout.h"
#include "src/runtime/java/java_metadata.h"

struct java_nmethod_seen {
	struct java_nmethod_id id;
	u64 time; // of the first sample in it
};

/** A method and a place in it, as an nmethod's debug information describes them. */
struct java_scope {
	struct java_nmethod_id nmethod;
	u32 offset, caller; // among the nmethod's scopes; @caller is 0 for the outermost
	string_id name, file;
	u32 first_line, line;
};

struct java_namer {
	struct java_layout layout;
	u64 library_start, library_size; // of libjvm.so, which holds the names of the stubs
	TABLE(struct java_nmethod_seen) nmethods;
	TABLE(struct java_scope) scopes;
	struct string_pool texts; // of the scopes

	// Working memory.
	byte_buffer class, name, signature, table, function, file;
};

/** The caller fills in the layout and the library. */
void java_namer_init(struct java_namer *namer);
void java_namer_deinit(struct java_namer *namer);

/** This is name() of struct jit_runtime. */
enum jit_naming java_name(struct java_namer *namer, struct jit_walk *walk,
			  const struct raw_frame *frame);
