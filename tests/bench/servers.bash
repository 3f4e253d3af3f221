# Go and the daemon.
source "$TOP/tests/bench/helpers.bash"

stripped_go() {
	install_missing golang-go
	GOCACHE=$WORK/go go build '-ldflags=-s -w' -o hot "$TOP/tests/programs/hot.go"
	opsample -q ./hot 5
	row "stripped Go" "$(our_share ';runtime.main;main.main;main.serve;main.crunch')"
}

# start_load SECONDS: runs PostgreSQL under load, and short-lived compilers and other processes, in
# the background. Sets load_pid to their common ancestor.
start_load() {
	(
		SERVER_SECONDS=$(($1 + 60)) start_postgres "$WORK"
		trap stop_server EXIT
		for ((end = SECONDS + $1; SECONDS < end; )); do
			load_postgres 10 >/dev/null &
			gcc -O2 -c -o /dev/null "$TOP/tests/programs/shapes.c"
			family short 0.002 200
			wait $!
		done
	) &
	load_pid=$!
}

daemon() { opsample daemon "$1" --session-dir series "${@:2}" 2>/dev/null; }

# Times a report on the last half hour of a day's daemon files. The 48 files are copies of one
# recording with half an hour's worth of samples, and differ only in their names and mtimes.
history() {
	start_load 38
	sleep 5
	opsample -q --pid "$load_pid" -F 2940 --duration 30 --data part.ops
	wait "$load_pid"
	rm -r postgres
	mkdir day
	for ((file = 1; file <= 48; file++)); do
		cp part.ops "day/$file-$(date -u -d "$((1470 - 30 * file)) minutes ago" +%Y%m%dT%H%M%SZ).ops"
		touch -d "$((1440 - 30 * file)) minutes ago" "day/$file-"*
	done
	measure opsample report --symbols --session-dir day --since 31m
	row "two files of $(opsample info --json --data part.ops | jq .samples) samples out of a day's, s" "$elapsed"
}

soak() {
	local minutes=${MINUTES:-20} pid cpu=() memory=() woken

	start_load $((60 * minutes + 10))
	daemon start --pid "$load_pid"
	pid=$(daemon status | awk 'NR == 1 { print $NF }')
	cpu=("$(cpu_seconds "$pid")") woken=$(wakeups "$pid")
	for ((minute = 0; minute < minutes; minute++)); do
		sleep 60
		cpu+=("$(cpu_seconds "$pid")") memory+=("$(memory_with_maps VmRSS "$pid")")
		((minute == 0)) || keep minute "$(calculate "(${cpu[-1]} - ${cpu[-2]}) / 0.6")"
	done
	row "the daemon for $minutes minutes: % of one CPU" "$(calculate "(${cpu[-1]} - ${cpu[0]}) / $minutes / 0.6")"
	((minutes == 1)) || row "  each minute after the first, which reads the programs" "$(figure minute)"
	row "  wakeups a second" "$(calculate "($(wakeups "$pid") - $woken) / $minutes / 60")"
	echo "  MB with BPF maps and rings, each minute: ${memory[*]}"
	daemon stop
	wait "$load_pid"
	rm -r postgres
	row "  samples a second" "$(calculate "$(opsample info --json --session-dir series | jq .samples) / $minutes / 60")"
	row "  MB of disk a day" "$(calculate "$(cat series/*.ops | wc -c) / $minutes * 1440 / 1e6")"
	measure opsample report --symbols --session-dir series --since "$((minutes * 30 + 150))" --until "$((minutes * 30 > 150 ? minutes * 30 - 150 : 1))"
	row "  a report on five minutes of it, s" "$elapsed"
}
