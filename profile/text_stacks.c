#include "profile/text_stacks.h"

#include <ctype.h>

#include "base/decompress.h"
#include "base/text.h"
#include "profile/text_format.h"

#define MAX_BANNER_LINES 100000
#define MAX_COUNT (UINT64_C(1) << 53)

struct lines {
	struct cursor rest;
	byte_buffer line;
};

static void lines_deinit(struct lines *lines)
{
	vector_deinit(&lines->line);
}

static int fail_at_line(const struct text_reader *reader, u64 line, int err, const char *problem)
{
	return fail(reader->error, err, "%s, line %" PRIu64 ": %s", reader->name, line, problem);
}

int text_refuse(struct text_reader *reader, const char *problem)
{
	if (!reader->stacks && !reader->locations.count)
		return 0;
	return fail_at_line(reader, reader->line_number, -EBADMSG, problem);
}

bool text_count(const char *text, u64 *ret)
{
	*ret = strtoull(text, NULL, 10);
	return is_made_of(text, DIGITS) && *ret <= MAX_COUNT;
}

u64 text_cut_offset(char *name)
{
	char *plus = strrchr(name, '+');
	const char *hex = plus ? string_after(plus, "+0x") : NULL;

	if (!plus || plus == name || !is_made_of(hex ?: plus + 1, hex ? HEX_DIGITS : DIGITS))
		return 0;
	*plus = '\0';
	return strtoull(hex ?: plus + 1, NULL, hex ? 16 : 10);
}

u32 text_location(struct text_reader *reader, const char *image, enum image_kind kind,
		  const char *function, u64 offset)
{
	static const char *const unnamed[] = {
		[IMAGE_UNKNOWN] = "[user]",
		[IMAGE_ANONYMOUS] = "[jit]",
		[IMAGE_KERNEL_GENERATED] = "[kernel]",
		[IMAGE_INLINED] = "[inlined]",
	};
	struct profile *profile = reader->sink->profile;
	u32 image_row =
		profile_add(profile, images, profile_string(profile, image ?: unnamed[kind]),
			    .kind = kind, .names = NAMES_ALL);
	u32 function_row =
		profile_add(profile, functions, image_row,
			    .name = profile_string(profile, *function ? function : "[unknown]"));

	return profile_add(profile, locations, function_row, .offset = offset);
}

void text_add_frame(struct text_reader *reader, u32 location)
{
	reader->stack_line = reader->stack_line ?: reader->line_number;
	if (reader->locations.count <= READER_MAX_STACK_DEPTH)
		vector_push(&reader->locations, location);
}

void text_set_event(struct text_reader *reader, const char *name, const char *unit)
{
	struct profile *profile = reader->sink->profile;

	reader->sample.event = profile_add(profile, events, profile_string(profile, name),
					   profile_string(profile, "Imported from text"),
					   profile_string(profile, "No unit mask"),
					   profile_string(profile, unit), .period = 1);
}

void text_set_thread(struct text_reader *reader, const char *comm, u32 pid, u32 tid)
{
	struct profile *profile = reader->sink->profile;
	u32 process = profile_add(profile, processes, .pid = pid);

	reader->sample.thread =
		profile_add(profile, threads, process, tid, .comm = profile_string(profile, comm));
}

void text_take_keys(struct text_reader *reader, const char *text, const char *separators)
{
	const struct profile *profile = reader->sink->profile;
	const char *comm = profile_text(profile, profile->threads.rows[reader->sample.thread].comm);
	u64 pid = profile_process_of(profile, reader->sample.thread)->pid, number;
	SCOPED(string_list) string_list keys = { 0 };

	string_list_split(&keys, text, separators);
	vector_each(key, &keys) {
		if (text_count(*key, &number))
			pid = pid ?: number;
		else if (!*comm)
			comm = *key;
	}
	text_set_thread(reader, comm, pid, pid);
}

int text_end_stack(struct text_reader *reader, u64 count)
{
	const struct visitor *visitor = reader->sink->visitor;

	if (!reader->locations.count)
		text_add_frame(reader, text_location(reader, NULL, IMAGE_UNKNOWN, "", 0));
	if (reader->locations.count > READER_MAX_STACK_DEPTH)
		return fail_at_line(
			reader, reader->stack_line, -E2BIG,
			"a stack has more than 16384 frames; record with a smaller depth");

	struct sample sample = reader->sample;
	while (reader->locations.count)
		sample.stack = profile_add(reader->sink->profile, stacks, sample.stack,
					   reader->locations.items[--reader->locations.count]);
	sample.repeats = count - 1;
	reader->sample = (struct sample){ .event = sample.event };
	reader->stack_line = 0;
	reader->stacks++;
	return count ? VISIT(visitor, sample, &sample) : 0;
}

