# How the recorder's CPU time and memory grow at ten times the work.
#
# The recorder attaches, so that the figures are its own. The cost of starting would hide a part that
# grows too fast, so the ratio of CPU times is given again, less that of a run with next to no work.
source "$TOP/tests/bench/helpers.bash"

# Each row: the kind of work as crowd.c takes it, its larger count, and the recorder's flags.
SCALES=(
	"samples 50000 -F 10000"
	"stacks 50000 -F 10000"
	"processes 10000"
	"threads 20000"
	"mappings 60000"
	"files 3000"
	"spans 100000 --span p:./crowd:handle --max-overhead 100"
	"sleepers 20000 --wall --duration 0.3"
)

# scale_run NAME KIND COUNT FLAG...: keeps the recorder's seconds and megabytes as NAME-cpu and NAME-mb.
scale_run() {
	local target

	rm -rf crowd.ops ready links
	# The recording appears when sampling has begun.
	START_FILE=crowd.ops crowd "$2" "$3" >ready &
	target=$!
	until [[ -s ready ]]; do sleep 0.02; done
	( # This shell would add the target's CPU time, when it reaps that.
		measure opsample --data crowd.ops "${@:4}" --pid "$target"
		keep "$1-cpu" "$cpu" && keep "$1-mb" "$megabytes"
	)
	[[ $2 != sleepers ]] || kill "$target"
	wait "$target" || true
}

scale_round() {
	scale_run "$1-none" "$1" 1 "${@:3}"
	scale_run "$1-few" "$1" $(($2 / 10)) "${@:3}"
	scale_run "$1-many" "$@"
	keep "$1-lost" "$(opsample info --json --data crowd.ops | jq .lost)"
}

# ratio_beyond_start KIND: prints the ratio of the medians. The difference in a single round is
# too small to divide by.
ratio_beyond_start() {
	for size in none few many; do figure "$1-$size-cpu"; done | awk '{ median[NR] = $1 } END {
		if (median[2] < 1.05 * median[1]) print "too little to tell"
		else printf "%.3g\n", (median[3] - median[1]) / (median[2] - median[1]) }'
}

scaling() {
	local scale kind

	gcc -O2 -pthread -o crowd "$TOP/tests/programs/crowd.c"
	row "growth" "ten times the work" "the work" ratio
	for scale in "${SCALES[@]}"; do
		read -ra scale <<<"$scale"
		kind=${scale[0]}
		[[ " ${KINDS:-$kind} " == *" $kind "* ]] || continue
		rounds scale_round "${scale[@]}"
		compare "${scale[1]} $kind: the recorder's CPU, s" "$kind-many-cpu" "$kind-few-cpu"
		row "  its start, and the ratio without that" "" "$(figure "$kind-none-cpu")" "$(ratio_beyond_start "$kind")"
		compare "  its memory, MB" "$kind-many-mb" "$kind-few-mb"
		row "  at its start" "" "$(figure "$kind-none-mb")"
		row "  samples lost" "$(figure "$kind-lost")"
	done
}
