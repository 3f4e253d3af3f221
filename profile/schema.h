/*
 * How rows are stored: column by column, as variable-length numbers.
 *
 * One description of each kind of row drives the writer, the reader and the translation of ids
 * from one profile to another.
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "profile/profile.h"

/** A table's chunks have its table_id as their type. These follow. */
enum chunk_type {
	CHUNK_RUN = 32,
	CHUNK_SAMPLES,
	CHUNK_REMARKS,
	CHUNK_END,
	CHUNK_RELEASES,
	CHUNK_LATE_NAMES,
};

#define SCHEMA_MAX_ROWS_PER_CHUNK 65536
#define SCHEMA_MAX_ROWS_PER_TABLE (1 << 24)

enum coding {
	CODING_PLAIN,
	CODING_DELTA,	 // from the row before
	CODING_BACKWARD, // from the row's own id
	CODING_FRESH,	 // from the highest value so far, if above it
};

struct column {
	u8 offset, size;
	u8 coding;
	u8 table; // whose ids it holds, if any
};

struct schema {
	const struct column *columns;
	size_t column_count;
	size_t row_size;
};

/** The schema of a chunk type, or NULL for strings and unknown types. */
const struct schema *schema_of(u32 chunk_type);

u64 column_get(const struct column *column, const void *row);
void column_set(const struct column *column, void *row, u64 value);

/** Add @count rows, the first with id @first, to @out, and the end of each column to @breaks. */
void schema_encode(const struct schema *schema, const void *rows, u32 first, u32 count,
		   byte_buffer *out, id_vector *breaks);

/** Replace @rows with the @count rows in @in. Returns false if they are malformed. */
bool schema_decode(const struct schema *schema, struct cursor *in, u32 first, u32 count,
		   byte_buffer *rows);
