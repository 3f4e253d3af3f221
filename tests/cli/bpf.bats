# The BPF walker, and events on whole CPUs.
source "$BATS_TEST_DIRNAME/helpers.bash"

BOTH_ENDS='^shapes;_start;.*;main;recursion;(descend;)+\[gap\];(descend;)+spin;leaf$'

setup() {
	setup_folder
	has_bpf || skip "the BPF walker does not load here: $(opsample doctor | grep ' BPF ')"
}

# in_bpf FRACTION: checks that the BPF walker walked at least that fraction of the samples.
in_bpf() {
	between "$(info '.walkers.bpf / .samples')" "$1" 1
}

# compare COMMAND...: has both walkers unwind the same samples of COMMAND, and checks that they
# never disagree on a frame. Sets same to the number of identical stacks, and shorter to the number
# in which one walker stopped earlier.
compare() {
	local different

	read -r same shorter different < <("$BUILD/tests/tools/compare-walkers" "$@")
	echo "$*: $same same, $shorter shorter, $different different"
	((different == 0))
}

# agree COMMAND...: checks that both walkers give identical stacks for at least 50 samples and at
# least nine in ten, and that they never disagree on a frame.
agree() {
	compare "$@"
	((same >= 50 && shorter * 9 <= same))
}

@test "the BPF walker is the default, and walks nearly every sample" {
	record shares 1
	in_bpf 0.8
	mostly '^shares;_start;.*;work$'
}

@test "both walkers agree on the same samples of every shape" {
	for shape in 'recursion 900' 'recursion 1500' alloca noreturn signal assembly vdso plt kernel faults generated wander; do
		read -ra words <<<"$shape"
		agree shapes "${words[0]}" 0.4 "${words[@]:1}"
	done
}

@test "where the copy ends early, the walkers agree as far as it goes" {
	compare shapes big-frame 0.4
	((shorter >= 50))
	compare shapes signal 0.4 1
	((shorter >= 50))
}

@test "both walkers agree on the same samples of a compiler and of perl" {
	agree g++ -std=c++17 -fsyntax-only "$PROGRAMS/templates.cc"
	# shellcheck disable=SC2016 # for perl
	agree perl -e 'my %h; $h{$_ % 5000} .= sprintf("%x", $_) =~ s/a/b/r for 1 .. 2000000'
}

@test "the BPF walker crosses a frame larger than any copy, and a signal on another stack" {
	record shapes big-frame 1.5
	mostly '^shapes;_start;.*;main;big_frame;spin;leaf$'
	record shapes signal 1.5 1
	mostly '^shapes;_start;.*;main;in_signal;raise;.*handler;spin;leaf$'
}

@test "past the depth limit the BPF walker keeps both ends, without a copy" {
	record shapes recursion 1.5 3000
	mostly "$BOTH_ENDS"
	in_bpf 0.8
}

@test "user space goes on from where the BPF walker stops, in samples and in hits" {
	# BPF has no room for the C library's table, and no copy has room for the frames below it.
	start_target shapes recursion 30 7000
	record --table-memory 64k --pid "$pid" --duration 1
	share_is 50 100 "$BOTH_ENDS"
	[[ $(info .walkers.bpf) == 0 ]]
	record --table-memory 64k --pid "$pid" --duration 0.3 --probe "p:$BIN/shapes:leaf"
	share_is 50 100 "$BOTH_ENDS"
	[[ $(info .walkers.bpf) == 0 ]]
}

@test "sampling calls no helper that Linux 5.15 lacks" {
	need llvm-objdump
	# Helpers are numbered in the order of their arrival, and the last of 5.15 is 175. Only --mmap
	# needs a later one, bpf_find_vma().
	llvm-objdump -dr "$BUILD/src/bpf/walker.bpf.o" | awk '
		/>:$/ && !/<L/ { name = $2 }
		$2 == 85 && $3 == "00" { print name, $6 $7 }' | sort -u >helpers
	has '^<on_sample>: af00$' cat helpers
	[[ $(grep -vE ' ([0-9a].)00$' helpers) == '<on_mapping_call>: b400' ]]
}

@test "a kernel that has the helpers gets the walker, whatever its version" {
	as_on_linux 4.18.0 -q --unwind bpf shares 0.5
	in_bpf 0.5
}

@test "the walker loads under a limit on the size of files" {
	(ulimit -f 16 && record --unwind bpf shares 0.3)
	mostly '^shares;_start;.*;work$'
}

# loaded_walkers PID: prints the runtimes whose walkers are behind the relays of that recorder.
loaded_walkers() {
	local map program

	awk '$1 == "map_type:" { type = $2 } $1 == "map_id:" && type == 3 { print $2 }' "/proc/$1"/fdinfo/* | while read -r map; do
		program=$(bpftool -j map lookup id "$map" key 0 0 0 0 | jq -r '.value | reverse | map(.[2:]) | "0x" + join("")')
		bpftool prog dump xlated id "$program"
	done | sed -nE 's/^int (step_natively|.*_of_([A-Z]+))\(.*/\2/p' | sort -u | sed 's/^$/native/' | xargs
}

