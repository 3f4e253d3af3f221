# The throughput that a server keeps under a tool.
#
# A machine's speed drifts within seconds. So one load runs throughout, and its requests are counted
# in short windows. Each window under a tool is compared with the unprofiled ones on both sides of it.
# A tool has started and read its files before its window opens; the part "startup" measures that.
source "$TOP/tests/bench/helpers.bash"

WINDOW_SECONDS=0.9 # as long as from one of opsample's writes to the next
SETTLING_SECONDS=1.5
THROUGHPUT_SECONDS=${THROUGHPUT_SECONDS:-160}

# descendants PID: prints the processes under PID.
descendants() {
	local child

	for child in $(pgrep -P "$1"); do echo "$child" && descendants "$child"; done
}

# count_requests SERVER: prints the time, and the count of requests so far.
count_requests() {
	case $1 in
	postgres) # pgbench sends each query as one TCP segment
		ss -tniH "dst 127.0.0.1:$port" | awk -v time="$EPOCHREALTIME" '
			match($0, /data_segs_out:[0-9]+/) { sum += substr($0, RSTART + 14, RLENGTH - 14) }
			END { print time, sum }'
		;;
	redis*)
		redis-cli -p "$port" info stats | awk -F : -v time="$EPOCHREALTIME" '/^total_commands_processed/ { print time, $2 + 0 }'
		;;
	*) # wrk sends each request with one write()
		awk -v time="$EPOCHREALTIME" '$1 == "syscw:" { sum += $2 } END { print time, sum }' "${load_counts[@]}"
		;;
	esac
}

# request_rate SERVER: prints the requests a second in the next window.
request_rate() {
	{ count_requests "$1" && sleep "$WINDOW_SECONDS" && count_requests "$1"; } |
		awk 'NR == 1 { time = $1; count = $2 } END { print ($2 - count) / ($1 - time) }'
}

# window_under SERVER NAME RECORDER...: keeps as NAME the throughput under RECORDER, as a percentage
# of the unprofiled windows around it. Reads and updates the variable alone, the latest of those.
window_under() {
	local before=$alone recorder profiled woken

	"${@:3}" "$server_pid" >/dev/null 2>&1 &
	recorder=$!
	sleep "$SETTLING_SECONDS"
	woken=$(wakeups "$recorder")
	profiled=$(request_rate "$1")
	keep "$2-wakeups" "$(calculate "($(wakeups "$recorder") - $woken) / $WINDOW_SECONDS")"
	kill -INT "$recorder"
	wait "$recorder" || true
	rm -f perf.data # before it is written back
	alone=$(request_rate "$1")
	keep "$1-alone" "$alone"
	keep "$2" "$(calculate "200 * $profiled / ($before + $alone)")"
}

# under_steady_load SERVER ROUND: runs "ROUND SERVER NUMBER" again and again for THROUGHPUT_SECONDS,
# while load_SERVER keeps the server busy.
under_steady_load() {
	local load loaders load_counts=() alone end count=0

	"load_$1" $((THROUGHPUT_SECONDS + 60)) &>/dev/null &
	load=$!
	sleep 2
	mapfile -t loaders < <(descendants "$load")
	for loader in "${loaders[@]}"; do load_counts+=("/proc/$loader/io"); done
	alone=$(request_rate "$1")
	for ((end = SECONDS + THROUGHPUT_SECONDS; SECONDS < end; )); do "$2" "$1" $((count++)); done
	kill "${loaders[@]}"
	wait "$load" || true
}

# middle_half NAME: prints the quartiles of the values kept for NAME.
middle_half() {
	sort -g "figure-$1" | awk '{ all[NR] = $1 } END { printf "%.4g to %.4g\n", all[int((NR + 3) / 4)], all[NR + 1 - int((NR + 3) / 4)] }'
}

# kept_rows LABEL NAME [PEERS]: prints the rows for what window_under has kept under those names.
kept_rows() {
	row "  $1, %, in $(wc -l <"figure-$2") rounds" "$(figure "$2")" "${3:+$(figure "$3")}"
	row "    the middle half of the rounds" "$(middle_half "$2")" "${3:+$(middle_half "$3")}"
	row "    the recorder's wakeups a second" "$(figure "$2-wakeups")" "${3:+$(figure "$3-wakeups")}"
}
