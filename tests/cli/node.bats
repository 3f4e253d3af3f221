# Node's frames. NODE names the program, which is the one on PATH by default.
source "$BATS_TEST_DIRNAME/managed.bash"

NODE=${NODE:-node}
CALLS_JS=$PROGRAMS/node/calls.js
NAME_END=' [^;]*_\[[ij]\]'

setup() {
	setup_folder
	need "$NODE"
	need_x86
	run_with
}

# run_with NODE-FLAG...: sets how the test program is run.
run_with() {
	CALLS=("$NODE" "$@" "$CALLS_JS")
}

# without_maglev NODE-FLAG...: turns off that compiler, which Node 18 lacks. Its tables of lines and
# inlined calls are less exact than V8's stack traces.
without_maglev() {
	if "$NODE" --no-maglev -e 0 2>/dev/null; then run_with --no-maglev "$@"; else run_with "$@"; fi
}

# js NAME [MARK]: prints a regex for a function of the test program in a folded stack.
js() {
	echo "JS:[${2:-~^+*}]$1 [^;]*calls.js:[0-9]+:[0-9]+_\\[[ij]\\]"
}

# callers_are_as_printed [PERCENT]: checks the callers of keep_spinning against those that V8 has
# printed. So many of the samples (98) must have all their names. Node 22 and later print a method's
# name without the path that V8 has inferred for it, so only the last part is compared.
callers_are_as_printed() {
	local last_part='s/(^|[ ;])[^ ;]*\.([^ ;.]+ )/\1\2/g'

	stacks_with_lines | sed -E 's/JS:[~^+*]?([^ ;]*) [^ ;]*/\1/g' | sed -E "$last_part" |
		WANTED="$(paste -sd ';' printed | sed -E "$last_part")" awk -v percent="${1:-98}" '
		/keep_spinning/ {
			split(substr($0, length($1) + 2), frames, ";")
			unnamed = differs = 0
			for (i = split(ENVIRON["WANTED"], wanted, ";"); i; i--)
				if (frames[i] ~ /^\[unknown\]/) unnamed = 1; else if (frames[i] != wanted[i]) differs = 1
			all += $1
			if (differs) { wrong += $1; print } else if (!unnamed) right += $1
		}
		END {
			print right " of " all " samples have " ENVIRON["WANTED"] ", and " wrong + 0 " have others"
			exit !(all > 100 && right >= percent / 100 * all && wrong <= 0.02 * all)
		}'
}

@test "interpreted frames have the functions, scripts and lines that V8 itself reports" {
	need_bpf
	without_maglev --no-opt --no-sparkplug
	attach_to oracle
	callers_are_as_printed
	share_is 90 100 "^[^;]*;_start;.*;node::Start.*;$(js keep_spinning '~');$(js spin '~')"
	never 'InterpreterEntryTrampoline;JS:'
}

@test "so have baseline frames" {
	need_bpf
	without_maglev --no-opt --always-sparkplug
	attach_to oracle
	callers_are_as_printed
	share_is 90 100 "$(js keep_spinning '\^');$(js spin '\^')"
}

@test "so have optimized frames, and the functions that are inlined in them" {
	need_bpf
	without_maglev
	attach_to oracle
	callers_are_as_printed
	share_is 80 100 "$(js spin '+*')"
	# The machine has run no frame for an inlined function.
	share_is 0 40 "$(js total);$(js 'größe𝒳');$(js keep_spinning)" --frames native
}

@test "an ordinary user gets the same from copies of the stack" {
	need_plain_user
	cp "$CALLS_JS" .
	as_plain_user env "$NODE" -e 0 || skip "$NODE is not open to other users"
	as_plain_user sh -c "echo \$\$ >pid; exec '$NODE' calls.js oracle 20" >printed 3>&- &
	wait_until test -s printed
	started+=("$(<pid)")
	until [[ -e opsample_data ]] && (($(info .samples) > 300)); do
		as_plain_user opsample --quiet --pid "$(<pid)" --duration "$((++seconds))"
	done
	[[ $(info .walkers.bpf) == 0 ]]
	# A copy holds pointers to closures, which the collector may move before they are read.
	callers_are_as_printed 50
}

