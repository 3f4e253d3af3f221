# Helpers for the command-line tests. Each test runs in an empty folder of its own.

bats_require_minimum_version 1.5.0

TOP=$(realpath "$BATS_TEST_DIRNAME/../..")
PROGRAMS=$TOP/tests/programs
BIN=$BATS_RUN_TMPDIR/bin
PATH=$BIN:$PATH
unset SUDO_UID SUDO_GID DEBUGINFOD_URLS

# Sanitizers exit with status 99, so that their reports cannot pass for an expected failure.
export ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99 TSAN_OPTIONS='exitcode=99 halt_on_error=1' TZ=UTC

# Puts opsample, forge and the common test programs into $BIN, where any user can run them. Only the
# first call in a bats run does the work.
install_programs() {
	[[ -d $BIN ]] && return
	mkdir "$BIN"
	chmod a+rx "$BATS_RUN_TMPDIR"
	cp "$BUILD/opsample" "$BUILD/tests/tools/forge" "$BIN"
	for name in shares shapes family; do
		build "$BIN/$name" "$name.c" -g
	done
}

setup() {
	setup_folder
}

# Enters the test's folder and empties the lists that teardown reads: started, first_cleanups and
# cleanups. A file that defines its own setup calls this first.
setup_folder() {
	install_programs
	cd "$BATS_TEST_TMPDIR" || return
	started=()
	first_cleanups=()
	cleanups=()
}

# clean_up_first COMMAND: has teardown run COMMAND before it kills the test's processes.
clean_up_first() {
	first_cleanups+=("$1")
}

# Runs first_cleanups, kills the processes in started, and then runs cleanups.
teardown() {
	local pid cleanup

	for cleanup in "${first_cleanups[@]}"; do
		eval "$cleanup"
	done
	for pid in "${started[@]}"; do
		kill -KILL "$pid" 2>/dev/null && wait "$pid" 2>/dev/null
	done
	for cleanup in "${cleanups[@]}"; do
		eval "$cleanup"
	done
	true
}

# build OUTPUT SOURCE FLAG...: compiles SOURCE from tests/programs as distributions do, optimized
# and without frame pointers. CC chooses the compiler.
build() {
	"${CC:-gcc}" -O2 -fomit-frame-pointer -pthread -o "$1" "$PROGRAMS/$2" "${@:3}"
}

# Runs a command in the background until the test ends, and sets pid.
start() {
	"$@" 3>&- &
	pid=$!
	started+=("$pid")
}

# wait_until COMMAND...: repeats COMMAND until it succeeds, and fails after about 20 seconds.
wait_until() {
	for _ in {1..400}; do
		"$@" 2>/dev/null && return
		sleep 0.05
	done
	echo "never came true: $*"
	return 1
}

# runs_as PID NAME: checks that the process's name (its comm) is NAME.
runs_as() {
	[[ $(<"/proc/$1/comm") == "$2" ]]
}

