/* Unwind rules from the frame sizes in Go's own table, which is there when .debug_frame is not. */
#pragma once

#include "src/unwind/arch.h"

/** Adds them in address order, or nothing if @binary has no such table. */
void go_find_known_code(struct binary *binary, known_code_vector *ret);
