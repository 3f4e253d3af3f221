# Tests the estimates from probes that are armed only in short windows, against the counts that
# churn.c prints itself. Also tests bursts of hits that come before any unwind table is loaded.
source "$BATS_TEST_DIRNAME/probing.bash"

# watch_churn SHAPE ROUNDS FLAG...: records a whole run of churn, and checks that the totals are
# estimates. The counts that churn prints go to the file "truth".
watch_churn() {
	[[ -x $BIN/churn ]] || build "$BIN/churn" churn.c
	START_FILE=go start_target churn "$1" "$2" >truth
	record_from_start --pid "$pid" "${@:3}"
	wait "$pid"
	# The dense shape exceeds the overhead limit even on a busy machine. The others may not.
	[[ $1 == dense ]] || grep -q 'armed in short windows' recorder.log ||
		skip "the machine is so busy that the probes kept within their limit"
	[[ $(info .estimated) == true ]]
}

# part_of_truth SITE [EVENT]: prints the recorded total of SITE divided by its true count.
part_of_truth() {
	awk -v site="$1" -v got="$(total "${2:-alloc-count}" ";$1")" '$1 == site { print got / $2 }' truth
}

# is_estimate_of SITE [EVENT]: checks that the total of SITE is within 20% of its true count, and is
# not marked as a lower bound.
is_estimate_of() {
	[[ $(info .lower_bound) == false ]] || { echo "only a lower bound"; return 1; }
	between "$(part_of_truth "$@")" 0.8 1.2
}

@test "a busy thread: calls and bytes are estimated" {
	watch_churn steady 2000 --alloc
	is_estimate_of steady_site
	[[ $(total alloc-bytes ';steady_site') -gt $((99 * $(total alloc-count ';steady_site'))) ]]
}

@test "a probe on an instruction that the kernel has to single-step" {
	need_x86
	# A step is slow, so the calls need much work between them. The default limit would then be
	# reached late or never, and leave too few windows. A low limit puts them far apart, so the
	# run has to be long.
	watch_churn rare 14000 --probe p:churn:work --max-overhead 2
	is_estimate_of rare_site p:churn:work
}

@test "probes cost what --max-overhead allows, however expensive a trap is" {
	build "$BIN/ticking" ticking.c
	START_FILE=go start_target ticking 6 >share
	record_from_start --pid "$pid" --probe p:ticking:tick
	wait "$pid"
	# The limit is a tenth, and a run starts with the credit of half a second.
	between "$(<share)" 0.05 0.16
}

@test "sites that the probes slow unequally keep their shares" {
	watch_churn phases 2000 --alloc
	share_is 45 55 ';dense_site$' event:alloc-count
	is_estimate_of dense_site
}

@test "bursts that most windows miss give a bound, not a wrong share" {
	watch_churn seasons 1800 --alloc
	if [[ $(info .lower_bound) == true ]]; then
		between "$(part_of_truth dense_site)" 0.001 1
		between "$(part_of_truth steady_site)" 0.001 1
	else
		share_is 45 55 ';dense_site$' event:alloc-count
	fi
}

@test "each thread is estimated by its own progress" {
	watch_churn threads 1500 --alloc
	is_estimate_of steady_site
	is_estimate_of rare_site
}

@test "threads that live for less than the gap between two windows are estimated" {
	watch_churn workers 3000 --alloc
	is_estimate_of steady_site
}

@test "dense bursts are estimated by the sleeps between them" {
	watch_churn paced 4000 --alloc
	is_estimate_of dense_site
}

@test "a server's dense calls are estimated by the bytes that it moves" {
	watch_churn serving 3000 --alloc
	is_estimate_of dense_site
}

@test "where the probes take nearly all the time, the total is a lower bound" {
	watch_churn dense 500 --alloc
	[[ $(info .lower_bound) == true ]]
	between "$(part_of_truth dense_site)" 0.0001 1
}

@test "a thread that busy-waits does not pass for one that the probes have slowed" {
	watch_churn polling 2000 --alloc
	[[ $(info .lower_bound) == true ]] && most=1 || most=1.2
	between "$(part_of_truth dense_site)" 0.01 "$most"
}

# burst_unseen KIB CALLS [scribble]: records burst.c while opsample is stopped, so that every hit
# comes before the program's unwind tables are loaded.
burst_unseen() {
	build burst burst.c
	mkfifo gate finished
	start_recorder --probe p:./burst:hit -- sh -c 'read -r _ <gate; ./burst "$@"; echo >finished' sh "$@"
	kill -STOP "$recorder"
	echo >gate
	read -r _ <finished
	kill -CONT "$recorder"
	wait "$recorder"
}

@test "a first burst keeps every hit and its whole stack, in a child too" {
	burst_unseen 40 3000
	[[ $(total p:./burst:hit ';_start;.*;main;below_buffer;hit$') == 6000 ]]
	[[ $(info .lost) == 0 && $(info .lower_bound) == false ]]
}

@test "a first burst keeps every hit, even if the whole stack changes each time" {
	burst_unseen 40 1500 scribble
	[[ $(total p:./burst:hit ';below_buffer;hit$|;hit$') == 3000 ]]
	[[ $(info .lost) == 0 && $(info .lower_bound) == false ]]
}

@test "hits that are lost make the total a lower bound" {
	burst_unseen 1 100000
	(($(info .lost) > 0))
	[[ $(info .lower_bound) == true ]]
}
