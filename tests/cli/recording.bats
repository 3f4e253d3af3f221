# Tests how the recording is written to disk, also with bad input, lost samples and a full disk.
source "$BATS_TEST_DIRNAME/helpers.bash"

# has_samples COUNT [FLAG...]: checks that the recording holds at least COUNT samples.
has_samples() {
	(($(info .samples "${@:2}" 2>/dev/null) >= $1))
}

@test "current becomes previous, and --append adds to it" {
	record shares 0.2
	record shapes spin 0.2
	mostly work session:previous
	record --append shares 0.2
	share_is 35 65 leaf
	share_is 55 80 work session:current,previous
	[[ $(info '.runs | length') == 2 && $(stat -c %a opsample_data/current.ops) == 600 ]]
	mkdir elsewhere
	record -d elsewhere -l shapes spin 0.2
	mostly leaf --session-dir elsewhere
	mostly leaf session:./elsewhere
}

@test "-t and -c choose the default columns" {
	record -t family everyone 0.1
	# A sample from the last moments of an exiting thread has the ID -1.
	[[ $(opsample report -l | grep -c '^Processes with a thread ID of [1-9]') == 3 ]]
	[[ $(opsample report -l -m tid | grep -c '^Processes with a thread group ID of [1-9]') == 2 ]]
	(($(nproc) > 1)) || return 0
	record -c sh -c 'taskset -c 0 shares 0.1; taskset -c 1 shares 0.1'
	has 'cpu:0\| +cpu:1\|' opsample report
}

@test "a recording can be read while it grows, and after kill -9" {
	need_perf
	start_target shares 20
	start_recorder --pid "$pid"
	wait_until has_samples 500
	kill -KILL "$recorder"
	mostly ';main;.*;work$'
	[[ $(info .finished) == false ]]
	run -0 opsample report
	[[ $output == *unfinished* ]]
	kill -0 "$pid"
}

@test "a second recorder leaves the first one's file alone" {
	need_perf
	start_target shares 20
	start_recorder --pid "$pid"
	refused 1 'another opsample is writing' opsample --pid "$pid"
	refused 1 'another opsample is writing' opsample --pid "$pid" --append
	record --pid "$pid" --data second.ops --duration 0.3
	kill -INT "$recorder"
	wait "$recorder"
	mostly ';main;.*;work$'
	mostly ';main;.*;work$' --data second.ops
}

@test "a stopped recorder counts what it lost" {
	need_perf
	start_target shares 20
	start_recorder --pid "$pid" --unwind copy
	kill -STOP "$recorder"
	let_run "$pid" 1000
	kill -CONT "$recorder"
	let_run "$pid" 300
	kill -INT "$recorder"
	wait "$recorder"
	between "$(info .lost)" 100 5000
	has 'were lost' cat recorder.log
	mostly ';main;.*;work$'
}

@test "a loss is counted even if no record follows it" {
	need_perf
	start_target shares 1
	kill -STOP "$pid"
	start_recorder --pid "$pid" --unwind copy
	kill -STOP "$recorder"
	kill -CONT "$pid"
	wait "$pid"
	kill -CONT "$recorder"
	wait "$recorder"
	between "$(info .lost)" 100 5000
}

@test "a lost record of an exec spoils no later sample" {
	need_perf
	# shellcheck disable=SC2016 # for the inner shell
	start taskset -c 0 sh -c 'until [ -e go ]; do sleep 0.05; done
		shapes spin 1; for i in $(seq 400); do /bin/true; done; exec shares 20'
	start_recorder --pid "$pid" --unwind copy
	kill -STOP "$recorder"
	touch go
	wait_until runs_as "$pid" shares
	sleep 0.2
	kill -CONT "$recorder"
	has_named_work() { (($(info .samples --focus '^work$') >= 200)); }
	wait_until has_named_work
	# Samples have unknown code until the recorder has read the process's mappings again.
	mostly '^shares;_start;.*;work' comm:shares --ignore unknown
	never '^shares;.*(dash|bash)\+'
	between "$(info .lost)" 100 1e6
}

@test "a long run goes on in new segments" {
	record -F 5000 --unwind copy shapes wander 3
	between "$(grep -a -o $'\xf5OPS\x23' opsample_data/current.ops | wc -l)" 2 100
	[[ $(info '[.finished, (.runs | length)] | @csv') == true,1 ]]
	mostly '^shapes;_start;.*;main;wander;((left|right);)+'
}

