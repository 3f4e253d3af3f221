# A daemon in the test's own folder, on the test's own processes.
source "$BATS_TEST_DIRNAME/../cli/helpers.bash"

FOLDER=kept

daemon() {
	opsample daemon "$1" --session-dir "$FOLDER" "${@:2}"
}

daemon_pid() {
	daemon status | awk '/^Daemon .*: pid/ { print $NF }'
}

# Of a busy target, whose PID is left in target.
start_daemon() {
	need_perf
	start_target shares 100
	target=$pid
	clean_up_first "daemon stop 2>/dev/null"
	daemon start --pid "$target" "$@" 3>&-
}

samples() {
	info .samples --session-dir "$FOLDER" "$@"
}

has_samples() {
	(($(samples "${@:2}") >= $1))
}
