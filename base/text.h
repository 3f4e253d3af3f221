/* Text for people: made safe to print, and split into lists. */
#pragma once

#include "base/buffer.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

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

/** @text past the byte order mark that some editors put first. */
const char *text_without_mark(const char *text);

/** Add the lines of a saved @text that are not blank. False if it has a NUL, as UTF-16 does. */
bool string_list_add_lines(string_list *list, byte_buffer *text);

/** The last part of @path, borrowed. */
const char *path_base(const char *path);

/** What follows the first of @prefixes, which end with NULL, that @text starts with; or NULL. */
const char *string_after_any(const char *text, const char *const *prefixes);
#define STRING_AFTER_ANY(text, ...) \
	string_after_any(text, (const char *const[]){ __VA_ARGS__, NULL })
