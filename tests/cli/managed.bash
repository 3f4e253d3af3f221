# The checks that every managed language must pass.
#
# A file of tests sets the array CALLS to the command that runs its language's test program, which
# takes a mode and a number of seconds. Each mode prints something once it is under way.
#
#   oracle   spins in keep_spinning, having printed that function's callers as the runtime itself
#            sees them, outermost first: "NAME FILE:LINE"
#   shares   sixty, thirty and ten each call spin, for that percentage of the time
#   deep     spins in keep_spinning, under $DEPTH calls of descend
#   threads  one thread sleeps in nap throughout, and two compete in keep_spinning
#   churn    keeps making, calling and freeing a function outer_N, which calls inner_N, which calls spin
# shellcheck disable=SC2120 # only some languages pass flags to a check
source "$BATS_TEST_DIRNAME/helpers.bash"

# A regular expression for what follows a function's own name in a folded stack.
NAME_END='_\[j\]'

need_bpf() {
	has_bpf || skip "needs BPF"
}

# Prints the CPU time of all threads of the process $pid, in clock ticks of 10 ms.
ticks_used() {
	sed 's/.*) //' "/proc/$pid/stat" | awk '{ print $12 + $13 }'
}

has_used_ticks() {
	(($(ticks_used) >= $1))
}

# record_running [FLAG...]: records the process $pid for $MILLISECONDS of its CPU time, and ends it.
record_running() {
	need_perf
	start_recorder --pid "$pid" "$@"
	wait_until has_used_ticks "$(($(ticks_used) + ${MILLISECONDS:-400} / 10))"
	kill -INT "$recorder"
	wait "$recorder"
	kill -KILL "$pid"
	wait "$pid" 2>/dev/null || true
}

# attach_to MODE [FLAG...]: starts the test program, and records it once it is under way.
attach_to() {
	start "${CALLS[@]}" "$1" 60 >printed
	wait_until test -s printed
	record_running "${@:2}"
}

# stacks_with_lines [FLAG...]: prints each stack of managed frames after its number of samples, as
# "NAME FILE:LINE" from the root, joined by semicolons.
stacks_with_lines() {
	opsample report --stacks --debug-info --frames managed --json "$@" 2>/dev/null |
		jq -r '.stacks[] | "\(.samples) \([.frames | reverse[] | "\(.name) \(.file):\(.line)"] | join(";"))"'
}

check_oracle() {
	attach_to "${MODE:-oracle}" "$@"
	stacks_with_lines | WANTED="$(paste -sd ';' printed);" awk '
		/keep_spinning/ { all += $1; if (index($0, $1 " " ENVIRON["WANTED"]) == 1) right += $1; else print }
		END { print right " of " all " samples have " ENVIRON["WANTED"]; exit !(all > 100 && right == all) }'
}

check_shares() {
	MILLISECONDS=1200 attach_to shares -F 10000 "$@"
	share_is 57 63 "sixty$NAME_END;[^;]*spin$NAME_END" --frames managed
	share_is 27 33 "thirty$NAME_END;[^;]*spin$NAME_END" --frames managed
	share_is 7 13 "ten$NAME_END;[^;]*spin$NAME_END" --frames managed
	between "$(info '100 * .whole_stacks / .samples')" 97 100
}

# check_recursion DEPTH [FLAG...]
check_recursion() {
	DEPTH=$1 attach_to deep "${@:2}"
	opsample export --format folded --frames managed | FRAME="descend$NAME_END" awk -v depth="$1" '
		/keep_spinning/ { all += $NF; if (gsub(ENVIRON["FRAME"], "") == depth) right += $NF }
		END { print right " of " all " samples are whole"; exit !(all > 100 && right >= 0.99 * all) }'
}

# A frame may lack a name, but a named inner_N must be under outer_N of the same N.
check_churn() {
	attach_to churn "$@"
	opsample export --format folded --frames managed | FRAME="spin$NAME_END" awk \
		-v least="${LEAST_NAMED:-0.8}" -v least_functions="${LEAST_FUNCTIONS:-50}" '
		function number(name) { return match($0, name "_[0-9]+") ? substr($0, RSTART + 6, RLENGTH - 6) : "" }
		$0 ~ ENVIRON["FRAME"] {
			outer = number("outer"); inner = number("inner"); all += $NF
			if (outer != "" && inner != "" && outer != inner) { wrong += $NF; print }
			if (outer != "" && outer == inner) { named += $NF; functions += !seen[outer]++ }
		}
		END {
			print named " of " all " samples are named, in " functions " functions; " wrong + 0 " are wrong"
			exit !(all > 100 && !wrong && named >= least * all && functions >= least_functions)
		}'
}

# The sleeper never reaches the scheduler's tracepoints, so its stack is read at the start.
check_waits() {
	attach_to threads --off-cpu "$@"
	share_is 15 60 'nap_\[j\]$' --frames managed
	share_is 5 70 'keep_spinning_\[j\];[^;]*spin_\[j\]' --frames managed
}