@test "callers get their shares" {
	without_maglev
	check_shares
}

@test "400 calls deep, with either walker" {
	for walker in auto copy; do
		check_recursion 400 --unwind "$walker"
	done
}

@test "functions that are deoptimized, freed and moved keep their own names" {
	run_with --allow-natives-syntax --expose-gc --compact-on-every-full-gc
	# How many get a name depends on how soon the copies are walked.
	MILLISECONDS=800 LEAST_NAMED=0.2 LEAST_FUNCTIONS=12 check_churn --unwind copy
	need_bpf
	MILLISECONDS=800 check_churn
}

@test "worker threads show where they work and where they wait" {
	need_bpf
	attach_to threads --wall
	share_is 1 60 "node::worker::Worker::Run.*;$(js nap);.*Futex"
	share_is 3 70 "node::worker::Worker::Run.*;$(js keep_spinning);$(js spin)"
}

@test "JavaScript calls an add-on, which calls JavaScript" {
	build addon.node node/addon.c -shared -fPIC
	ADDON=$PWD/addon.node attach_to addon
	share_is 90 100 "^[^;]*;_start;.*;$(js addon);.*;call_back;napi_call_function;.*;$(js spinThroughout)"
}

@test "regular expressions, V8's C++ and WebAssembly stand under the functions that call them" {
	attach_to foreign
	share_is 3 90 "$(js matchWords);.*RegExp_\[j\]"
	share_is 3 90 "$(js parseOrders);.*JsonParse"
	share_is 3 90 "$(js countDown);.*anon-"
	between "$(info '100 * .whole_stacks / .samples')" 97 100
}

@test "the hottest functions are those that node --cpu-prof finds" {
	record "$NODE" --cpu-prof --cpu-prof-name own.cpuprofile --no-turbo-inlining "$CALLS_JS" mixed 1.5 >/dev/null
	opsample export --format folded --frames managed >stacks
	"$NODE" "$TOP/tests/tools/compare-with-cpuprofile.js" own.cpuprofile stacks | tee compared
	[[ $(head -n 3 compared | awk '{ print $3 }' | xargs) == 'heavy middling light' ]]
	has ' JS:.heavy ' opsample report --symbols -i heavy
	refused 1 'the nearest are heavy' opsample report --symbols -i haevy
	between "$(tail -n 1 compared | cut -d ' ' -f 2)" 0 8
}

@test "names are spelled as in Node's own perf map" {
	without_maglev --perf-basic-prof --interpreted-frames-native-stack
	attach_to oracle
	clean_up_first "rm -f /tmp/perf-$pid.map"
	callers_are_as_printed
	# Node 18 and 19 write LazyCompile: or Function: where later releases write JS:.
	cut -d ' ' -f 3- "/tmp/perf-$pid.map" | sed -E 's/^[A-Za-z]+:[~^+*]?//' | sort -u >theirs
	opsample export --format folded | tr ';' '\n' | sed -nE 's/^JS:[~^+*]?(.*calls.js.*)_\[[ij]\].*/\1/p' | sort -u >ours
	(($(wc -l <ours) >= 8))
	# They also leave out the column.
	grep -qE 'calls.js:[0-9]+:' theirs || sed -Ei 's/:[0-9]+$//' ours
	prints comm -13 theirs <(sort -u ours) </dev/null
}

@test "an unknown version of V8 gets one note, native frames and the names of its perf map" {
	build jit jit.c -rdynamic -xc - <<<'int v8dbg_SmiTag, major __asm__("_ZN2v88internal7Version6major_E") = 99;'
	need_perf
	opsample ./jit map 0.6 >written 2>notes
	cleanups+=("rm -f '$(<written)'")
	(($(grep -c 'JavaScript functions of V8 99.0 are not read' notes) == 1))
	share_is 20 100 ';main;in_first;first_\[j\]$'
}
