/*
 * What perf script prints: "COMM [PID/]TID [[CPU]] [TIME:] [PERIOD] [EVENT:]", and then, on that
 * line or one to a line from the leaf on, "ADDRESS FUNCTION[+0xOFFSET] [(IMAGE)]".
 */
#include "profile/text_format.h"

#define MAX_COMM 64

struct heading {
	char *comm, *event, *rest;
	u64 pid, tid, cpu, time, period;
};

static size_t word_length(const char *word)
{
	return strcspn(word, " \t");
}

static char *next_word(char *word)
{
	return skip_blanks(word + word_length(word));
}

static bool word_is_made_of(const char *word, const char *characters)
{
	return word_length(word) && strspn(word, characters) == word_length(word);
}

static bool is_time(const char *word)
{
	size_t seconds = strspn(word, DIGITS);

	return seconds && word[seconds] == '.' &&
	       word[seconds + 1 + strspn(word + seconds + 1, DIGITS)] == ':';
}

static bool is_cpu(const char *word)
{
	return word[0] == '[' && word_is_made_of(word, DIGITS "[-]");
}

static bool is_event(const char *word)
{
	return word_length(word) > 1 && word[word_length(word) - 1] == ':';
}

/* A comm may hold blanks and numbers, so the ids are the first with the right words after them. */
static char *find_ids(char *comm)
{
	for (char *word = next_word(comm); *word && word < comm + MAX_COMM;
	     word = next_word(word)) {
		char *next = next_word(word);

		if (word_is_made_of(word, DIGITS "/-") && (is_cpu(next) || is_time(next)))
			return word;
	}
	for (char *word = next_word(comm); *word && word < comm + MAX_COMM;
	     word = next_word(word)) {
		char *next = next_word(word);

		if (word_is_made_of(word, DIGITS "/-") &&
		    (is_event(word_is_made_of(next, DIGITS) ? next_word(next) : next) ||
		     (!*next && strchr(word, '/'))))
			return word;
	}
	return NULL;
}

static bool parse_heading(char *line, struct heading *ret)
{
	char *comm = skip_blanks(line), *ids = find_ids(comm), *end;

	if (!ids)
		return false;
	*ret = (struct heading){ .comm = comm, .pid = strtoll(ids, &end, 10) };
	ret->tid = *end == '/' ? (u64)strtoll(end + 1, NULL, 10) : ret->pid;

	char *word = next_word(ids);
	if (is_cpu(word)) {
		ret->cpu = MAX(strtoll(word + 1, NULL, 10), 0);
		word = next_word(word);
	}
	if (is_time(word)) {
		ret->time = (u64)(MIN(strtod(word, NULL), 1e12) * 1e6 + 0.5);
		word = next_word(word);
	}
	if (word_is_made_of(word, DIGITS) && (is_event(next_word(word)) || !*next_word(word))) {
		ret->period = strtoull(word, NULL, 10);
		word = next_word(word);
	}
	ret->rest = is_event(word) ? next_word(word) : word;
	if (is_event(word)) {
		word[word_length(word) - 1] = '\0';
		ret->event = word;
	}
	while (ids[-1] == ' ' || ids[-1] == '\t')
		*--ids = '\0';
	return true;
}

static bool is_sign(char *line)
{
	struct heading heading;

	return parse_heading(line, &heading) && (heading.time || (heading.event && !*heading.rest));
}

/* Cut " (IMAGE)" off @text and return the image, or NULL. Both parts may hold brackets. */
static char *cut_image(char *text)
{
	int depth = 0;

	for (char *at = text + strlen(text); string_ends_with(text, ")") && at-- > text;) {
		depth += (*at == ')') - (*at == '(');
		if (depth)
			continue;
		if (at == text || at[-1] != ' ')
			return NULL;
		at[strlen(at) - 1] = at[-1] = '\0';
		return at + 1;
	}
	return NULL;
}

