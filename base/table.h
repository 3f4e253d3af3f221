/*
 * The hash table: rows in one array, numbered as they were added, and found by their first bytes.
 *
 * With the whole row as its key it interns; with less it is a map. Keys are compared as bytes, so
 * they must have no padding. Adding a row may move the others.
 */
#pragma once

#include "base/base.h"

struct table {
	void *rows;
	u32 count;
	u32 capacity;
	u32 *slots; // twice the capacity; 0 where empty; NULL until a key is looked for
	u32 row_size;
	u32 key_size;
};

/** A table whose rows can be read as @type. Pass &TABLE.base to the functions below. */
#define TABLE(type)                 \
	union {                     \
		struct table base;  \
		struct {            \
			type *rows; \
			u32 count;  \
		};                  \
	}

#define SET_OF(type) ((struct table){ .row_size = sizeof(type), .key_size = sizeof(type) })

/** The key is all of @type up to and including @last_key_member. */
#define MAP_OF(type, last_key_member)                                  \
	((struct table){ .row_size = sizeof(type),                     \
			 .key_size = offsetof(type, last_key_member) + \
				     sizeof(((type *)0)->last_key_member) })

#define AUTO_TABLE __attribute__((cleanup(table_cleanup)))

#define table_each(row, t)                                                                      \
	for (typeof(*(t)->rows) *row = (t)->rows; (t)->count && (row) < (t)->rows + (t)->count; \
	     (row)++)

/** Free the rows. The table is empty and usable afterwards. */
void table_clear(struct table *table);
void table_cleanup(void *typed_table);

/** The row with @key, or NULL. */
void *table_find(const struct table *table, const void *key);

/** The number of the row with @key. If there is none, one is added, zero past its key. */
u32 table_intern(struct table *table, const void *key);

/** Like table_intern(), but returns the row. */
void *table_get(struct table *table, const void *key);

/** Store @row under its key, in place of any other. Returns its number. */
u32 table_put(struct table *table, const void *row);

/**
 * Add @row without looking for its key, and return its number. This spares building the index
 * until the next row is interned, so table_find() and table_remove() must not come before that.
 */
u32 table_append(struct table *table, const void *row);

/** Remove @row. The last row takes its place and its number. */
void table_remove(struct table *table, void *row);

static inline void *table_row(const struct table *table, u32 number)
{
	return (char *)table->rows + (size_t)number * table->row_size;
}

/** Of its rows and their index, as if they filled the room that they have. */
static inline size_t table_memory(const struct table *table)
{
	return table->count * (table->row_size + 2 * sizeof(*table->slots));
}

u64 hash_bytes(const void *bytes, size_t size);