@test "a runtime's walker is loaded before the run if it is expected, and else when it is met" {
	need bpftool
	need /usr/bin/python3
	calls=(/usr/bin/python3 "$PROGRAMS/python/calls.py")
	mkfifo go
	# shellcheck disable=SC2016 # for the inner shell
	start sh -c 'read -r _ <go; exec "$@" shares 60' sh "${calls[@]}"
	start_recorder --pid "$pid" --off-cpu -e cpu-clock
	[[ $(loaded_walkers "$recorder") == native ]]
	echo >go
	has_python() { [[ $(loaded_walkers "$1") == 'native PYTHON' ]]; }
	wait_until has_python "$recorder"
	# However long the walker took to load, Python runs for longer with it than without.
	let_run "$pid" $(($(cut -d ' ' -f 1 "/proc/$pid/schedstat") / 1000000 + 400))
	kill -KILL "$pid"
	wait "$recorder"
	share_is 50 100 'spin_\[j\]' event:cpu-clock

	# The command only names Python, and never runs it.
	start opsample head -c 1 go /usr/bin/python3 >printed
	wait_until has_python "$pid"
	echo >go
	wait "$pid"
}

@test "a process that cannot be unwound stops paying for copies" {
	need_x86
	build shapes shapes.c
	record ./shapes dead-end 1.5
	mostly '^shapes;\[cut\];dead_end$'
	in_bpf 0.8
}

@test "short processes get their share of samples, whole from the first" {
	record -F 499 family short 0.001 1000
	between "$(info .samples)" 350 2000
	between "$(info '.whole_stacks / .samples')" 0.97 1
	record -F 4000 sh -c 'for i in 1 2 3 4 5 6 7 8 9 10; do shapes recursion 0.001 5; done'
	between "$(info '.whole_stacks / .samples')" 0.9 1
}

@test "1,500 threads take no descriptors" {
	start_target family threads 60 1500
	wait_until grep -q '^Threads:.1501' "/proc/$pid/status"
	(ulimit -n $((52 + 8 * $(nproc --all))) && record --pid "$pid" --duration 0.5)
	mostly ';main;.*in_main'
}

@test "samples of other processes are dropped, whatever the walker" {
	start_target shapes vdso 10
	for flag in --unwind=bpf --unwind=copy --unwind=fp --callgraph=0; do
		record "$flag" shares 0.2
		never '^shapes'
		lacks shapes opsample info --json
	done
}

@test "stale tables never make a wrong stack whole" {
	# The two libraries load at the same addresses, but their frames differ in size.
	build first.so plugin.c -shared -fPIC -DHOT=first
	build other.so plugin.c -shared -fPIC -DHOT=other -DLOCALS=2
	mapfile -t plugins < <(for _ in {1..40}; do echo ./first.so && echo ./other.so; done)
	record -F 4000 family plugins 0.015 "${plugins[@]}"
	for name in first other; do
		share_is 100 100 "^family;(\\[cut\\]|_start;.*;main;plugins;run);$name\$" --focus "^$name\$" --frames user
		share_is 100 100 "$name\$" --focus '^(first|other)$' "lib-image:$name.so"
	done
	share_is 20 100 '^family;_start'
}

@test "code that is mapped between a library's segments replaces nothing" {
	build gap.so fills_gap.c -shared -fPIC -Wl,-z,noseparate-code,-z,max-page-size=0x200000
	build first.so plugin.c -shared -fPIC -DHOT=first
	record env LD_PRELOAD=./gap.so family plugins 0.7 ./first.so
	mostly ';main;plugins;run;first$'
	in_bpf 0.7
}

@test "tables are evicted past their limit, and come back" {
	for n in 1 2 3 4 5 6; do
		build "shares$n" shares.c -static "-Wl,--build-id=0x0${n}000000"
	done
	# shellcheck disable=SC2016 # for the inner shell
	record --table-memory 256k sh -c 'for n in 1 2 3 4 5 6 1; do ./shares$n 0.3; done'
	in_bpf 0.6
	mostly '^shares[1-6];_start;.*;work$'

	run -0 opsample --table-memory 64k shares 0.3
	[[ $output == *'raise --table-memory'* ]]
	mostly '^shares;_start;.*;work$'
}

@test "--process catches a program that runs for a moment" {
	cp "$BIN/shapes" "brief$$"
	cp /bin/sleep "sleeper"
	mkdir other && mv sleeper "other/brief$$"
	start_target "other/brief$$" 20
	start_recorder --process "brief$$"
	for _ in {1..30}; do "./brief$$" spin 0.01; done
	kill -INT "$recorder"
	wait "$recorder"
	between "$(info .samples)" 200 2000
}

@test "inside a PID namespace, and a target in one further in" {
	unshare --pid --fork --mount-proc true || skip "cannot make a PID namespace"
	unshare --pid --fork --mount-proc opsample -q --unwind bpf unshare --pid --fork shares 1.5
	mostly '^shares;_start;.*;work$'
	in_bpf 0.7
}

@test "without permission for BPF, one line says so and stacks are copied" {
	need_plain_user
	run -0 as_plain_user opsample family ping-pong 1.2
	[[ $output == *'as the BPF walker takes root'* && $output == *'record as root'* ]]
	[[ $(info '.walkers.copy == .samples') == true ]]
	refused 125 'BPF walker takes root' as_plain_user opsample --unwind bpf true
}

@test "the BPF walker stays off a kernel that it could freeze" {
	as_on_linux 6.2.16 shares 0.2 2>notes
	has 'copying stacks, as the BPF walker could freeze this kernel' cat notes
	[[ $(info .walkers.bpf) == 0 ]]
	mostly '^shares;_start;.*;work$'
}

@test "nothing stays in the kernel after kill -9" {
	need bpftool
	start_target shares 20
	start_recorder --pid "$pid"
	mapfile -t programs < <(awk '$1 == "prog_id:" { print $2 }' "/proc/$recorder"/fdinfo/* | sort -u)
	((${#programs[@]} >= 4)) # for forks, execs and samples, and the relay of the last
	kill -KILL "$recorder"
	is_gone() { ! bpftool prog show id "$1"; }
	for id in "${programs[@]}"; do
		wait_until is_gone "$id"
	done
}
