/* What a walk needs to know about arm64. */
#pragma once

#define REGISTER_BASE 19
#define REGISTER_FP 29
#define REGISTER_LINK 30
#define REGISTER_SP 31

/* The return address arrives in the link register, and the frame record may lie anywhere. */
#define CALL_PUSHES_RETURN 0

/* Where the interrupted registers lie, from the stack pointer of the signal trampoline. */
#define SIGNAL_FP (312 + 29 * 8)
#define SIGNAL_SP (312 + 31 * 8)
#define SIGNAL_PC (312 + 32 * 8)
#define SIGNAL_OTHER (312 + 30 * 8)
#define SIGNAL_OTHER_REGISTER REGISTER_LINK

#define PSTATE_32_BIT 0x10
