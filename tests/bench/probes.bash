# Probes, allocations and waits, beside bpftrace, heaptrack and perf.
source "$TOP/tests/bench/windows.bash"

# hit_cost NAME TRACER...: runs counted under TRACER, and keeps its microseconds per call as NAME.
hit_cost() {
	local calls=300000

	"${@:2}" "$WORK/counted $calls timed" >hits 2>&1
	keep "$1" "$(calculate "$(awk '$1 == "took" { print $2 }' hits) * 1e6 / $calls")"
}

# launch_split COMMAND... 'WORDS': runs COMMAND with its last argument split into words.
launch_split() {
	local words

	read -ra words <<<"${!#}"
	"${@:1:$#-1}" "${words[@]}"
}

hit_round() {
	hit_cost entry launch_split opsample -q --probe "p:$WORK/libc.so.6:malloc"
	hit_cost alloc launch_split opsample -q --alloc
	hit_cost their-hit bpftrace -e "uprobe:$WORK/libc.so.6:malloc { @[ustack] = count(); }" -c
}

redis_rate() {
	redis-benchmark -p "$port" -q -n "$1" -r 10000 -P 16 -t set --csv | awk -F '"' 'NR == 2 { print $4 }'
}

# rate_under REQUESTS TRACER...: prints Redis's requests per second while TRACER runs. TRACER gets
# the server's PID as its last argument.
rate_under() {
	env --default-signal=INT "${@:2}" "$server_pid" >/dev/null 2>&1 &
	sleep 1.5
	redis_rate "$1"
	kill -INT $!
	wait $! || true
}

redis_round() {
	local after theirs

	rate_under 6000000 opsample --alloc --pid >/dev/null
	after=$(redis_rate 1000000)
	keep bounds "$(ours 'if .lower_bound then 1 else 0 end')"
	keep allocations "$(calculate "$(allocations_in opsample_data/current.ops) / 6000000")"
	theirs=$(rate_under 60000 bpftrace -e "uprobe:$WORK/own/libjemalloc.so.2:malloc { @[ustack] = count(); }" -p)
	keep their-rate "$(calculate "100 * $theirs / $after")"
}

allocations_in() {
	opsample export --format folded --data "$1" event:alloc-count 2>/dev/null | awk '{ n += $NF } END { printf "%.0f", n }'
}

# top_sites FLAG...: prints "SHARE SITE" for the five functions that allocate most often, skipping
# Redis's wrappers around malloc.
top_sites() {
	opsample report -n --symbols --top 5 --skip-frames '^(z|ztry|sdsnew|_sdsnew|sdsempty)' event:alloc-count "$@" 2>/dev/null | awk '{ print $2, $NF }'
}

compare_with_heaptrack() {
	stop_server
	free_port
	for tool in 'opsample -q --alloc' 'heaptrack -o heap'; do
		read -ra words <<<"$tool"
		"${words[@]}" redis-server --bind 127.0.0.1 --port "$port" --save '' >/dev/null 2>&1 &
		wait_until accepts_connections
		redis_rate 40000 >/dev/null
		redis-cli -p "$port" shutdown
		wait $!
	done
	row "redis: whole stacks of allocations, %" "$(our_whole)"
	echo "  calls by function, ours and then heaptrack's:"
	opsample report -n --symbols --top 4 event:alloc-count | awk '{ print "    " $1, $NF }'
	heaptrack_print -p 0 -T 0 -n 4 -s 0 heap.* | awk '/calls to allocation functions with/ { calls = $1; getline; print "    " calls, $1 }'
}

probes() {
	install_missing bpftrace heaptrack systemtap-sdt-dev
	# Some versions of bpftrace probe every process that maps a file, so our targets use private
	# copies of the libraries.
	mkdir own
	cp "$(gcc -print-file-name=libc.so.6)" .
	cp "$(gcc -print-file-name=libjemalloc.so.2)" own
	gcc -O2 -o counted "$TOP/tests/programs/counted.c" "-Wl,-rpath,$WORK"
	rounds hit_round
	compare "a hit of p:c:malloc, us, beside bpftrace" entry their-hit
	compare "an allocation with --alloc, us, beside the same" alloc their-hit

	LD_LIBRARY_PATH=$WORK/own start_redis "$WORK"
	rounds redis_round
	row "redis keeps under bpftrace, %" "" "$(figure their-rate)"
	row "  under --alloc, rounds whose totals are only a lower bound" "$(grep -c 1 figure-bounds || true)"
	rate_under 200000 opsample --alloc --max-overhead 100 --data exact.ops --pid >/dev/null
	row "  allocations a request, estimated and exact" "$(figure allocations)" "$(calculate "$(allocations_in exact.ops) / 200000")"
	attached redis 4 opsample --alloc --data windows.ops --pid
	attached redis 12 opsample --alloc --max-overhead 100 --data exact.ops --pid
	echo "  shares of the top five sites, estimated and exact:"
	join -j 2 -a 2 <(top_sites --data windows.ops | sort -k 2) <(top_sites --data exact.ops | sort -k 2) | sed 's/^/    /'
	compare_with_heaptrack
}

load_redis_with_sets() {
	timeout "$1" redis-benchmark -p "$port" -l -q -n 10000000 -r 10000 -P 16 -t set
}

# opsample spends less once its estimates agree, so its first seconds are measured apart.
redis_throughput_round() {
	SETTLING_SECONDS=1 window_under "$1" early opsample --alloc --pid
	SETTLING_SECONDS=6 window_under "$1" later opsample --alloc --pid
}

redis_throughput() {
	local WINDOW_SECONDS=6 # the probes' windows can be 3 s apart

	start_redis "$WORK"
	under_steady_load redis_with_sets redis_throughput_round
	stop_server
	row "redis alone, requests a second" "$(figure redis_with_sets-alone)"
	kept_rows "kept under --alloc after 6 s" later
	kept_rows "the same after 1 s" early
}

waits_round() {
	opsample -q --wall "$WORK/waits" mixed 4 >lived
	keep wall "$(calculate "$(opsample export --format folded 2>/dev/null | awk '{ n += $NF } END { print n }') / $(<lived)")"
	attached postgres 2 opsample --off-cpu --pid >/dev/null
	keep waits-bytes "$(ours .bytes)" && keep waits-lost "$(ours .lost)" && keep waits-whole "$(our_whole)"
	attached postgres 2 perf_attach "${PERF_DWARF[@]}" -e context-switches -c 1 --switch-events >/dev/null
	keep perf-waits-bytes "$(stat -c %s perf.data)"
}

waits() {
	start_postgres "$WORK"
	rounds waits_round
	stop_server
	rm -r postgres
	row "--wall against the clock" "$(figure wall)"
	compare "--off-cpu on 2 s of PostgreSQL, bytes" waits-bytes perf-waits-bytes
	row "  events lost" "$(figure waits-lost)"
	row "  whole stacks, %" "$(figure waits-whole)"
}