@test "a recording holds no run-time address" {
	record shapes vdso 0.2
	opsample report -d --frames user >details
	lacks '^ *0000[57][0-9a-f]{11}' cat details
}

@test "a full disk keeps the earlier recording, or what there was room for" {
	need_root
	mkdir small
	mount -t tmpfs -o size=64k none small || skip "cannot mount a tmpfs"
	cleanups+=("umount '$PWD/small'")
	record -d small shares 0.2
	cp small/current.ops before.ops
	cat /dev/zero >small/filler || true
	refused 125 'free some space' opsample -d small touch ran
	cmp before.ops small/current.ops
	[[ ! -e ran ]]

	rm small/filler
	start_target shapes wander 20
	refused 1 'No space left' opsample -d small -F 299 --pid "$pid"
	cmp before.ops small/previous.ops
	mostly wander --session-dir small
}

@test "bad input gets its cause and fix, and harms nothing" {
	record shares 0.1
	cp -r opsample_data before
	refused 1 'nothing has PID 2147483647' opsample --pid 2147483647
	start sleep 2
	refused 1 'exited before sampling began' opsample --pid "$pid" --delay 2.5
	refused 1 'no cgroup /no/such' opsample --cgroup /no/such
	refused 1 'create it first' opsample --pid $$ -d nowhere
	refused 125 'create its folder first' opsample --data nowhere/x.ops true
	refused 125 'No space left' opsample --data /dev/full true
	refused 125 'CPU 9999 is not online' opsample --cpu 9999 true
	refused 125 'is too small' opsample -e cpu-clock:100 true
	refused 2 "nearest is 'cycles'" opsample -e cylces true
	refused 2 'use --process NAME' opsample --pid nginx
	refused 2 'nothing to record' opsample
	refused 2 'just one of' opsample --pid 1 true
	refused 2 "with '='" opsample --pid 1 --callgraph 20
	refused 2 'not a time' opsample --duration soon true
	refused 2 '100 for no limit' opsample --alloc --max-overhead 0 true
	refused 2 '64k' opsample --stack-size 1M true
	refused 2 "nearest is 'copy'" opsample --unwind cpoy true
	diff -r before opsample_data
}

@test "only a regular file is written, and only a recording is added to" {
	need_perf
	echo precious >notes
	ln -s notes link
	mkfifo fifo
	refused 125 'symbolic link' opsample --data link true
	refused 125 'special file' opsample --data fifo true
	refused 125 'not a recording' opsample --data notes --append true
	refused 125 'symbolic link' opsample --data link --append true
	record shares 0.1
	refused 1 'symbolic link' opsample report -o link
	refused 1 'special file' timeout 20 opsample report -o fifo
	[[ $(<notes) == precious ]]
}

@test "a user without permission learns what it takes" {
	need_plain_user
	need_root
	start_target shares 20
	refused 1 'CAP_PERFMON' as_plain_user opsample --pid "$pid"
	cp "$BIN/shares" "root$$" && start_target "./root$$" 20
	refused 1 'CAP_PERFMON' as_plain_user opsample --process "root$$"
	refused 125 'kernel.perf_event_paranoid' as_plain_user opsample --kernel-only true
	mkdir closed
	refused 125 'a folder that you can write to' as_plain_user opsample -d closed true
	[[ -z $(ls opsample_data) ]]
}

@test "small limits shrink the rings, or are named" {
	need_plain_user
	run -0 as_plain_user sh -c 'ulimit -l 0; opsample shares 0.3'
	[[ $output == *'shrank the rings'* ]]
	mostly ';main;.*;work$'
	# shellcheck disable=SC2016 # for the inner shell
	refused 1 'ulimit -Hn' as_plain_user sh -c 'family threads 20 200 & trap "kill $!" EXIT
		until grep -q "^Threads:.201" /proc/$!/status; do sleep 0.05; done
		ulimit -n 100; opsample --pid $!'
	# The outer recorder uses up all the memory that its user may lock.
	refused 125 'cannot lock' as_plain_user sh -c 'ulimit -l 0; opsample --data a.ops -- opsample --data b.ops true'
}
