#include "base/string_pool.h"

#define OVERHEAD 48 // estimated bytes per string for its table row, index slots and malloc header

void string_pool_init(struct string_pool *pool)
{
	pool->bytes = 0;
	pool->strings.base = MAP_OF(struct pooled_string, hash);
	string_pool_add(pool, "");
}

void string_pool_deinit(struct string_pool *pool)
{
	table_each(string, &pool->strings)
		free(string->text);
	table_clear(&pool->strings.base);
}

string_id string_pool_add(struct string_pool *pool, const char *text)
{
	// The table's key is the hash alone. If a different string has this hash, try hash + 1.
	for (u64 hash = hash_bytes(text, strlen(text));; hash++) {
		string_id id = table_intern(&pool->strings.base, &hash);
		struct pooled_string *string = &pool->strings.rows[id];

		if (!string->text) {
			string->text = string_copy(text);
			pool->bytes += strlen(text) + OVERHEAD;
		}
		if (string_equal(string->text, text))
			return id;
	}
}

bool string_pool_has(const struct string_pool *pool, const char *text)
{
	for (u64 hash = hash_bytes(text, strlen(text));; hash++) {
		const struct pooled_string *string = table_find(&pool->strings.base, &hash);

		if (!string || string_equal(string->text, text))
			return string;
	}
}
