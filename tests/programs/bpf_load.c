/* bpf_load SECONDS: loads a BPF program called busy_filter, and has the kernel run it. */
#include <linux/bpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "busy.h"

#define LENGTH 4000

int main(int argc, char **argv)
{
	static struct bpf_insn code[LENGTH] = { { BPF_ALU64 | BPF_MOV | BPF_K, .imm = 3 } };
	static union bpf_attr load = { .prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
				       .insn_cnt = LENGTH,
				       .prog_name = "busy_filter" };
	static union bpf_attr run;
	static char packet[64];

	for (int i = 1; i < LENGTH - 1; i++)
		code[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MUL | BPF_X };
	code[LENGTH - 1].code = BPF_JMP | BPF_EXIT;
	load.insns = (unsigned long)code;
	load.license = (unsigned long)"GPL";

	run.test.prog_fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	run.test.data_in = (unsigned long)packet;
	run.test.data_size_in = sizeof(packet);
	run.test.repeat = 500;
	FOR_SECONDS(argc > 1 ? strtod(argv[1], NULL) : 1)
	{
		if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run))) {
			perror("bpf");
			return 1;
		}
	}
	return 0;
}
