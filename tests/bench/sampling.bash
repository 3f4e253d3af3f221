# Sampling: whole stacks, cost and growth, beside perf.
source "$TOP/tests/bench/helpers.bash"

accuracy() {
	opsample -q shares 5
	"${PERF_DWARF[@]}" -F 999 shares 5
	for caller in sixty thirty ten; do
		row "share of $caller(), %" "$(our_share ";$caller;")" "$(perf_share " $caller\n")"
	done
}

# The recorder's peak memory and that of its BPF maps, in megabytes, until it exits.
watch_memory() {
	while { cat "/proc/$1/status" "/proc/$1"/fdinfo/* 2>/dev/null || true; } |
		awk '/^VmHWM/ { own = $2 } /^memlock/ { kernel += $2 / 1024 } END { if (!own) exit 1; print (own + kernel) / 1024 }'; do
		sleep 0.25
	done | sort -g | tail -n 1
}

compile_round() {
	opsample -q "${COMPILE[@]}" &
	keep memory "$(watch_memory $!)"
	wait $!
	keep whole "$(our_whole)"
	keep bpf "$(calculate "$(ours '100 * .walkers.bpf / .samples')")"
	keep bytes "$(calculate "$(ours '.bytes / .samples')")"
	keep seconds "$(ours .duration_s)"
	measure opsample report --callgraph
	keep report "$elapsed" && keep report-memory "$megabytes"

	"${PERF_DWARF[@]}" -F 999 "${COMPILE[@]}"
	keep perf-whole "$(perf_whole)" && keep perf-bytes "$(perf_bytes)"
	measure "${PERF_REPORT[@]}"
	keep perf-report "$elapsed" && keep perf-report-memory "$megabytes"
}

compile() {
	rounds compile_round
	row "the compile: seconds" "$(median seconds)"
	row "  whole stacks, %" "$(median whole)" "$(median perf-whole)"
	row "  walked in BPF, %" "$(median bpf)"
	compare "  bytes a sample" bytes perf-bytes
	compare "  report --callgraph, seconds" report perf-report
	compare "  report --callgraph, MB" report-memory perf-report-memory
	row "  the recorder's memory with BPF maps, MB" "$(median memory)"
	opsample -q --unwind copy "${COMPILE[@]}"
	row "  whole stacks with --unwind copy, %" "$(our_whole)"
}

servers() {
	opsample -q "${PERL[@]}"
	"${PERF_DWARF[@]}" -F 999 "${PERL[@]}"
	row "perl: whole stacks, %" "$(our_whole)" "$(perf_whole)"
	for server in redis nginx postgres; do
		"start_$server" "$WORK"
		attached "$server" 4 perf_attach "${PERF_DWARF[@]}" -F 999 >/dev/null
		attached "$server" 4 opsample --unwind copy --pid >/dev/null
		row "$server: whole stacks with --unwind copy, %" "$(our_whole)"
		attached "$server" "$([[ $server == redis ]] && echo 60 || echo 4)" opsample --pid >/dev/null
		row "$server: whole stacks, %" "$(our_whole)" "$(perf_whole)"
		[[ $server != redis ]] || row "a minute of redis: bytes a sample" "$(calculate "$(ours '.bytes / .samples')")" "$(perf_bytes)"
		stop_server
	done
	rm -r postgres
}

startup_round() {
	measure opsample true && keep startup "$elapsed"
	measure "${PERF_DWARF[@]}" true && keep perf-startup "$elapsed"
}

startup() {
	rounds startup_round
	compare "recording true, seconds" startup perf-startup
}

# cost_of NAME COUNT-SAMPLES REPORT RECORDER...: microseconds a sample, beyond the idle machine's.
cost_of() {
	local spent

	measure "${@:4}" stopwatch 5
	spent="$cpu - $(<output) - $unprofiled"
	"$3"
	keep "$1" "$(calculate "($spent + $cpu) * 1e6 / $("$2")")"
}

our_samples() { ours .samples; }
our_report() { measure opsample report --callgraph; }
perf_report() { measure "${PERF_REPORT[@]}"; }

cost_round() {
	measure stopwatch 5
	unprofiled=$(calculate "$cpu - $(<output)")
	cost_of bare perf_samples perf_report "${PERF[@]}" -F 10000
	cost_of bpf-cost our_samples our_report opsample -F 10000
	cost_of dwarf perf_samples perf_report "${PERF_DWARF[@]}" -F 10000
	cost_of copy our_samples our_report opsample -F 10000 --unwind copy
}

cost() {
	rounds cost_round
	compare "CPU a sample, us, beside perf with no stack" bpf-cost bare
	compare "the same with --unwind copy, beside perf's dwarf mode" copy dwarf
}

throughput_round() {
	local alone hz

	for hz in 999 99; do
		keep "perf-$hz-tps" "$(attached postgres 4 perf_attach "${PERF_DWARF[@]}" -F "$hz")"
		alone=$(load_postgres 4)
		keep "kept-$hz" "$(calculate "100 * $(attached postgres 4 opsample -F "$hz" --pid) / $alone")"
		keep "perf-$hz" "$(calculate "100 * $(tail -n 1 "figure-perf-$hz-tps") / $alone")"
		keep alone "$alone"
	done
}

throughput() {
	start_postgres "$WORK"
	load_postgres 2 >/dev/null
	rounds throughput_round
	stop_server
	rm -r postgres
	row "PostgreSQL alone, transactions a second" "$(median alone)"
	for hz in 999 99; do
		row "  kept at $hz Hz, %" "$(median "kept-$hz")" "$(median "perf-$hz")"
		echo "    our rounds: $(sort -g "figure-kept-$hz" | paste -sd ' ')"
	done
}

# Of the samples that the CPU time of the processes called for.
short_round() {
	local load=(family short 0.001 2000) due

	measure "${load[@]}"
	due=$(calculate "99 * $cpu")
	opsample -q -F 99 "${load[@]}"
	keep short "$(calculate "100 * $(ours .samples) / $due")"
	"${PERF_DWARF[@]}" -F 99 "${load[@]}"
	keep perf-short "$(calculate "100 * $(perf_samples) / $due")"
}

flood_round() {
	# shellcheck disable=SC2016 # for the inner shell
	local load=(sh -c 'for _ in $(seq "$(nproc)"); do shapes recursion 2 26 & done; wait')

	opsample -q -F 10000 "${load[@]}"
	keep lost "$(ours .lost)"
	"${PERF_DWARF[@]}" -F 10000 "${load[@]}" 2>/dev/null
	keep perf-lost "$(perf script -i perf.data -G -F tid --show-lost-events 2>/dev/null | awk '/LOST/ { n += $NF } END { print n + 0 }')"
}

works() { if (ulimit -n 1024 && "$@" >/dev/null 2>&1); then echo works; else echo refused; fi; }

hard_cases() {
	for shape in 'recursion 2 900' 'big-frame 2'; do
		read -ra words <<<"$shape"
		opsample -q shapes "${words[@]}"
		"${PERF_DWARF[@]}" -F 999 shapes "${words[@]}"
		row "shapes $shape: whole stacks, %" "$(our_whole)" "$(perf_whole)"
	done
	rounds short_round
	row "2,000 processes of 1 ms at 99 Hz: % of the samples due" "$(median short)" "$(median perf-short)"
	rounds flood_round
	row "10 kHz on every CPU: samples lost" "$(median lost)" "$(median perf-lost)"
	row "  in the worst round" "$(sort -n figure-lost | tail -n 1)" "$(sort -n figure-perf-lost | tail -n 1)"

	family threads 4 1500 &
	sleep 0.5
	row "1,500 threads with 1,024 descriptors" "$(works opsample --pid $! --duration 0.5)" \
		"$(works "${PERF_DWARF[@]}" -p $! -- sleep 0.5)"
	wait $!
}

# scale LABEL RECORDER-ARGUMENT...
scale() {
	local recorder_megabytes

	measure opsample "${@:2}"
	recorder_megabytes=$megabytes
	measure opsample report --callgraph
	printf '%-26s %7d samples; recorder %.2f s, %3.0f MB; report %.3f s, %3.0f MB\n' "$1" "$(ours .samples)" \
		"$(ours .recorder_cpu_s)" "$recorder_megabytes" "$cpu" "$megabytes"
}

scaling() {
	for times in 1 10; do scale "samples x$times" -F "$((times * 1000))" shapes recursion 5 26; done
	for times in 1 10; do scale "processes x$times" family short 0.0003 "$((times * 2000))"; done
	for times in 1 10; do scale "distinct stacks x$times" -F "$((times * 1000))" shapes wander 5 30; done
}
