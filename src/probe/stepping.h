/*
 * Tells which instructions are cheap places for a uprobe. The kernel emulates a few kinds of probed
 * instruction. It single-steps all others, which takes a second trap. In some virtual machines
 * that one costs ten times as much as the first.
 *
 * stepping_x86_64.c or stepping_arm64.c implements this, for the architecture that opsample is
 * built for.
 */
#pragma once

#include "symbolize/binary.h"

/** Whether the kernel emulates the instruction at @code, which has at least four bytes. */
bool stepping_is_emulated(const u8 *code);

/**
 * The address of an emulated instruction that can stand for the entry of the function of @size
 * bytes at @start: every call passes it once, with the stack and the first three arguments still as
 * they were. Returns @start if there is none. The function must come from a compiler, since
 * assembly code may be entered in the middle.
 */
u64 stepping_cheap_entry(const struct binary *binary, u64 start, u64 size);