# start_target COMMAND...: starts COMMAND in the background, waits for its exec, and sets pid.
start_target() {
	local name=${1##*/}

	start "$@"
	wait_until runs_as "$pid" "${name:0:15}"
}

# has_run_for PID NANOSECONDS: succeeds once the main thread of PID has used that much CPU time.
has_run_for() {
	(($(cut -d ' ' -f 1 "/proc/$1/schedstat") >= $2))
}

# let_run PID MILLISECONDS: waits until PID has used that much more CPU time, however busy the machine is.
let_run() {
	wait_until has_run_for "$1" "$(($(cut -d ' ' -f 1 "/proc/$1/schedstat") + $2 * 1000000))"
}

# start_recorder FLAG...: starts opsample in the background and waits until it is sampling. Sets
# recorder to its PID, and keeps its stderr in recorder.log.
start_recorder() {
	: >recorder.log
	env --default-signal=HUP opsample "$@" 2>recorder.log 3>&- & # the tests may run under nohup
	recorder=$!
	started+=("$recorder")
	wait_until grep -q 'Profiler started' recorder.log
}

# record_from_start FLAG...: starts opsample, creates the file "go" to release a target that waits
# for that file, and waits until the recording ends.
record_from_start() {
	need_perf
	start_recorder "$@"
	touch go
	wait "$recorder"
}

# Skips the test unless this user may open perf events.
need_perf() {
	((EUID == 0 || $(</proc/sys/kernel/perf_event_paranoid) <= 2)) ||
		skip "kernel.perf_event_paranoid forbids perf events"
}

# Succeeds if opsample doctor says that BPF works here. The answer is cached for the bats run.
has_bpf() {
	[[ -e $BIN/doctor.txt ]] || opsample doctor >"$BIN/doctor.txt" || true
	grep -q '^ok .*BPF' "$BIN/doctor.txt"
}

need_root() {
	((EUID == 0)) || skip "needs root"
}

# need PROGRAM: skips the test unless PROGRAM is installed.
need() {
	command -v "$1" >/dev/null || skip "$1 is not installed"
}

need_x86() {
	[[ $(uname -m) == x86_64 ]] || skip "is about x86-64"
}

# Prepares the test for as_plain_user. Skips it unless perf_event_paranoid is 2, the level at which
# an ordinary user may sample only the user mode of their own processes.
need_plain_user() {
	(($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "needs kernel.perf_event_paranoid at 2"
	open_to_all
}

# Lets every user enter the test's folder and write there.
open_to_all() {
	chmod a+rx "$(dirname "$BATS_TEST_TMPDIR")"
	chmod a+rwx .
}

# as_plain_user COMMAND...: runs COMMAND as nobody if we are root, and as ourselves otherwise.
as_plain_user() {
	if ((EUID == 0)); then
		setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"
	else
		"$@"
	fi
}

# record ARGUMENT...: runs opsample quietly, or skips the test if perf events are forbidden.
record() {
	need_perf
	opsample --quiet "$@"
}

# as_on_linux RELEASE FLAG...: runs opsample with uname() reporting RELEASE as the kernel's version.
as_on_linux() {
	build other_kernel.so other_kernel.c -shared -fPIC
	OTHER_KERNEL=$1 LD_PRELOAD=$PWD/other_kernel.so ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 opsample "${@:2}"
}

# info FILTER [FLAG...]: prints the result of the jq FILTER on opsample info --json.
info() {
	opsample info --json "${@:2}" | jq -r "$1"
}

# share REGEX [FLAG...]: prints the percentage of the total weight whose folded stack matches REGEX.
share() {
	opsample export --format folded "${@:2}" | PATTERN=$1 awk '
		{ count = $NF; all += count; sub(/ [0-9]+$/, "") }
		$0 ~ ENVIRON["PATTERN"] { matching += count }
		END { print 100 * matching / all }'
}

# total EVENT REGEX [FLAG...]: prints EVENT's total weight in the folded stacks that match REGEX.
total() {
	opsample export --format folded "event:$1" "${@:3}" 2>/dev/null |
		PATTERN=$2 awk '{ weight = $NF; sub(/ [0-9]+$/, "") } $0 ~ ENVIRON["PATTERN"] { sum += weight } END { printf "%.0f\n", sum }'
}

# between VALUE LOW HIGH: checks that VALUE is a number from LOW to HIGH, inclusive.
between() {
	awk -v value="$1" -v low="$2" -v high="$3" \
		'BEGIN { exit !(value ~ /^[0-9.e+-]+$/ && value + 0 >= low && value + 0 <= high) }' && return
	echo "'$1' is not between $2 and $3"
	return 1
}

# share_is LOW HIGH REGEX [FLAG...]: checks that the stacks matching REGEX have from LOW to HIGH
# percent of the weight. On failure, prints the heaviest stacks.
share_is() {
	between "$(share "${@:3}")" "$1" "$2" && return
	opsample export --format folded --top 12 "${@:4}" | cut -c -400
	return 1
}

# mostly REGEX [FLAG...]: checks that the stacks matching REGEX have at least 80% of the weight.
mostly() {
	share_is 80 100 "$@"
}

# never REGEX [FLAG...]: checks that no stack matches REGEX.
never() {
	share_is 0 0 "$@"
}

# refused STATUS MESSAGE-PART COMMAND...: checks that COMMAND exits with STATUS, prints nothing on
# stdout, and has MESSAGE-PART in its stderr. The stderr stays in refused.err.
refused() {
	local status=0

	"${@:3}" >refused.out 2>refused.err || status=$?
	[[ $status == "$1" && ! -s refused.out ]] && grep -qF -- "$2" refused.err && return
	echo "expected status $1 and '$2' of: ${*:3}; got $status"
	cat refused.out refused.err
	return 1
}

# prints COMMAND... <<EXPECTED: checks that COMMAND's stdout is exactly EXPECTED.
prints() {
	"$@" >printed.out </dev/null
	diff -u - printed.out
}

# has REGEX COMMAND...: checks that a line of COMMAND's stdout matches REGEX.
has() {
	"${@:2}" >has.out
	grep -qE -- "$1" has.out && return
	echo "no line matches '$1' in:"
	head -n 60 has.out
	return 1
}

# lacks REGEX COMMAND...: checks that no line of COMMAND's stdout matches REGEX.
lacks() {
	"${@:2}" >lacks.out
	! grep -E -- "$1" lacks.out
}
