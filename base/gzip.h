/* Packing in memory, for the formats that ask for gzip. */
#pragma once

#include "base/buffer.h"

/** Replace the content of @ret. */
void gzip_pack(const void *bytes, size_t size, byte_buffer *ret);
