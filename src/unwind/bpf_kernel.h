/* The few fields of the kernel's structures that BPF reads. CO-RE finds where they really are. */
#pragma once

#include <linux/types.h>

#define PF_KTHREAD 0x00200000
#define MAX_PID_NAMESPACE_LEVEL 32

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct task_struct {
	unsigned int flags;
	int pid, tgid;
	struct mm_struct *mm;
	struct task_struct *group_leader;
	struct pid *thread_pid;
};

#pragma clang attribute pop

/* The start of struct pt_regs, which ptrace() has made a fixed layout. */
#ifdef __TARGET_ARCH_x86
struct saved_registers {
	__u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, orig_ax, ip, cs;
	__u64 flags, sp;
};
#else
struct saved_registers {
	__u64 x[32]; // the last is sp
	__u64 pc, pstate;
};
#endif
