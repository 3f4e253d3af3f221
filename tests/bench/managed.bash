# What the parts for managed languages share. CALLS is as in tests/cli/managed.bash.
source "$TOP/tests/bench/windows.bash"

# A regular expression for what follows a function's own name in a folded stack.
export NAME_END='_\[j\]'

# start_calls MODE SECONDS: starts the test program, waits until it is under way, and sets pid.
start_calls() {
	: >printed
	"${CALLS[@]}" "$@" >printed &
	pid=$!
	until [[ -s printed ]]; do sleep 0.05; done
}

stop_calls() {
	kill "$pid"
	wait "$pid" || true
}

# record_calls MODE SECONDS: attaches to the test program with no flags.
record_calls() {
	start_calls "$1" 60
	opsample -q --pid "$pid" --duration "$2"
	stop_calls
}

# managed_stacks LANGUAGE: measures whether the stacks of its test program are right.
managed_stacks() {
	record_calls shares 4
	row "$1: under callers of 60, 30 and 10%" \
		"$(our_share 'sixty[_ ]'), $(our_share 'thirty[_ ]'), $(our_share '[^a-z]ten[_ ]')"
	DEPTH=500 record_calls deep 1
	row "  whole under 500 calls, %" "$(opsample export --format folded | awk '
		/spin/ { all += $NF; if (gsub("descend" ENVIRON["NAME_END"], "") == 500) whole += $NF }
		END { printf "%.1f", 100 * whole / all }')"
	record_calls churn 3
	row "  made and freed functions: named, %; wrong samples" "$(opsample export --format folded | awk '
		function number(name) { return match($0, name "_[0-9]+") ? substr($0, RSTART + 6, RLENGTH - 6) : "" }
		$0 ~ "spin" ENVIRON["NAME_END"] {
			outer = number("outer"); inner = number("inner"); all += $NF
			if (outer != "" && inner != "") { if (outer == inner) named += $NF; else wrong += $NF }
		}
		END { printf "%.1f; %d", 100 * named / all, wrong }')"
}

# managed_stack_rows LABEL: prints how whole and how well named the latest recording's stacks are.
managed_stack_rows() {
	row "$1: whole stacks, %" "$(our_whole)"
	row "  with a managed frame that has no name, %" "$(our_share ';\\[unknown\\]_\\[[ij]\\]')"
}

managed_server_round() {
	window_under "$1" "$1-kept" opsample --pid
	keep "$1-whole" "$(our_whole)"
	window_under "$1" "$1-floor" opsample --callgraph=0 --pid
}

# managed_server SERVER [WARM-UP-SECONDS]: needs start_SERVER, and a load_SERVER that runs wrk; see
# tests/servers.bash.
managed_server() {
	"start_$1" "$WORK"
	"load_$1" "${2:-1}" >/dev/null
	under_steady_load "$1" managed_server_round
	attached "$1" 20 opsample --pid >/dev/null
	stop_server
	row "$1 alone, requests a second" "$(figure "$1-alone")"
	kept_rows "kept at 999 Hz" "$1-kept"
	kept_rows "the floor: kept with no stack" "$1-floor"
	row "  whole stacks, %" "$(figure "$1-whole")"
	row "  bytes a sample over 20 s (one run)" "$(our_bytes)"
}

# managed_memory LANGUAGE: the recorder's memory while functions are made and freed without end.
managed_memory() {
	local minutes=${MINUTES:-10} recorder memory=()

	start_calls churn $((60 * minutes + 10))
	opsample -q --pid "$pid" --duration $((60 * minutes + 1)) --data "$1.ops" &
	recorder=$!
	for ((minute = 0; minute < minutes; minute++)); do
		sleep 60
		memory+=("$(memory_with_maps VmRSS "$recorder")")
	done
	wait "$recorder"
	stop_calls
	echo "$1 under code churn, MB with BPF maps, each minute: ${memory[*]}"
}
