# Java's frames. JAVA_HOME names the JDK, which is the distribution's by default.
source "$BATS_TEST_DIRNAME/managed.bash"

JDK=${JAVA_HOME:-/usr/lib/jvm/default-java}
CLASSES=$BATS_FILE_TMPDIR/classes
# shellcheck disable=SC2034 # for managed.bash
NAME_END='\([^;)]*\)_\[j\]'

# with_flags FLAG...: has the test program run with these flags of the JVM.
with_flags() {
	CALLS=("$JDK/bin/java" -Dfile.encoding=UTF-8 -Dstdout.encoding=UTF-8 -XX:+PerfDisableSharedMem
		-XX:CompileCommand=quiet "$@" -cp "$CLASSES" Calls)
}

with_launcher() {
	CALLS=("$1" "$(libjvm)" "$CLASSES")
}

setup() {
	setup_folder
	need "$JDK/bin/javac"
	need_x86
	if [[ ! -d $CLASSES ]]; then
		mkdir "$CLASSES"
		chmod a+rx "$BATS_FILE_TMPDIR" "$(dirname "$BATS_FILE_TMPDIR")"
		"$JDK/bin/javac" -J-XX:TieredStopAtLevel=1 -encoding UTF-8 -d "$CLASSES" "$PROGRAMS/java/Calls.java"
	fi
	with_flags
}

# Prints the walkers that can be used here.
walkers() {
	! has_bpf || echo bpf
	echo copy
}

libjvm() {
	find -L "$JDK/" -path '*/server/libjvm.so' 2>/dev/null | head -n 1
}

release() {
	"$JDK/bin/java" -version 2>&1 | sed -nE 's/.* version "(1\.)?([0-9]+).*/\2/p'
}

# Java's own stack traces leave out the types of the parameters.
stacks_without_parameters() {
	stacks_with_lines | sed 's/([^;]*) / /g'
}

# has_printed_stack PERCENT: checks that so many of the samples in keep_spinning have the printed callers.
has_printed_stack() {
	stacks_without_parameters | WANTED="$(paste -sd ';' printed);" awk -v percent="$1" '
		/keep_spinning/ { all += $1; if (index($0, $1 " " ENVIRON["WANTED"]) == 1) right += $1; else print }
		END { print right " of " all " samples have " ENVIRON["WANTED"]; exit !(all > 100 && right >= all * percent / 100) }'
}

mostly_whole() {
	between "$(info '100 * .whole_stacks / .samples')" 98 100
}

@test "methods, files and lines are those that Java itself reports: interpreted, C1 and C2" {
	for walker in $(walkers); do
		for tier in -Xint -XX:TieredStopAtLevel=1 -XX:-TieredCompilation; do
			with_flags "$tier" -XX:CompileThreshold=1000 -XX:+DisableAttachMechanism
			MILLISECONDS=250 attach_to oracle --unwind "$walker"
			has_printed_stack 100
			mostly_whole
		done
	done
}

@test "names are spelled as in a perf map, and inlined methods are frames of their own" {
	with_flags -Xbatch -XX:TieredStopAtLevel=1 '-XX:CompileCommand=dontinline,Calls::spin' -XX:Tier3InvocationThreshold=10
	attach_to oracle
	mostly ';JavaMain;.*;JavaCalls::call_helper[^;]*;Calls.main\(java.lang.String\[\]\)_\[j\];'
	mostly ';Calls.Cart.größe𝑥\(int\[\]\[\], java.lang.String\)_\[j\];Calls.keep_spinning\(long\)_\[j\];Calls.spin\(long\)_\[j\]'
	mostly ';void Calls.spin\(long\)_\[j\]' --demangle none
	# The machine has run no frame for an inlined method.
	mostly 'Calls.spin' --frames native
	share_is 0 20 'größe' --frames native
}

@test "callers get their shares" {
	check_shares
}

@test "400 and 1,000 calls deep, and deeper than the limit" {
	for walker in $(walkers); do
		check_recursion 400 --unwind "$walker"
	done
	has_bpf || return 0
	with_flags -Xint
	check_recursion 1000
	DEPTH=3000 MILLISECONDS=200 attach_to deep
	mostly '^java;Calls.main.*descend[^;]*;\[gap\][^;]*;Calls.descend.*spin' --frames managed
}

