/* Source lines and inlined calls from DWARF, through libdw. */
#pragma once

#include "symbolize/binary.h"

struct lines;

struct source_position {
	const char *inlined_function; // NULL in the function that is really there
	char *file;
	u32 line;
};

typedef VECTOR(struct source_position) source_positions;

void source_positions_deinit(source_positions *positions);

bool lines_are_in(const struct binary *binary);

/** Opens the file with @build_id that dwz left at @path, or returns NULL. */
typedef struct binary *shared_part_finder(void *context, const char *path, const char *build_id);

/** NULL if @binary, which is borrowed, has no usable DWARF. */
struct lines *lines_create(struct binary *binary, shared_part_finder *find, void *context);
void lines_destroy(struct lines *lines);

/** Add the position of @address, and if @with_inlines, those of the calls around it. */
void lines_find(struct lines *lines, u64 address, bool with_inlines, source_positions *ret);

/** A function of a relocatable file, such as a module. */
struct placed_function {
	u64 address;	  // for lines_find()
	u64 offset, size; // in its section
	const char *section;
};

/** Of several with that name, the one at @offset_hint of its section. */
bool lines_place_function(struct lines *lines, const char *name, u64 offset_hint,
			  struct placed_function *ret);
