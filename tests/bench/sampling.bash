# Sampling: whole stacks and cost, beside perf.
source "$TOP/tests/bench/helpers.bash"

accuracy_round() {
	opsample -q shares 5
	"${PERF_DWARF[@]}" -F 999 shares 5
	for caller in sixty thirty ten; do
		keep "$caller" "$(our_share ";$caller;")"
		keep "perf-$caller" "$(perf_share " $caller\n")"
	done
}

accuracy() {
	rounds accuracy_round
	for caller in sixty thirty ten; do
		row "share of $caller(), %" "$(figure "$caller")" "$(figure "perf-$caller")"
	done
}

# watch_memory PID: waits for the recorder to exit, and prints its peak memory in megabytes, BPF
# maps and rings included.
watch_memory() {
	while memory_with_maps VmHWM "$1"; do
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

	opsample -q --unwind copy "${COMPILE[@]}"
	keep copy-whole "$(our_whole)"
}

compile() {
	rounds compile_round
	row "the compile: seconds" "$(figure seconds)"
	row "  whole stacks, %" "$(figure whole)" "$(figure perf-whole)"
	row "  walked in BPF, %" "$(figure bpf)"
	compare "  bytes a sample" bytes perf-bytes
	compare "  report --callgraph, seconds" report perf-report
	compare "  report --callgraph, MB" report-memory perf-report-memory
	row "  the recorder's memory with BPF maps, MB" "$(figure memory)"
	row "  whole stacks with --unwind copy, %" "$(figure copy-whole)"

	# In a long compile, GCC's garbage collector recurses past the depth limit.
	opsample -q "${COMPILE[@]}" -DTAGS=30
	row "a long compile (one run): seconds" "$(calculate "$(ours .duration_s)")"
	row "  whole stacks, %" "$(our_whole)"
	row "  stacks with a gap, %" "$(our_share ';.gap.;')"
}

long_report_round() {
	measure opsample report --callgraph
	keep long "$elapsed" && keep long-memory "$megabytes"
	measure "${PERF_REPORT[@]}"
	keep perf-long "$elapsed" && keep perf-long-memory "$megabytes"
}

# Each tool records a compile of its own, so that it samples none of the other's work. The two
# compiles run at the same time, and so at the same speed.
long_report() {
	"${PERF_DWARF[@]}" -F 999 "${COMPILE[@]}" -DTAGS=30 &
	opsample -q "${COMPILE[@]}" -DTAGS=30
	wait $!
	sync
	rounds long_report_round
	row "a long compile: samples" "$(ours .samples)" "$(perf_samples)"
	row "  bytes a sample" "$(calculate "$(ours '.bytes / .samples')")" "$(perf_bytes)"
	compare "  report --callgraph, seconds" long perf-long
	compare "  report --callgraph, MB" long-memory perf-long-memory
	rm perf.data
}

perl_round() {
	opsample -q "${PERL[@]}"
	"${PERF_DWARF[@]}" -F 999 "${PERL[@]}"
	keep perl "$(our_whole)" && keep perf-perl "$(perf_whole)"
}

server_round() {
	attached "$1" 2 perf_attach "${PERF_DWARF[@]}" -F 999 >/dev/null
	keep "perf-$1" "$(perf_whole)"
	attached "$1" 2 opsample --unwind copy --pid >/dev/null
	keep "copy-$1" "$(our_whole)"
	attached "$1" 2 opsample --pid >/dev/null
	keep "$1" "$(our_whole)"
}

servers() {
	rounds perl_round
	row "perl: whole stacks, %" "$(figure perl)" "$(figure perf-perl)"
	for server in redis nginx postgres; do
		"start_$server" "$WORK"
		rounds server_round "$server"
		row "$server: whole stacks, %" "$(figure "$server")" "$(figure "perf-$server")"
		row "  with --unwind copy" "$(figure "copy-$server")"
		if [[ $server == redis ]]; then
			attached redis 60 opsample --pid >/dev/null
			row "  bytes a sample over a minute (one run)" "$(calculate "$(ours '.bytes / .samples')")" "$(perf_bytes)"
		fi
		stop_server
	done
	rm -r postgres
}

