# Node, with no flags: the TypeScript compiler on its own source, Express under wrk, and the test program.
source "$TOP/tests/bench/managed.bash"

NODE_MODULES=$NPM_HOME/node_modules
TSC=("$NODE_MODULES/typescript/bin/tsc" --allowJs --noEmit --maxNodeModuleJsDepth 1 "$NODE_MODULES/typescript/lib/_tsc.js")
WITH_CPU_PROF=(--cpu-prof --cpu-prof-name peer.cpuprofile)

prepare_node() {
	[[ -d $NODE_MODULES/typescript && -d $NODE_MODULES/express ]] ||
		npm install --loglevel error --ignore-scripts --prefix "$NPM_HOME" typescript@5.9 express@4 >/dev/null
}

# start_express FOLDER [NODE-FLAG...]
start_express() {
	free_port
	NODE_PATH=$NODE_MODULES serve "$1/express.log" node "${@:2}" "$TOP/tests/programs/node/server.js" "$port"
}

# load_express SECONDS: prints the requests per second.
load_express() {
	wrk -t 1 -c 8 -d "$1s" "http://127.0.0.1:$port/orders/20?sort=price" | awk '$1 == "Requests/sec:" { print $2 }'
}

compare_with_cpu_prof() {
	echo "$1: --cpu-prof's top ten, with its shares and ours; then how many are in our ten, and the largest difference"
	opsample export --format folded --frames managed >stacks
	node "$TOP/tests/tools/compare-with-cpuprofile.js" peer.cpuprofile stacks
}

node_stacks() {
	local CALLS=(node "$TOP/tests/programs/node/calls.js")

	prepare_node
	opsample -q node "${TSC[@]}" >/dev/null || true # it finds faults in that source
	managed_stack_rows "tsc, from its start"
	start_express "$WORK"
	attached express 8 opsample --pid >/dev/null
	stop_server
	managed_stack_rows "Express, from its first request"
	CALLS=(node --allow-natives-syntax --expose-gc --compact-on-every-full-gc "${CALLS[1]}")
	NAME_END=' [^;]*_\[[ij]\]' managed_stacks Node
}

node_beside_cpu_prof() {
	prepare_node
	opsample -q node "${WITH_CPU_PROF[@]}" "${TSC[@]}" >/dev/null || true
	compare_with_cpu_prof tsc
	start_express "$WORK" "${WITH_CPU_PROF[@]}"
	attached express 15 opsample --pid >/dev/null
	stop_server
	compare_with_cpu_prof Express
	opsample -q node --no-turbo-inlining "${WITH_CPU_PROF[@]}" "$TOP/tests/programs/node/lookups.js" 3
	compare_with_cpu_prof "look() does all the work"
}

node_throughput() {
	prepare_node
	managed_server express 8
}