@test "prologues, epilogues, adapters and dispatch stubs never skip or invent a caller" {
	local chain='follow;Calls.(Red|Green|Blue).first;Calls.Chain.second;Calls.Chain.third;Calls.Chain.fourth;Calls.Chain.fifth'

	for walker in $(walkers); do
		for interpreted in 'none none' 'second fourth'; do
			with_flags -Xbatch '-XX:CompileCommand=dontinline,Calls*::*' \
				"-XX:CompileCommand=exclude,*::${interpreted% *}" "-XX:CompileCommand=exclude,*::${interpreted#* }"
			attach_to edges --unwind "$walker" -F 5000 --user-only
			mostly_whole
			# A stack may end anywhere in the chain, and then in a stub.
			opsample export --format folded --frames managed | sed -E 's/(\([^;]*\))?_\[j\]//g' |
				awk -v chain="$chain" '
				BEGIN {
					for (n = split(chain, links, ";"); n; n--) tail = "(;" (n == 1 ? "Calls." : "") links[n] tail ")?"
					right = "^java;Calls.main;Calls.perform;Calls.edges" tail "(;[^.;]*)? [0-9]+$"
				}
				/first|second|third|fourth|fifth|follow/ { all += $NF; if ($0 !~ right && !/^java;\[cut\]/) { wrong += $NF; print } }
				END { print wrong + 0 " of " all " are wrong"; exit !(all > 500 && wrong <= all / 1000) }'
		done
	done
}

@test "intrinsics are under the methods that call them" {
	with_flags '-XX:CompileCommand=dontinline,Calls::useIntrinsics'
	for walker in $(walkers); do
		attach_to stubs --unwind "$walker" --user-only
		mostly_whole
		share_is 95 100 'Calls.stubs\(\)_\[j\](;Calls.useIntrinsics|;Calls.goesOn|$)' --frames managed comm:java
		share_is 20 100 'Calls.useIntrinsics.*;Stub ?Routines[^;]*$' comm:java
	done
}

@test "a frame whose code has been deoptimized keeps its place" {
	for walker in $(walkers); do
		with_flags -Xbatch '-XX:CompileCommand=dontinline,Calls::pause' '-XX:CompileCommand=dontinline,Calls::measure'
		MILLISECONDS=250 attach_to deoptimized --unwind "$walker"
		has_printed_stack 100
		mostly 'Calls.measure' --frames native
		never 'inlinedPause' --frames native
	done
}

# check_classes WALKER LEAST-CLASSES [JVM-FLAG...]: checks that so many classes are named, and none wrongly.
check_classes() {
	mapfile -t flags <"$PROGRAMS/java/churn.flags"
	with_flags "${flags[@]}" "${@:3}"
	MILLISECONDS=2000 attach_to churn --unwind "$1"
	opsample export --format folded --frames managed | awk -f "$PROGRAMS/java/churn.awk" |
		awk -v classes="$2" '{ print; exit !($1 > 300 && $2 >= classes && $3 == 0) }'
}

@test "no wrong name while classes are unloaded and a small code cache is used again" {
	need_bpf
	check_classes bpf 20
}

@test "no wrong name from stack copies of such classes, also if the JVM keeps no counters" {
	# How many of these short-lived classes get a name depends on how soon the copies are walked.
	check_classes copy 0
	check_classes copy 0 -XX:-UsePerfData
}

@test "no wrong name from stack copies that are walked after the JVM has ended" {
	need_perf
	mapfile -t flags <"$PROGRAMS/java/churn.flags"
	with_flags "${flags[@]}"
	start "${CALLS[@]}" churn 60 >printed
	wait_until test -s printed
	start_recorder --pid "$pid" --unwind copy -F 500
	wait_until has_used_ticks $(($(ticks_used) + 100))
	kill -STOP "$recorder"
	wait_until has_used_ticks $(($(ticks_used) + 12))
	kill -KILL "$pid"
	wait "$pid" 2>/dev/null || true
	kill -CONT "$recorder"
	wait "$recorder"
	opsample export --format folded --frames managed | awk -f "$PROGRAMS/java/churn.awk" |
		awk '{ print; exit !($1 > 50 && $3 == 0) }'
}

