/* A growing run of bytes: the cursor's counterpart. */
#pragma once

#include "base/vector.h"

typedef VECTOR(u8) byte_buffer;

/** Add @size bytes for the caller to fill. */
static inline void *buffer_claim(byte_buffer *buffer, size_t size)
{
	vector_reserve(buffer, buffer->count + size + 1); // one spare, for buffer_text()
	buffer->count += size;
	return buffer->items + buffer->count - size;
}

static inline void buffer_add(byte_buffer *buffer, const void *bytes, size_t size)
{
	if (size)
		memcpy(buffer_claim(buffer, size), bytes, size);
}

static inline void buffer_add_string(byte_buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

static inline void buffer_add_uleb(byte_buffer *buffer, u64 value)
{
	vector_reserve(buffer, buffer->count + 10);
	for (; value >= 0x80; value >>= 7)
		buffer->items[buffer->count++] = value | 0x80;
	buffer->items[buffer->count++] = value;
}

/** The content as a string, borrowed until the next change. */
static inline char *buffer_text(byte_buffer *buffer)
{
	*(char *)buffer_claim(buffer, 0) = '\0';
	return (char *)buffer->items;
}
