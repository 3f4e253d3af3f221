/* What a walk needs to know about x86-64, and the 32-bit programs that it runs. */
#pragma once

#define REGISTER_BASE 3 // rbx: the dynamic linker's trampolines keep their frame in it
#define REGISTER_FP 6
#define REGISTER_SP 7
#define REGISTER_PC 16

/* The call pushes the return address, so the frame record ends its frame. */
#define CALL_PUSHES_RETURN 1

/* Where the interrupted registers lie, from the stack pointer of the signal trampoline. */
#define SIGNAL_FP (40 + 10 * 8)
#define SIGNAL_SP (40 + 15 * 8)
#define SIGNAL_PC (40 + 16 * 8)
#define SIGNAL_OTHER (40 + 11 * 8)
#define SIGNAL_OTHER_REGISTER REGISTER_BASE

#define USER_32_BIT_CODE_SEGMENT 0x23