/* Returns 1 with the line in the buffer, 0 at the end, or an error. */
static int next_line(struct text_reader *reader, struct lines *lines)
{
	struct cursor *rest = &lines->rest;
	size_t length = 0, limit = MIN(cursor_left(rest), TEXT_MAX_LINE);

	if (!limit)
		return 0;
	reader->line_number++;
	while (length < limit && rest->at[length] != '\n' && rest->at[length] != '\r')
		length++;
	if (memchr(rest->at, 0, length))
		return fail_at_line(
			reader, reader->line_number, -EBADMSG,
			reader->line_number == 1
				? "this is not a recording, a perf.data or stacks as text; name "
				  "one of those"
				: "it has a NUL byte, so the file is damaged; save it again");
	if (length == TEXT_MAX_LINE)
		return fail_at_line(reader, reader->line_number, -E2BIG,
				    "it is longer than 4 MiB; record with a smaller depth");

	// Files that were joined have a mark each.
	size_t mark = length >= 3 && memcmp(rest->at, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
	byte_buffer *line = &lines->line;

	line->count = 0;
	buffer_add(line, rest->at + mark, length - mark);
	while (line->count && (isblank(*vector_last(line)) || *vector_last(line) == '\x1a'))
		line->count--;
	rest->at += length;
	if (cursor_left(rest) && cursor_u8(rest) == '\r' && cursor_left(rest) && *rest->at == '\n')
		rest->at++;
	return 1;
}

/* "$ ...", "# ...", "user@host:~$ ..." or "[user@host folder]# ...". */
static bool is_prompt_or_comment(const char *line)
{
	size_t length =
		line[0] == '[' ? strcspn(line, "]") + !!strchr(line, ']') : strcspn(line, " $#;");

	if (line[0] == '#' && !strchr(line, ';'))
		return true;
	return (line[length] == '$' || line[length] == '#') &&
	       (!line[length + 1] || line[length + 1] == ' ') &&
	       (!length || (memchr(line, '@', length) && strcspn(line, ":]") < length));
}

static int detect(struct text_reader reader, struct cursor text, const struct text_format **ret)
{
	static const struct text_format *const formats[] = { &bpftrace_format, &perf_script_format,
							     &folded_format, &dtrace_format };
	SCOPED(lines) struct lines lines = { .rest = text };
	int result = 0;

	*ret = &folded_format; // of which a line with one frame is no sure sign
	while (reader.line_number < MAX_BANNER_LINES && (result = next_line(&reader, &lines)) > 0) {
		for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
			AUTO_FREE char *line = string_copy(buffer_text(&lines.line));

			if (!is_prompt_or_comment(line) && formats[i]->is_sign(line)) {
				*ret = formats[i];
				return 0;
			}
		}
	}
	return MIN(result, 0);
}

static int read_lines(struct text_reader *reader, struct cursor text,
		      const struct text_format *format)
{
	SCOPED(lines) struct lines lines = { .rest = text };
	int result;

	while ((result = next_line(reader, &lines)) > 0) {
		char *line = buffer_text(&lines.line);

		if (!is_prompt_or_comment(line) && (result = format->take_line(reader, line)))
			return result;
	}
	if (result || !reader->stack_line)
		return result;
	if (format->ends_stacks_itself)
		return fail_at_line(reader, reader->stack_line, -EBADMSG,
				    "the stack that starts here has no count, so the file is cut "
				    "short; remove the stack, or save the file again");
	return format->take_line(reader, NULL);
}

static int check_is_text(const struct input *input, struct error *error)
{
	if (!input->head.count)
		return fail(error, -EBADMSG,
			    "%s is empty; name a file that 'opsample record' wrote", input->name);
	if (compression_of(input->head.items, input->head.count))
		return fail(error, -EBADMSG,
			    "%s is compressed; unpack it, or pipe it to --data - (pprof files "
			    "cannot be read)",
			    input->name);
	if (input_starts_with(input, "\xff\xfe") || input_starts_with(input, "\xfe\xff"))
		return fail(error, -EBADMSG,
			    "%s is in UTF-16; convert it with 'iconv -f UTF-16 -t UTF-8'",
			    input->name);
	return 0;
}

int text_stacks_read(struct input *input, const struct sink *sink, struct error *error)
{
	struct text_reader reader = { sink, input->name, .error = error };
	const struct text_format *format;
	struct cursor text;
	int err;

	if ((err = check_is_text(input, error)) || (err = input_map(input, &text, error)) ||
	    (err = detect(reader, text, &format)))
		return err;

	struct run run = {
		.began = input->modified,
		.target = profile_string(sink->profile, input->name),
		.command = profile_string(sink->profile, format->name),
		.cpu_model = profile_string(sink->profile, "unknown"),
	};

	err = VISIT(sink->visitor, begin_segment, &run) ?: read_lines(&reader, text, format);
	vector_deinit(&reader.locations);
	vector_deinit(&reader.by_string);
	sink->reading->bytes += cursor_left(&text);
	if (!err && !reader.stacks)
		return fail(error, -EBADMSG,
			    "%s is not a recording, a perf.data, folded stacks or the output of "
			    "perf script, DTrace or bpftrace; name one of those",
			    input->name);
	return err ?: VISIT(sink->visitor, end_segment, true);
}
