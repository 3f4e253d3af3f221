#include "base/text.h"

#include <ctype.h>
#include <unistr.h>

#include "base/buffer.h"

#define MAX_NEAR_MATCHES 5
#define MAX_NEAR_LENGTH 120

void string_list_deinit(string_list *list)
{
	vector_each(text, list)
		free(*text);
	vector_deinit(list);
}

void string_list_split(string_list *list, const char *text, const char *separators)
{
	while (*text) {
		const char *start = text, *end = text + strcspn(text, separators);

		text = *end ? end + 1 : end;
		while (start < end && isspace((u8)*start))
			start++;
		while (start < end && isspace((u8)end[-1]))
			end--;
		if (start < end)
			vector_push(list, must_have(strndup(start, end - start)));
	}
}

bool string_list_contains(const string_list *list, const char *text)
{
	vector_each(item, list)
		if (string_equal(*item, text))
			return true;
	return false;
}

char *string_list_join(const string_list *list, const char *separator)
{
	byte_buffer joined = { 0 };

	vector_each(item, list) {
		if (item != list->items)
			buffer_add_string(&joined, separator);
		buffer_add_string(&joined, *item);
	}
	return buffer_text(&joined);
}

/* Of the character at @at, or 0 if it is a control character or none at all. */
static int printable_length(const u8 *at, const u8 *end)
{
	ucs4_t character = *at;
	int length = character < 0x80 ? 1 : u8_mbtoucr(&character, at, end - at);
	bool is_control = character < 0x20 || (character >= 0x7f && character < 0xa0);

	return length > 0 && !is_control ? length : 0;
}

char *text_escape_also(const char *text, const char *others)
{
	const u8 *at = (const u8 *)text, *end = at + strlen(text);
	byte_buffer escaped = { 0 };

	while (at < end) {
		const u8 *plain = at;
		int length;

		while (at < end && (length = printable_length(at, end)) &&
		       !(*others && strchr(others, *at)))
			at += length;
		buffer_add(&escaped, plain, at - plain);
		if (at < end)
			snprintf(buffer_claim(&escaped, 4), 5, "\\x%02x", *at++);
	}
	return buffer_text(&escaped);
}

char *text_escape(const char *text)
{
	return text_escape_also(text, "");
}

void text_print(FILE *out, const char *text)
{
	AUTO_FREE char *escaped = text_escape(text);

	fputs(escaped, out);
}

char *text_hex(const u8 *bytes, size_t size)
{
	char *hex = allocate(2 * size + 1, 1);

	for (size_t i = 0; i < size; i++)
		snprintf(hex + 2 * i, 3, "%02x", bytes[i]);
	return hex;
}

const char *path_base(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* Levenshtein's, without regard to letter case. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t b_length = strlen(b);
	AUTO_FREE size_t *row = allocate(b_length + 1, sizeof(*row));

	for (size_t j = 0; j <= b_length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= b_length; j++) {
			size_t replace = diagonal + (tolower((u8)*a) != tolower((u8)b[j - 1]));
			size_t insert_or_delete = MIN(row[j], row[j - 1]) + 1;

			diagonal = row[j];
			row[j] = MIN(replace, insert_or_delete);
		}
	}
	return row[b_length];
}

void nearest_offer(struct nearest *nearest, const char *name)
{
	size_t distance = edit_distance(nearest->wanted, name);

	if (!nearest->best || distance < nearest->distance) {
		nearest->best = name;
		nearest->distance = distance;
	}
}

void near_matches_deinit(struct near_matches *near)
{
	vector_each(match, &near->matches)
		free(match->name);
	vector_deinit(&near->matches);
	free(near->text);
}

void near_matches_offer(struct near_matches *near, const char *name)
{
	if (strlen(name) > MAX_NEAR_LENGTH)
		return;

	size_t distance = edit_distance(near->wanted, name), at = 0;
	if (strcasestr(name, near->wanted))
		distance = howmany(distance, 8);
	for (; at < near->matches.count && near->matches.items[at].distance <= distance; at++)
		if (string_equal(near->matches.items[at].name, name))
			return;
	if (at == MAX_NEAR_MATCHES)
		return;
	if (near->matches.count == MAX_NEAR_MATCHES)
		free(near->matches.items[--near->matches.count].name);
	vector_reserve(&near->matches, MAX_NEAR_MATCHES);
	memmove(near->matches.items + at + 1, near->matches.items + at,
		(near->matches.count++ - at) * sizeof(struct near_match));
	near->matches.items[at] = (struct near_match){ string_copy(name), distance };
}

const char *near_matches_text(struct near_matches *near)
{
	AUTO_VECTOR string_list names = { 0 };

	vector_each(match, &near->matches)
		vector_push(&names, match->name);
	free(near->text);
	near->text = string_list_join(&names, ", ");
	return names.count ? near->text : "none";
}

const char *string_after_any(const char *text, const char *const *prefixes)
{
	const char *rest = NULL;

	while (*prefixes && !(rest = string_after(text, *prefixes++)))
		;
	return rest;
}
