/* ROOT;...;LEAF COUNT. Nothing tells whether the root is a comm, so it stays a frame. */
#include "profile/text_format.h"

/* Cut @line before its last word, and return that. */
static char *cut_last_word(char *line)
{
	char *word = line + strlen(line), *end;

	while (word > line && word[-1] != ' ' && word[-1] != '\t')
		word--;
	for (end = word; end > line && (end[-1] == ' ' || end[-1] == '\t');)
		end--;
	if (end < word)
		*end = '\0';
	return word;
}

static bool is_sign(char *line)
{
	char *stack = skip_blanks(line), *count = cut_last_word(stack);
	const char *semicolon = strchr(stack, ';');

	return count != stack && is_made_of(count, DIGITS ".,") && semicolon && semicolon[1] != ' ';
}

static u32 parse_frame(struct text_reader *reader, char *frame)
{
	enum image_kind kind = IMAGE_UNKNOWN;

	if (string_ends_with(frame, "_[k]"))
		kind = IMAGE_KERNEL_GENERATED;
	else if (string_ends_with(frame, "_[j]"))
		kind = IMAGE_ANONYMOUS;
	else if (string_ends_with(frame, "_[i]"))
		kind = IMAGE_INLINED;
	if (kind != IMAGE_UNKNOWN)
		frame[strlen(frame) - strlen("_[k]")] = '\0';
	return text_location(reader, NULL, kind, frame, 0);
}

/* Every line repeats its frames from the root on, so each is worked out once. */
static u32 location_of(struct text_reader *reader, char *frame)
{
	string_id text = profile_string(reader->sink->profile, frame);

	vector_extend_to(&reader->by_string, text + 1);
	return reader->by_string.items[text] =
		       reader->by_string.items[text] ?: parse_frame(reader, frame);
}

static int take_line(struct text_reader *reader, char *line)
{
	char *stack = skip_blanks(line), *word = cut_last_word(stack);
	bool has_several = strchr(stack, ';') && strchr(stack, ';')[1] != ' ';
	u64 count;

	if (!*word)
		return 0;
	// A stack that has lost its count must not pass for a banner.
	reader->stacks += has_several && !strchr(stack, ' ') && !reader->stacks;
	if (word == stack || !text_count(word, &count))
		return text_refuse(reader, "it does not end in a blank and a whole number, as in "
					   "'main;parse 12'; mend or remove it");
	if (!reader->stacks && !has_several && strchr(stack, ' ')) {
		note(reader->sink->notes,
		     "%s, line %" PRIu64
		     ": taking it for a heading; if it is a stack, move it below another",
		     reader->name, reader->line_number);
		return 0;
	}
	if (!reader->sample.event)
		text_set_event(reader, "samples", "samples");
	for (char *semicolon; (semicolon = strrchr(stack, ';')); *semicolon = '\0')
		text_add_frame(reader, location_of(reader, semicolon + 1));
	text_add_frame(reader, location_of(reader, stack));
	return text_end_stack(reader, count);
}

const struct text_format folded_format = { "folded stacks", is_sign, take_line, true };
