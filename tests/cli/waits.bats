# --off-cpu, --wall and --wakeups.
source "$BATS_TEST_DIRNAME/probing.bash"

@test "200 sleeps give 200 wakeups, by the timer's interrupt" {
	record --wakeups waits naps 200 2>blocked
	between "$(total woken '^waits;_start;.*;main;nap;usleep;.*nanosleep')" "$(<blocked)" 200
	opsample report --stacks --top 1 >stacks
	has '^  woken by \[interrupt\]' cat stacks
	sed '1,/woken by/d' stacks | has hrtimer_wakeup cat
}

@test "the waker's stack is kept with the sleeper's" {
	# While the worker's CPU is stalled, the hand-overs wake nobody.
	record --wakeups waits handoff 200
	between "$(total wakes '^waits;_start;.*;main;handoff;hand_over;.*pipe_write')" 120 200
	opsample report --stacks --json --focus await_work --top 1 >pair
	[[ $(jq '.stacks[0].waker | .comm == "waits" and any(.frames[]; .name == "hand_over")' pair) == true ]]
}

@test "--wall adds up to the time that a thread lived" {
	lived=$(record --wall waits mixed 2) # not through a file, whose write may sleep
	between "$(($(total wall .) * 1000 / lived))" 990 1040
	share_is 30 70 ';main;nap;' state:sleeping,running
	mostly ';burn' state:running
	share_is 99 100 ';nap;' state:sleeping
}

@test "--off-cpu tells sleeping from waiting for a CPU" {
	record --off-cpu taskset -c 0 sh -c 'shares 0.4 & shares 0.4; wait'
	between "$(total off-cpu '^shares;_start;.*;work;' state:runnable)" 3e8 3e10
	between "$(total off-cpu '^shares;.*;work;' state:sleeping)" 0 2e7
	mostly '^sleeping;.*wait' --split state comm:sh
}

@test "--off-cpu keeps up with a target that does nothing but switch" {
	record --off-cpu family ping-pong 1
	between "$(info '.lost / .samples')" 0 0.2
	between "$(($(stat -c %s opsample_data/current.ops) / $(info .samples)))" 0 20
}

@test "--off-cpu tells waiting for I/O" {
	cd /var/tmp
	waits disk 0.01 || skip "/var/tmp takes no direct writes"
	[[ $(stat -f -c %T .) != tmpfs ]] || skip "/var/tmp is no disk"
	record --off-cpu --data "$BATS_TEST_TMPDIR/io.ops" waits disk 0.5
	mostly ';write_through;' state:io --data "$BATS_TEST_TMPDIR/io.ops"
}

@test "a wait that is open at the start and at the end counts, with its whole stack" {
	start_target waits stuck 30
	wait_until grep -q '^State:.S' "/proc/$pid/status"
	record --off-cpu --pid "$pid" --duration 1.2
	between "$(total off-cpu '^waits;_start;.*;main;nap;usleep;.*nanosleep' state:sleeping)" 1.19e9 1.21e9
	# Each piece of the wait has its time in whole microseconds, so the pieces may overlap by one.
	between "$(total off-cpu . time:0s-1s)" 4e8 1.00001e9
}

@test "attaching to sleeping threads reads little of each, and each has its whole stack" {
	need strace
	build crowd crowd.c
	start_target ./crowd sleepers 50 >ready
	wait_until test -s ready
	ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 strace -y -s 0 -e trace=openat,pread64 -o calls \
		opsample --quiet --wall --pid "$pid" --duration 0.2
	between "$(total wall ';start_thread;sleep_through;sleep;')" 9.5e9 10.5e9
	between "$(grep -c '"/proc", ' calls)" 1 3

	# For a thread's stat, the kernel adds up the times of all threads.
	find "/proc/$pid/task" -mindepth 1 -maxdepth 1 ! -name "$pid" -printf '%f\n' >tids
	between "$(sed 's|.*|"/proc/&/stat"|' tids | grep -cFf - calls)" 0 0
	between "$(sed 's|.*|</proc/&/mem>, |' tids | grep -Ff - calls | awk '{ sum += $NF } END { print sum / 50 }')" 1 32768
}

@test "the waits of an attached target's new threads and children, beside a clock" {
	start sh -c 'until [ -e go ]; do sleep 0.05; done; waits handoff 100'
	record_from_start --pid "$pid" --off-cpu -e cpu-clock
	between "$(total off-cpu ';await_work;read')" 2e8 9e9
	[[ $(info '[.events[].name] | join(" ")') == 'off-cpu cpu-clock' ]]
}

@test "without root, each tracing flag says what it needs and what works instead" {
	open_to_all
	for flag in --alloc --leaks --mmap --off-cpu --wall --wakeups --probe=p:c:free; do
		refused 125 'takes root' as_plain_user opsample "$flag" true
	done
	has 'without it, sample CPU time' cat refused.err
}
