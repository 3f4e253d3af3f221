/* What the readers of the text formats share. */
#pragma once

#include "profile/reader.h"

/** The stack that is being read, and where it goes. */
struct text_reader {
	const struct sink *sink;
	const char *name;
	struct error *error;
	u64 line_number;

	struct sample sample;
	id_vector locations; // innermost first
	u64 stack_line;	     // where it began, or 0 between stacks
	u64 stacks;	     // that have been handed on

	// What one format or another has to remember.
	id_vector by_string; // a frame's location, or an event's first spelling
	u64 first_time, last_address;
	u32 innermost;	  // the first location at that address
	bool inlined;	  // the last frame was, and gives way to an outer one at its address
	u64 heading_line; // of DTrace's table of probes
};

struct text_format {
	const char *name;

	/** Whether @line, which it may write to, can only be of this format. */
	bool (*is_sign)(char *line);

	/** Gets every line, without blanks at its end. Only shell prompts are kept from it. */
	int (*take_line)(struct text_reader *reader, char *line);
	bool ends_stacks_itself; // so an open one at the end is cut off
};

extern const struct text_format folded_format, perf_script_format, dtrace_format, bpftrace_format;

/** Fail with "NAME, line N: @problem", unless no stack has begun yet, and so this is a banner. */
int text_refuse(struct text_reader *reader, const char *problem);

/** The whole of @text as a count. */
bool text_count(const char *text, u64 *ret);

/** Cut "+0x1f" or "+31" off @name, and return that offset. */
u64 text_cut_offset(char *name);

/** The location for a frame. @image may be NULL. */
u32 text_location(struct text_reader *reader, const char *image, enum image_kind kind,
		  const char *function, u64 offset);

/** Add the caller of the frames so far. */
void text_add_frame(struct text_reader *reader, u32 location);
void text_set_event(struct text_reader *reader, const char *name, const char *unit);
void text_set_thread(struct text_reader *reader, const char *comm, u32 pid, u32 tid);

/** Of the keys beside a stack, the first word is the comm, and the first number the PID. */
void text_take_keys(struct text_reader *reader, const char *text, const char *separators);

/** Hand on the stack as @count samples. */
int text_end_stack(struct text_reader *reader, u64 count);

static inline char *skip_blanks(char *text)
{
	return text + strspn(text, " \t");
}

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"

/** Whether @text has nothing but @characters, and at least one. */
static inline bool is_made_of(const char *text, const char *characters)
{
	return *text && !text[strspn(text, characters)];
}
