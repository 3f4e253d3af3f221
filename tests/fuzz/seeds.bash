# Each function writes the first inputs of a target into the current folder.

PROGRAMS=$TOP/tests/programs

one_each() {
	local number=0 seed

	for seed; do
		number=$((number + 1))
		printf %b "$seed" >$number
	done
}

seed_recording() {
	cp "$TOP"/tests/compat/*.ops .
	echo 'main;parse;vfs_read_[k] 12' | ../../opsample archive --data - -o small
}

seed_perf_data() {
	local record=(perf record -q -N -e cpu-clock -F 199)

	gcc -O2 -o ../shares "$PROGRAMS/shares.c" &&
		"${record[@]}" -g -o chains ../shares 0.03 &&
		"${record[@]}" --call-graph dwarf,512 -o copies ../shares 0.02 &&
		"${record[@]}" -g -z -o packed ../shares 0.03 &&
		"${record[@]}" -g -o - ../shares 0.03 >piped
}

seed_text() {
	# shellcheck disable=SC2016 # the backquote is DTrace's
	one_each 'main;parse;vfs_read_[k] 12\nmain;run_[j];step_[i] 3\n' \
		'sh 7/8 [001] 5.000001: 1000 cycles:u:\n\t10 step+0x4 (inlined)\n\t10 walk+0x4 (/opt/shop)\n\n' \
		'CPU     ID     FUNCTION:NAME\n  0  1  :tick-1s\n\n  shop 12\n              libc.so`read+0x1f\n              0x4010\n                7\n' \
		'Attaching 1 probe...\n@us[shop,\n    leaf+1\n    main+20\n]: 5\n@[main]: 2\n'
}

seed_elf() {
	local small=(-O2 -shared -fPIC '-Wl,-z,noseparate-code')

	gcc "${small[@]}" -s -o stripped "$PROGRAMS/shapes.c" &&
		gcc "${small[@]}" -g1 -fno-asynchronous-unwind-tables -o debug-frame "$PROGRAMS/shares.c" &&
		g++ "${small[@]}" -o probed "$PROGRAMS/probed.cc"
}

seed_jit() {
	one_each '7f0010 20 first\n0x7f0020 1000 long Hot.crunch()\n7f0010 8 second\n'
	gcc -O2 -o ../jit "$PROGRAMS/jit.c" && ../jit dump 0.03
}

seed_gopclntab() {
	GOCACHE=$PWD/../go go build -o ../hot "$PROGRAMS/hot.go" &&
		objcopy -O binary --only-section .gopclntab ../hot table
}

seed_usdt() {
	# shellcheck disable=SC2016 # for the assembler
	one_each '-4@%eax 8@-16(%rbp) 1@$-5 8f@%xmm0' '8@table+8(%rip) -2@4(%rdi,%rsi,2) 1@%ah' '8@[sp, 12] -4@x3 4@[x1, x2] 8@7'
}

seed_events() {
	one_each cycles r01c0:p :90000:0:1:1 :1000:any_p:0:1 :u:ppp:c=2:inv
}

seed_specs() {
	# shellcheck disable=SC2016 # $pid is a word of the probe's language
	one_each 'p:c:open(char *path, int flags) (flags & 2) "%s", path' \
		'r:c:malloc (retval == 0 || $pid > 1) "%-8lx %U", (u8)arg1 / -arg2, arg3 << arg4' \
		'u:shop:order (STRCMP("a", arg1))' 't:sched:sched_switch "%d", args->next_pid' \
		time:1s-2m tid:1,2-5 'image:*sh' event:cycles
}
