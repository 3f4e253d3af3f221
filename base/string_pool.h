/* Strings by number. Equal strings have one number, and a string's text never moves. */
#pragma once

#include "base/table.h"

typedef u32 string_id;

struct pooled_string {
	u64 hash;
	char *text;
};

struct string_pool {
	TABLE(struct pooled_string) strings;
	size_t bytes; // about how much memory they take
};

/** The empty string is number 0. */
void string_pool_init(struct string_pool *pool);
void string_pool_deinit(struct string_pool *pool);

string_id string_pool_add(struct string_pool *pool, const char *text);

static inline const char *string_pool_text(const struct string_pool *pool, string_id id)
{
	return pool->strings.rows[id].text;
}
