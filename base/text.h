/* Text for people: made safe to print, split into lists, and matched when mistyped. */
#pragma once

#include "base/vector.h"

/** Strings that the list owns. */
typedef VECTOR(char *) string_list;

void string_list_deinit(string_list *list);

/** Add the parts of @text between any of @separators, without blanks around or empty parts. */
void string_list_split(string_list *list, const char *text, const char *separators);
bool string_list_contains(const string_list *list, const char *text);

/** The caller frees the result. */
char *string_list_join(const string_list *list, const char *separator);

/** @text as valid UTF-8, with control characters and stray bytes as \xNN. The caller frees it. */
char *text_escape(const char *text);

/** The same, with the ASCII characters in @others escaped as well. */
char *text_escape_also(const char *text, const char *others);

/** Write @text, escaped. */
void text_print(FILE *out, const char *text);

/** Lower-case hexadecimal. The caller frees it. */
char *text_hex(const u8 *bytes, size_t size);

/** The last part of @path, borrowed. */
const char *path_base(const char *path);

/** Finds the right name nearest to a mistyped one. Set @wanted, offer the names, read @best. */
struct nearest {
	const char *wanted;
	const char *best;
	size_t distance;
};

void nearest_offer(struct nearest *nearest, const char *name);

struct near_match {
	char *name;
	size_t distance;
};

/** The same for a few names. Those that hold the wanted one count as near. Set @wanted. */
struct near_matches {
	const char *wanted;
	VECTOR(struct near_match) matches; // nearest first
	char *text;
};

void near_matches_deinit(struct near_matches *near);
void near_matches_offer(struct near_matches *near, const char *name);

/** As a list with commas, borrowed. */
const char *near_matches_text(struct near_matches *near);

/** What follows the first of @prefixes, which end with NULL, that @text starts with; or NULL. */
const char *string_after_any(const char *text, const char *const *prefixes);
#define STRING_AFTER_ANY(text, ...) \
	string_after_any(text, (const char *const[]){ __VA_ARGS__, NULL })
