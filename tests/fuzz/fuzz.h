/* What the libFuzzer targets share. */
#pragma once

#include "base/base.h"

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size);

/** Read a file of any format that the views take, and write every output of it. */
void fuzz_views(const u8 *bytes, size_t size);

#define must_hold(condition) ((condition) ? (void)0 : abort())
