# Python's frames. PYTHON names the interpreter, which is the distribution's by default.
source "$BATS_TEST_DIRNAME/managed.bash"

PYTHON=${PYTHON:-/usr/bin/python3}
CALLS=("$PYTHON" "$PROGRAMS/python/calls.py")

setup() {
	setup_folder
	need "$PYTHON"
	need_bpf
}

@test "functions, files and lines are those that Python itself reports" {
	check_oracle
}

@test "Python calls C calls Python, and each group of frames stands where it ran" {
	attach_to oracle
	share_is 90 100 ';Py_RunMain.*;<module>_\[j\];(.*;)?oracle_\[j\];[^[]+;[^;]*<lambda>_\[j\];.*spin_\[j\]'
	never '_PyEval_EvalFrameDefault'
	share_is 90 100 '_PyEval_EvalFrameDefault' --frames native
	never '_\[j\]' --frames native
}

@test "callers get their shares" {
	check_shares
}

@test "500 calls deep" {
	check_recursion 500
}

@test "functions that are made and freed keep their own names" {
	check_churn
}

@test "a thread that sleeps throughout, and one that waits for the GIL, show where they stand" {
	check_waits
}

@test "a stack past the depth limit keeps both ends" {
	DEPTH=3000 attach_to deep
	share_is 99 100 '<module>_\[j\];deep_\[j\];descend.*\[gap\].*;descend_\[j\];keep_spinning' --frames managed
}

@test "a coroutine shows the frames that are on the stack, and no suspended ones" {
	MODE=coroutines check_oracle
	never 'idle_task|gather_tasks'
}

@test "a process that is forked after the attach" {
	start "${CALLS[@]}" fork 0.4 >printed
	wait_until test -s printed
	record_from_start --pid "$pid"
	share_is 90 100 'fork_\[j\];child_\[j\];keep_spinning' --frames managed
}

@test "a list of frames that is a cycle ends, and the stack counts as cut" {
	attach_to cycle
	share_is 99 100 'cycle_\[j\];keep_spinning' --frames managed
	never '(cycle_\[j\];){4}|<module>' --frames managed
	[[ $(info .whole_stacks) == 0 ]]
}

@test "allocations, probes, waits and trace get the frames" {
	# The counts are exact, so the script must not start before BPF knows its interpreter.
	echo 'import time; time.sleep(0.5)' >sitecustomize.py
	local -x PYTHONPATH=$PWD

	record --alloc=1 "${CALLS[@]}" sources 0
	between "$(total alloc-bytes 'sources_\[j\];allocate_\[j\]$' --frames managed)" 104857600 110000000
	record --probe p:c:getppid "${CALLS[@]}" sources 0
	share_is 100 100 'sources_\[j\];([^[]*;)?ask_for_parent_\[j\];.*getppid$'
	record --wall "${CALLS[@]}" sources 0.5 # the sleep before that may begin before BPF knows Python
	between "$(total wall 'sources_\[j\]$' --frames managed)" 5e8 5e9
	opsample trace -U p:c:getppid -- "${CALLS[@]}" sources 0 >traced
	[[ $(grep -c 'ask_for_parent' traced) == 100 ]]
}

@test "launched under another name, in a container" {
	cp "$PYTHON" server
	PYTHONHOME=$("$PYTHON" -c 'import sys; print(sys.prefix)') \
		record unshare --pid --fork --mount-proc ./server "${CALLS[1]}" oracle 1 >printed
	share_is 50 100 '^server;.*<module>_\[j\];oracle_\[j\];.*keep_spinning' --frames managed
}

# embed FLAG...: builds a program that embeds the distribution's Python, and makes CALLS run it.
embed() {
	[[ $PYTHON == /usr/bin/python3 ]] || skip "is about the distribution's library"
	library=$("$PYTHON" -c 'import sysconfig as s; print("{LIBPL}/libpython{VERSION}".format_map(s.get_config_vars()))')
	[[ -e $library.a ]] || skip "libpython3-dev is not installed"
	build embedder python/embedder.c "$library.$1" "${@:2}"
	CALLS=(./embedder "${CALLS[1]}")
}

@test "embedded as a shared library" {
	embed so
	check_oracle
}

@test "embedded in a program that exports nothing" {
	embed a -no-pie -lm -lz -lexpat
	check_oracle
}

@test "the trampolines of PYTHONPERFSUPPORT do not double the frames" {
	"$PYTHON" -c 'import sys; sys.activate_stack_trampoline' 2>/dev/null || skip "needs Python 3.12"
	PYTHONPERFSUPPORT=1 check_oracle
	rm "/tmp/perf-$pid.map"
	# A sample can fall in a trampoline, before its function has a frame or after.
	never 'py::[^;]*;.*_\[j\]'
}

@test "an unknown release gets native frames, and one note" {
	cp "$PYTHON" future
	read -r address < <(nm -D future | awk '$3 == "Py_Version" { print $1 }') || skip "has no Py_Version"
	read -r start offset < <(objdump -h future | awk '$2 == ".rodata" { print $4, $6 }')
	printf '\x63' | dd of=future bs=1 seek=$((0x$address - 0x$start + 0x$offset + 2)) conv=notrunc status=none
	PYTHONHOME=$("$PYTHON" -c 'import sys; print(sys.prefix)') opsample sh -c \
		"for _ in 1 2; do ./future -c 'for i in range(10000000): pass'; done" 2>notes
	[[ $(grep -c 'Python 3.99.* does not know that release' notes) == 1 ]]
	never '_\[j\]'
	mostly _PyEval_EvalFrameDefault
}

@test "a Flask application under gunicorn" {
	[[ $PYTHON == /usr/bin/python3 ]] || skip "is about the distribution's packages"
	"$PYTHON" -c 'import flask, gunicorn' || skip "Flask or gunicorn is not installed"
	source "$TOP/tests/servers.bash"
	clean_up_first stop_server
	start_gunicorn "$PWD"
	start_recorder --pid "$server_pid" -F 2000
	load_gunicorn 2
	kill -INT "$recorder"
	wait "$recorder"
	share_is 99 100 ';_start;.*_run_module_as_main_\[j\];.*Arbiter.run_\[j\]'
	share_is 50 100 'SyncWorker.handle_request_\[j\];.*Flask.wsgi_app_\[j\];.*list_items_\[j\]'
}

@test "the garbage collector is a frame of its own" {
	attach_to garbage
	share_is 90 100 'garbage_\[j\];collect_\[j\];\[garbage collector\]_\[j\]$' --frames managed
}
