# Spans: how they are paired, and what the views make of them.
source "$BATS_TEST_DIRNAME/spans.bash"

STEP='p:edges:step "%s", arg1'

# record_tail CAUSE: records 1,000 requests, and sets the variables that the server prints.
record_tail() {
	record --span p:tail_server:handle --locks tail_server "$1" 1000 >own
	read -r _ peer_port p50 _ _ maximum _ <own
}

@test "a lock is named first, with its holder; the count is exact and the times are the program's" {
	record_tail lock
	[[ $(span_counts) == '1000 0 0 0 0' ]]
	# The probes' traps lie outside the program's own clock, and the machine may pause in one.
	between "$(report_json spans ".spans[0].p50_ns / $p50")" 1 1.25
	between "$(report_json spans ".spans[0].max_ns / $maximum")" 1 2
	[[ $(report_json spans '[.spans[0].histogram[].count] | add') == 1000 ]]
	first_cause_is 'waiting for the lock cache_lock in look_up, while refresh_cache held it$'
	has '^handle: the slowest 10 of 1000 took' cat slow
	[[ $(report_json slow '.slow[0].causes[0] | "\(.lock) \([.holder[].name] | index("refresh_cache") != null)"') == 'cache_lock true' ]]

	# Every view takes the selection, also from a pipe, and an archive keeps it.
	[[ $(span_counts --slower-than p99 --data - <opsample_data/current.ops) == '10 0 0 0 0' ]]
	# shellcheck disable=SC2002 # a pipe cannot be read twice
	[[ $(cat opsample_data/current.ops | span_counts --faster-than p99 --data -) == '990 0 0 0 0' ]]
	share_is 50 100 ';handle;look_up;' --slower-than p99
	share_is 0 5 'look_up' --faster-than p90
	mostly '^cache_lock;.*look_up' --split lock 'lock:cache*'
	has '>look_up' opsample flamegraph --slower-than 10ms -o -
	has 'look_up$' opsample diff --inclusive faster-than:p50 slower-than:p99
	has 'thread-microseconds for each operation' opsample diff faster-than:p50 slower-than:p99
	mapfile -t ranges < <(grep -oE 'time:[^ ]+' slow)
	for range in "${ranges[@]}"; do between "$(total wall . span:handle "$range")" 2e7 1e10; done
	# A stall can put a span that met no lock among the slowest.
	mostly '^handle;' --split span "time:$(IFS=, && echo "${ranges[*]#time:}")" lock:cache_lock
	opsample archive --slower-than p99 -o slow.ops
	[[ $(span_counts --data slow.ops) == '10 0 0 0 0' ]]
	[[ $(total wall . --data slow.ops span:handle) == $(total wall . --slower-than p99) ]]
	need go
	opsample export --format pprof -o wall.pb.gz
	has 'cache_lock$' go tool pprof -tags -tagfocus span=handle wall.pb.gz
}

@test "a slow peer is named first" {
	record_tail peer
	first_cause_is "waiting for I/O on 127.0.0.1:$peer_port in ask_backend\$"
}

@test "a slow disk is named first" {
	[[ $(stat -f -c %T .) != tmpfs ]] || skip "the test's folder is on no disk"
	record_tail disk
	# On a busy machine, each of the many waits is followed by one for a CPU.
	[[ $(report_json slow '[.slow[0].causes[] | select(.activity != "runnable")][0].text') == "waiting for I/O on $(pwd -P)/orders.log in save_order" ]]
}

@test "a route that takes much CPU time is named first" {
	record_tail cpu
	[[ $(report_json slow '[.slow[0].causes[] | select(.activity != "runnable")][0].text') == 'on a CPU in render_report' ]]
}

@test "a starved CPU is named first" {
	chrt -f 1 true || skip "real-time priorities are not allowed here"
	record_tail starved
	first_cause_is 'runnable but not running'
}

@test "too few spans, and a lack of slow ones, are said" {
	record --span p:tail_server:handle tail_server none 50 >own
	has '^handle: too few spans.* 50\. Record at least 100' opsample report --slow
	has '^handle: no span took longer than 10000.000 ms' opsample report --slow --slower-than 10
	typical=$(report_json spans '.spans[0].p50_ns / 1000 | ceil')
	has '^handle: no slow tail' opsample report --slow --slower-than p50 --faster-than "$((typical * 5 / 4))us"
}

@test "requests are found with no knowledge of the program, on sockets accepted before the attach" {
	START_FILE=go start_target tail_server lock 500 >own
	wait_until grep -q nanosleep "/proc/$pid/wchan"
	record_from_start --pid "$pid" --span requests --locks
	read -r own_port _ <own
	[[ $(report_json spans '.spans[] | "\(.name) \(.label) \(.count)"' --split label) == "requests $own_port 500" ]]
	first_cause_is 'the lock cache_lock in look_up, while refresh_cache held it$'
}

@test "a short span has exactly its own time, and none of its neighbours' stacks" {
	record --span p:edges:quick --span p:edges:empty -e cpu-clock edges neighbours
	[[ $(span_counts span:empty) == '0 '* ]]
	between "$(($(total wall . span:quick) * 1000 / $(report_json spans '.spans[0].total_ns')))" 995 1005
	never work_of_first span:quick
	never work_of_first span:quick event:cpu-clock
	share_is 99 100 '^(quick;.*;neighbours\(\);quick|\[no span\];)' --split span
}

@test "calls that throw, jump or exit are counted, and never paired with a later return" {
	record --span "$STEP" edges endings
	[[ $(span_counts) == '10 0 0 21 0' ]]
	[[ $(span_counts label:returns) == '10 0 0 0 0' ]]
	has '^Not counted: 21 that never ended' opsample report --spans
	never 'endings\(\);(nap|usleep)' span:step
}

@test "calls that are under way at the start or the end are counted apart" {
	START_FILE=go start_target edges open-ended
	wait_until grep -q nanosleep "/proc/$pid/wchan"
	start_recorder --pid "$pid" --span "$STEP"
	touch go
	wait_until test -e is-in-last
	wait_until grep -q nanosleep "/proc/$pid/wchan"
	kill -INT "$recorder"
	wait "$recorder"
	[[ $(span_counts) == '0 1 1 0 0' ]]
	has ' late$' opsample report --spans
}

@test "recursive spans nest, a filter chooses among them, and a label stays text" {
	record --span "$STEP" edges nested
	[[ $(span_counts) == '40 0 0 0 0' && $(span_counts label:inner) == '30 0 0 0 0' ]]
	between "$(($(total wall . 'label:<b>*"a,b"*') * 1000 / $(report_json spans '.spans[0].total_ns' 'label:<*')))" 995 1005
	for view in 'report --spans' 'report --split label' 'export --format folded --split label' 'flamegraph --split label -o -'; do
		# shellcheck disable=SC2086 # a command and its flags
		has 'x1b\[1m' opsample $view
		run ! grep -q $'\x1b' has.out
	done
	xmllint --noout has.out
	record --span 'p:edges:step (arg3 == 1)' edges nested
	[[ $(span_counts) == '10 0 0 0 0' ]]
}

@test "from one probe to another: a beginning whose end never comes takes no other's" {
	record --span 'u:edges:begin "query %d", arg1' --span-end u:edges:end edges pairs
	[[ $(span_counts) == '15 0 0 5 0' ]]
	[[ $(report_json spans '[.spans[] | select(.count == 0) | .label] | sort | join(",")' --split label) == 'query 0,query 12,query 16,query 4,query 8' ]]
	record --span 'u:edges:begin (arg1 % 2 == 0)' --span-end u:edges:end edges pairs
	[[ $(span_counts) == '5 0 0 5 0' ]]
}

@test "an event loop's request is not charged with another's work" {
	record --span requests edges loop >ports
	read -r first second <ports
	[[ $(span_counts "label:$first") == '40 0 0 1 0' && $(span_counts "label:$second") == '40 0 0 0 0' ]]
	mostly work_of_first "label:$first" state:running
	never work_of_second "label:$first"
	mostly work_of_second "label:$second" state:running
	never work_of_first "label:$second"
}

@test "a request keeps the time of a function that outlasts it, and outlives a child's close" {
	record --span requests --span p:edges:answer edges outlasting
	[[ $(span_counts span:requests) == '40 0 0 0 0' ]]
	between "$(($(total wall . span:requests) * 1000 / $(report_json spans '.spans[0].total_ns' span:requests)))" 995 1005
	share_is 50 100 work_of_first span:requests state:running
	never work_of_second span:requests
	share_is 35 65 work_of_second span:answer state:running
}

@test "a Go function is followed across threads and stacks that grow, and gets no other goroutine's time" {
	need go
	CGO_ENABLED=0 GOCACHE=$BATS_RUN_TMPDIR/go go build -o goroutines "$PROGRAMS/spans/goroutines.go"
	record --span p:./goroutines:main.handle ./goroutines
	[[ $(span_counts) == '100 0 0 0 0' ]]
	between "$(report_json spans '.spans[0].histogram[0].from_ns')" 1e7 1e10
	share_is 20 100 'main.handle;main.compute' span:main.handle state:running
	never bystand span:main.handle
	opsample --span p:./goroutines:main.begin --span-end p:./goroutines:main.compute --span requests ./goroutines 2>notes
	has 'requests of a Go program are timed, but get no samples' cat notes
	[[ $(span_counts span:main.begin) == '100 0 0 0 0' && $(span_counts span:requests) == '25 0 0 0 0' ]]
	between "$(report_json spans '.spans[0].histogram[0].from_ns' span:main.begin)" 1e7 1e10
	never bystand span:main.begin
	refused 1 'none of the' opsample report span:requests
}

@test "under --max-overhead whole spans are kept or dropped, the slow ones too, and the report says so" {
	START_FILE=go start_target tail_server lock 5000 >own
	record_from_start --pid "$pid" --span p:tail_server:handle --locks --max-overhead 0.7
	has 'only the spans that begin in those are kept' cat recorder.log
	read -r count _ _ never_ended _ < <(span_counts)
	between "$count" 100 4900
	((never_ended == 0))
	between "$(($(total wall . span:handle) * 1000 / $(report_json spans '.spans[0].total_ns')))" 995 1005
	has 'only the spans that began in short windows' opsample report --spans
	lacks estimates opsample info
}

@test "the daemon's files have spans, and a percentile is that of them all" {
	START_FILE=go start_target tail_server lock 5000 >own
	clean_up_first 'opsample daemon stop --session-dir series 2>/dev/null'
	opsample daemon start --session-dir series --pid "$pid" --span requests --locks --max-size 200k
	touch go
	# A file ends at the first flush that takes it past an eighth of the size.
	has_second_file() { opsample daemon flush --session-dir series && (($(find series -name '*.ops' | wc -l) > 1)); }
	wait_until has_second_file
	wait_until test -s own
	opsample daemon stop --session-dir series
	[[ $(span_counts --session-dir series --slower-than p99) == '50 0 0 0 0' ]]
	between "$(($(total wall . --session-dir series span:requests) * 1000 / $(report_json spans '.spans[0].total_ns' --session-dir series)))" 990 1005
}

@test "PostgreSQL's slow query is found by its text" {
	need pgbench
	open_to_all
	clean_up_first stop_server
	start_postgres "$PWD"
	start_recorder --pid "$server_pid" --max-overhead 100 \
		--span 'u:postgres:query__start "%s", arg1' --span-end u:postgres:query__done
	query_postgres_with_tail 500
	kill -INT "$recorder"
	wait "$recorder"
	has 'of the others, had the label: SELECT count\(\*\) FROM generate_series' opsample report --slow
}

@test "gunicorn's slow route is found by its Python function" {
	need gunicorn
	clean_up_first stop_server
	start_gunicorn "$PWD"
	start_recorder --pid "$server_pid" --span requests
	query_gunicorn_with_tail 300
	kill -INT "$recorder"
	wait "$recorder"
	[[ $(span_counts) == '300 '* ]]
	first_cause_is 'asleep in .*monthly_report'
}

@test "Node's slow route is one cause, whichever compilers its functions have been through" {
	need node
	need wrk
	need_x86
	clean_up_first stop_server
	free_port
	serve node.log node "$PROGRAMS/node/slow_route.js" "$port"
	start wrk -t 1 -c 1 -d 60s "http://127.0.0.1:$port/" >/dev/null
	let_run "$server_pid" 100
	start_recorder --pid "$server_pid" --span requests
	let_run "$server_pid" 1500
	kill -INT "$recorder"
	wait "$recorder"
	report_json slow '.slow[0].causes[] | select(.activity != "runnable") | .text' --slower-than 25ms | tee causes
	has '^on a CPU in JS:rare ' head -n 1 causes
	[[ $(grep -c 'on a CPU.*rare ' causes) == 1 ]]
	# The requests that were answered while opsample was starting are no part of the recording.
	between "$(report_json spans '.spans[0].open_at_start')" 0 1
}

@test "a probe's format is the label of its hits, and trace has \$latency" {
	record --probe "$STEP" edges nested
	[[ $(total '*' '^inner;' --split label) == 30 && $(total '*' . label:inner) == 30 ]]
	# shellcheck disable=SC2016 # trace's own variable
	opsample trace 'r:edges:step (arg3 == 3 && $latency > 4000000) "%llu", $latency' -- edges nested >traced
	[[ $(awk '$NF ~ /^[0-9]+$/ && $NF < 1e10' traced | wc -l) == 10 ]]
	# shellcheck disable=SC2016
	refused 2 'only a return probe' opsample trace 'p:edges:step "%d", $latency' -- edges nested
}

@test "bad input names the command that would work" {
	refused 125 'the nearest are step' opsample --span p:edges:stap edges nested
	refused 2 'write --span p:PROGRAM:step' opsample --span step edges nested
	refused 2 'must follow the --span that it ends' opsample --span-end u:edges:end edges pairs
	refused 2 'with --span-end SPEC' opsample --span u:edges:begin --span requests edges pairs
	refused 2 'cannot begin and end at the same hit' opsample --span u:edges:end --span-end u:edges:end edges pairs
	record --wall edges nested
	for view in 'report --slow' 'report --spans' 'report --split span' 'flamegraph --slower-than p99 -o -'; do
		# shellcheck disable=SC2086 # a command and its flags
		refused 1 "'opsample --pid N --span requests'" opsample $view
	done
	refused 1 "'opsample --pid N --locks'" opsample report --locks
	for bound in p100 p0 soon p9x; do
		refused 2 'neither a time nor a percentile' opsample report --slower-than "$bound"
	done
	refused 2 'choose one table' opsample report --slow --stacks
}
