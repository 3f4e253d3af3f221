# The throughput that PostgreSQL keeps under each tool, and its floor: the same rate with no stack.
source "$TOP/tests/bench/windows.bash"

RATE=${RATE:-999}

throughput_round() {
	window_under "$1" kept opsample -F "$RATE" --pid
	window_under "$1" floor opsample -F "$RATE" --callgraph=0 --pid
	[[ -z ${OTHER:-} ]] || window_under "$1" other-kept "$OTHER" -F "$RATE" --pid
	# perf loses so much that fewer rounds show it.
	(($2 % 5 == 0)) || return 0
	window_under "$1" perf-floor perf_attach "${PERF[@]}" --no-bpf-event -F "$RATE"
	window_under "$1" perf-kept perf_attach "${PERF_DWARF[@]}" --no-bpf-event -F "$RATE"
}

throughput() {
	install_missing iproute2
	start_postgres "$WORK"
	sync
	under_steady_load postgres throughput_round
	stop_server
	rm -r postgres

	row "PostgreSQL alone, transactions a second" "$(figure postgres-alone)"
	kept_rows "kept at $RATE Hz" kept perf-kept
	kept_rows "the floor: kept with no stack" floor perf-floor
	[[ -z ${OTHER:-} ]] || compare "  beside the other build" kept other-kept
}
