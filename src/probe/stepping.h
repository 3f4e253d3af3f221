/*
 * Tells which instructions are cheap places for a uprobe. The kernel emulates a few kinds of probed
 * instruction. It single-steps all others, which takes a second trap: that doubles the cost of a
 * hit, and in some virtual machines makes it ten times as high.
 *
 * stepping_x86_64.c or stepping_arm64.c implements this, for the architecture that opsample is
 * built for.
 */
#pragma once

#include "base/cursor.h"

/** Whether the kernel emulates the instruction at @code, which has at least four bytes. */
bool stepping_is_emulated(const u8 *code);

/**
 * The offset in the function @code of an emulated instruction that can stand for its entry: every
 * call passes it once, with the stack and the first three arguments still as they were. Returns 0
 * if there is none. The function must come from a compiler, since assembly code may be entered in
 * the middle.
 */
size_t stepping_cheap_entry(struct cursor code);