@test "Java calls C calls Java, in a program of another name that embeds the JVM" {
	build shop java/launcher.c -I "$JDK/include" -I "$JDK/include/linux" -ldl
	with_launcher ./shop
	for walker in $(walkers); do
		MILLISECONDS=300 attach_to native --unwind "$walker"
		mostly '^shop;_start;.*;main;.*;Calls.main[^;]*;Calls.perform[^;]*;Calls.throughC\(\)_\[j\];through_c;jni_CallStaticVoidMethod;.*;Calls.keep_spinning[^;]*;Calls.spin' comm:shop
	done
}

@test "a JVM is followed from its start, with its own threads, also in a container" {
	need_root
	with_flags '-XX:CompileCommand=dontinline,Calls::useIntrinsics'
	record unshare --pid --fork --mount-proc "${CALLS[@]}" stubs 2 >/dev/null
	between "$(info '100 * .whole_stacks / .samples' comm:java)" 95 100
	share_is 30 100 'Calls.useIntrinsics' comm:java
	has "^Runtime: +Java $(release)\$" opsample info
	share_is 0.5 90 ';start_thread;.*;CompileBroker::compiler_thread_loop'
}

@test "threads that sleep, wait for a monitor or listen have the stacks that jstack prints" {
	need_bpf
	start "${CALLS[@]}" threads 60 >printed
	wait_until test -s printed
	"$JDK/bin/jstack" "$pid" >dump
	MILLISECONDS=200 record_running --off-cpu
	for thread in nap contend listen; do
		# jstack leaves out the methods that the JVM marks as hidden.
		wanted=$(sed -nE "/^\"$thread\"/,/^$/ s/^\tat ([^(]*)\(([^)]*:([0-9]+)|[^)]*)\)$/\1:\3/p" dump | sed 's/:$/:0/' | tac | paste -sd ';')
		[[ $wanted == *"Calls.$thread:"* ]]
		stacks_without_parameters | sed -E 's/^[0-9]+ //; s/ [^;]*:/:/g' | grep -xF "$wanted"
	done
}

@test "a virtual thread shows the frames that are on its carrier" {
	(($(release) >= 21)) || skip "needs Java 21"
	for walker in $(walkers); do
		attach_to virtual --unwind "$walker"
		mostly_whole
		share_is 50 100 ';start_thread;.*ForkJoinWorkerThread.run.*;jdk.internal.vm.Continuation.run[^;]*;.*Calls.wander[^;]*;Calls.keep_spinning'
	done
}

@test "an ordinary user gets the same for their own JVM" {
	need_plain_user
	as_plain_user test -x "$JDK/bin/java" || skip "others cannot run this JDK"
	as_plain_user opsample -q "${CALLS[@]}" oracle 1 >printed
	has_printed_stack 95
}

@test "without a walk, the sampled method is still named" {
	attach_to shares --callgraph=0 --no-jit-dump
	mostly 'Calls.spin\(long\)' comm:java
}

@test "a JVM whose tables lack an entry gets one note, and the names of its perf map" {
	(($(release) >= 17)) || skip "needs Java 17 for the perf map"
	mkdir other
	sed 's/_orig_pc_offset/_orig_pc_offsey/' "$(libjvm)" >other/libjvm.so
	# The JVM finds its home by the place of its library.
	need_root
	with_flags -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit
	# shellcheck disable=SC2016 # for the inner shell
	opsample unshare --mount sh -c 'echo $$ >pid; mount --bind other/libjvm.so "$0" && exec "$@"' "$(libjvm)" "${CALLS[@]}" shares 1 2>notes
	cleanups+=("rm -f /tmp/perf-$(<pid).map")
	[[ $(grep -c 'Java' notes) == 1 ]]
	has 'does not describe nmethod::_orig_pc_offset' cat notes
	share_is 30 100 ';JavaMain;.*;Calls\.[^;]*$' comm:java
	lacks '\[java\]' opsample report
}

@test "doctor finds the JVM" {
	start "${CALLS[@]}" oracle 20 >printed
	wait_until test -s printed
	has '^ok +runtime +Java .*, whose frames can be read$' opsample doctor --pid "$pid"
}
