/* Reads the stacks that other tools print: folded, perf script's, DTrace's and bpftrace's. */
#pragma once

#include "profile/reader.h"

#define TEXT_MAX_LINE (4 * MIB)

/** Finds the format by itself. What stands above the first stack is taken for a banner. */
format_reader text_stacks_read;