static enum image_kind kind_of(const char *image, u64 address)
{
	if (address >> 48 == 0xffff || string_after(image, "[kernel"))
		return IMAGE_KERNEL_GENERATED;
	return string_ends_with(image, ".map") || strstr(image, "/jitted-") ? IMAGE_ANONYMOUS
									    : IMAGE_UNKNOWN;
}

/* Of the frames at one address only the outermost is a function, as in perf report. */
static void add_frame(struct text_reader *reader, char *text)
{
	u64 address = strtoull(text, NULL, 16);
	char *function = next_word(text), *image = cut_image(function);
	u64 offset = text_cut_offset(function);
	bool is_inlined = image && string_equal(image, "inlined");
	u32 location = text_location(reader, is_inlined ? NULL : image,
				     kind_of(image ?: "", address), function, offset);

	// In a recursion the same frames come again at the same address.
	if (reader->inlined && address == reader->last_address && location != reader->innermost) {
		*vector_last(&reader->locations) = location;
	} else {
		text_add_frame(reader, location);
		reader->innermost = location;
	}
	reader->inlined = is_inlined;
	reader->last_address = address;
}

static bool is_frame(char *text)
{
	return word_is_made_of(text, HEX_DIGITS);
}

/* Without the modifiers, as in "cycles:uppp", unless they tell it from another event. */
static void set_event(struct text_reader *reader, char *name)
{
	char *colon = strrchr(name, ':');

	string_id whole = profile_string(reader->sink->profile, name);
	bool has_modifiers = colon && is_made_of(colon + 1, "ukhHGpP");

	if (has_modifiers)
		*colon = '\0';

	const char *unit = string_ends_with(name, "-clock") ? "nanoseconds" : "events";
	string_id plain = profile_string(reader->sink->profile, name);

	vector_extend_to(&reader->by_string, plain + 1);
	reader->by_string.items[plain] = reader->by_string.items[plain] ?: whole;
	if (reader->by_string.items[plain] == whole)
		return text_set_event(reader, name, unit);

	AUTO_FREE char *apart = string_format("%s:%s", name, has_modifiers ? colon + 1 : "uk");
	text_set_event(reader, apart, unit);
}

static void begin_stack(struct text_reader *reader, const struct heading *heading)
{
	if (!reader->stacks)
		reader->first_time = heading->time;
	if (heading->event)
		set_event(reader, heading->event);
	else
		text_set_event(reader, "samples", "events");
	text_set_thread(reader, heading->comm, heading->pid, heading->tid);
	reader->sample.time = heading->time - MIN(heading->time, reader->first_time);
	reader->sample.weight = heading->period;
	reader->sample.cpu = heading->cpu;
	reader->stack_line = reader->line_number;
	reader->inlined = false;
	if (is_frame(heading->rest) && *next_word(heading->rest))
		add_frame(reader, heading->rest);
}

/* A sample ends where the next begins, since blank lines get lost and added. NULL is the end. */
static int take_line(struct text_reader *reader, char *line)
{
	char *text = line ? skip_blanks(line) : NULL;
	bool is_side_band = line && strstr(line, "PERF_RECORD_");
	struct heading heading;

	if (line && (!*text || is_side_band || string_after(text, "[ perf ")))
		return 0;
	if (!line || (line[0] != '\t' && parse_heading(line, &heading))) {
		int err = reader->stack_line ? text_end_stack(reader, 1) : 0;

		if (line)
			begin_stack(reader, &heading);
		return err;
	}
	if (reader->stack_line && is_frame(text)) {
		add_frame(reader, text);
		return 0;
	}
	if (reader->locations.count && text != line && strchr(text, ':'))
		return 0; // the source line of the frame above
	return text_refuse(reader, "it is neither a sample's heading nor a frame; mend or remove "
				   "it, or run perf script without -F");
}

const struct text_format perf_script_format = { "perf script's output", is_sign, take_line, false };