startup_round() {
	measure opsample true && keep startup "$elapsed" && keep startup-cpu "$cpu"
	measure "${PERF[@]}" -g true && keep perf-startup-cpu "$cpu"
	measure "${PERF_DWARF[@]}" true && keep perf-startup "$elapsed"
}

startup() {
	rounds startup_round
	compare "recording true, seconds" startup perf-startup
	compare "  CPU seconds, beside perf record -g" startup-cpu perf-startup-cpu
}

# run_costs SECONDS TOOL RECORDER...: records the stopwatch and runs TOOL's report. Sets samples,
# and sets spent to the CPU seconds of both steps, less the stopwatch's own loop.
run_costs() {
	measure "${@:3}" stopwatch "$1"
	spent=$(calculate "$cpu - $(<output)")
	case $2 in
	none) samples=0 cpu=0 ;;
	perf) samples=$(perf_samples) && measure "${PERF_REPORT[@]}" ;;
	*) samples=$(ours .samples) && measure "$2" report --callgraph ;;
	esac
	spent=$(calculate "$spent + $cpu")
}

# beyond_start TOOL RECORDER...: sets samples and spent to those of a 5 s run less those of a 10 ms
# run. This leaves out the tool's start-up, which is no part of the cost of a sample.
beyond_start() {
	local start_spent start_samples

	run_costs 0.01 "$@"
	start_spent=$spent start_samples=$samples
	run_costs 5 "$@"
	spent=$(calculate "$spent - $start_spent") samples=$((samples - start_samples))
}

# cost_of NAME TOOL RECORDER...: keeps as NAME the microseconds of CPU per sample, beyond the cost
# of an unprofiled run.
cost_of() {
	beyond_start "${@:2}"
	keep "$1" "$(calculate "($spent - $unprofiled) * 1e6 / $samples")"
	rm -f perf.data
}

cost_round() {
	beyond_start none
	unprofiled=$spent
	cost_of bare perf "${PERF[@]}" -F 10000
	cost_of bpf-cost opsample opsample -F 10000
	[[ -z ${OTHER:-} ]] || cost_of other-cost "$OTHER" "$OTHER" -F 10000
}

copy_cost_round() {
	beyond_start none
	unprofiled=$spent
	cost_of copy opsample opsample -F 10000 --unwind copy
	[[ -z ${OTHER:-} ]] || cost_of other-copy "$OTHER" "$OTHER" -F 10000 --unwind copy
	cost_of dwarf perf "${PERF_DWARF[@]}" -F 10000
}

cost() {
	rounds cost_round
	compare "CPU a sample, us, beside perf with no stack" bpf-cost bare
	[[ -z ${OTHER:-} ]] || compare "  beside the other build" bpf-cost other-cost
}

copy_cost() {
	rounds copy_cost_round
	compare "CPU a sample with --unwind copy, beside perf's dwarf mode" copy dwarf
	[[ -z ${OTHER:-} ]] || compare "  beside the other build" copy other-copy
}

# Measures how many samples short processes get, as a percentage of those due for their CPU time.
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

# shape_round SHAPE ARGUMENT...: keeps each tool's percentage of whole stacks for that shape.
shape_round() {
	opsample -q shapes "$@"
	"${PERF_DWARF[@]}" -F 999 shapes "$@"
	keep "$1" "$(our_whole)" && keep "perf-$1" "$(perf_whole)"
}

hard_cases() {
	rounds shape_round recursion 2 900
	row "recursion 900 deep: whole stacks, %" "$(figure recursion)" "$(figure perf-recursion)"
	rounds shape_round big-frame 2
	row "under a frame of 200 KB: whole stacks, %" "$(figure big-frame)" "$(figure perf-big-frame)"
	rounds short_round
	row "2,000 processes of 1 ms at 99 Hz: % of the samples due" "$(figure short)" "$(figure perf-short)"
	rounds flood_round
	row "10 kHz on every CPU: samples lost" "$(figure lost)" "$(figure perf-lost)"

	family threads 4 1500 &
	sleep 0.5
	row "1,500 threads with 1,024 descriptors" "$(works opsample --pid $! --duration 0.5)" \
		"$(works "${PERF_DWARF[@]}" -p $! -- sleep 0.5)"
	wait $!
}
