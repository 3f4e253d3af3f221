/* Unpacking in memory, within a limit. */
#pragma once

#include "base/buffer.h"

enum compression {
	COMPRESSION_NONE,
	COMPRESSION_GZIP,
	COMPRESSION_XZ,
	COMPRESSION_ZSTD,
};

/** The format that @bytes begin with. */
enum compression compression_of(const void *bytes, size_t size);

/** Replace the content of @ret. Returns 0, -EBADMSG, or -EFBIG if it would pass @limit. */
int decompress(const void *bytes, size_t size, size_t limit, byte_buffer *ret);
