# PHP's frames. PHP names the interpreter, which is the distribution's by default. PHP_OPCACHE
# names its opcache.so, if PHP would not find that.
# shellcheck disable=SC2016 # the dollar signs are PHP's
source "$BATS_TEST_DIRNAME/managed.bash"
source "$BATS_TEST_DIRNAME/../servers.bash"

PHP=${PHP:-/usr/bin/php}
SCRIPT=$PROGRAMS/php/calls.php

setup() {
	setup_folder
	need "$PHP"
	need_bpf
	use_php "$PHP"
}

# use_php PROGRAM [FLAG...]: has the checks run the test program like this, without a php.ini.
use_php() {
	CALLS=("$1" -n "${@:2}" "$SCRIPT")
}

# need_release NUMBER: skips the test if PHP_VERSION_ID is lower.
need_release() {
	(($("$PHP" -n -r 'echo PHP_VERSION_ID;') >= $1)) || skip "needs a later PHP"
}

# Skips the test in the version matrix, whose builds lack the other forms of PHP.
need_system_php() {
	[[ $PHP == /usr/bin/php ]] || skip "needs the distribution's PHP"
}

# Sets OPCACHE to the flags that turn OPcache on. From 8.5 on it is built in.
find_opcache() {
	OPCACHE=(-d opcache.enable_cli=1 -d opcache.file_update_protection=0)
	"$PHP" -n -r 'exit((int) extension_loaded("Zend OPcache"));' && OPCACHE+=(-d "zend_extension=${PHP_OPCACHE:-opcache}")
	"$PHP" -n "${OPCACHE[@]}" -r 'exit((int) !opcache_get_status());'
}

# use_jit KIND: has the checks run with OPcache's JIT compiler.
use_jit() {
	need_release 80000
	find_opcache
	use_php "$PHP" "${OPCACHE[@]}" -d "opcache.jit=$1" -d opcache.jit_buffer_size=16M
	"${CALLS[@]:0:${#CALLS[@]}-1}" -r 'exit((int) !opcache_get_status()["jit"]["on"]);' ||
		skip "this PHP's JIT compiler is disabled"
}

is_all_whole() {
	between "$(info '100 * .whole_stacks / .samples')" 99 100
}

# line_share FUNCTION REGEX: prints the percentage of the samples in FUNCTION whose line in the test
# program matches REGEX.
line_share() {
	stacks_with_lines | FUNCTION=$1 awk -v pattern="$2" '
		NR == FNR { source[FNR] = $0; next }
		match($0, ENVIRON["FUNCTION"] " [^;]*$") { all += $1; sub(/[^ ]*:/, "", $NF); if (source[$NF] ~ pattern) matching += $1 }
		END { print 100 * matching / all }' "$SCRIPT" -
}

@test "functions, files and lines are those of debug_backtrace, and each group stands where it ran" {
	check_oracle
	share_is 90 100 ';zend_execute;\{main\}_\[j\];.*;array_map_\[j\];[^[]*zend_call_function;[^;]*closure[^;]*_\[j\];[^[]*zend_generator_resume;Shop.delegate_\[j\];'
	never ';execute_ex'
	share_is 90 100 ';execute_ex;.*;execute_ex;.*;execute_ex' --frames native
	is_all_whole
}

@test "the same with OPcache" {
	find_opcache
	use_php "$PHP" "${OPCACHE[@]}"
	check_oracle
}

@test "the same with the JIT compiler, whose code stands in for the dispatch loop" {
	for kind in tracing function; do
		use_jit "$kind"
		check_oracle
		share_is 90 100 '^php;_start;.*;zend_generator_resume;anon-' --frames native
		share_is 90 100 ';zend_execute;\{main\}_\[j\];.*;zend_generator_resume;Shop.delegate_\[j\];'
		is_all_whole
	done
}

@test "a stack goes through the stubs of the JIT compiler" {
	use_jit tracing
	attach_to destructors
	share_is 50 100 ';zend_execute;\{main\}_\[j\];Shop.destructors_\[j\];Shop.replace_\[j\];[^[]*zend_call_function;Shop.Farewell::__destruct_'
	is_all_whole
}

@test "a stack goes through the code of a regular expression" {
	attach_to patterns
	share_is 50 100 '^php;_start;.*;Shop.count_words_\[j\];preg_[a-z_]*_\[j\];.*pcre2_jit_match[^;]*;anon-[^;]*$'
	is_all_whole
}

@test "callers get their shares" {
	check_shares
}

@test "500 calls deep" {
	check_recursion 500
}

@test "the innermost frame has the line that is running, and not the last that PHP saved" {
	attach_to lines
	between "$(line_share unsaved '// saved')" 0 1
	between "$(line_share unsaved '// hot')" 90 100
}

@test "with the JIT compiler, the innermost frame never has a stale line" {
	use_jit tracing
	attach_to lines
	mostly 'Shop.unsaved_\[j\]'
	between "$(line_share unsaved '// saved')" 0 1
}

@test "a generator is shown under all 100 that delegate to it" {
	attach_to generators
	share_is 95 100 ";Generator::current_\[j\];[^[]*$(printf ';Shop.delegate_.j.%.0s' {0..100});Shop.keep_spinning"
}

@test "a fiber is shown under the frames that have resumed it" {
	need_release 80100
	MODE=fiber check_oracle
	share_is 90 100 '^php;\{main\}_\[j\];Shop.fiber_\[j\];Fiber::resume_\[j\];[^[]*zend_call_function;[^;]*closure[^;]*;Shop.in_fiber'
	is_all_whole
}

@test "the garbage collector is a frame of its own" {
	attach_to garbage
	share_is 10 90 'make_cycles_\[j\];\[garbage collector\]_\[j\]$' --frames managed
	between "$(share ';zend_gc_collect_cycles(;|$)')" 10 "$(share '\[garbage collector\]_\[j\];zend_gc_collect_cycles')"
}

@test "functions that end with their request keep their own names" {
	need "$PHP-cgi"
	CALLS=(env MODE=churn "$PHP-cgi" -n -q -T 100000 "$SCRIPT")
	check_churn
}

@test "a script that sleeps throughout shows where it stands" {
	start "$PHP" -n -r 'function nap() { echo "started\n"; sleep(60); } nap();' >printed
	wait_until test -s printed
	wait_until grep -q '^State:.S' "/proc/$pid/status"
	record --pid "$pid" --off-cpu --duration 0.3
	share_is 100 100 '^php;\{eval\}_\[j\];nap_\[j\];sleep_\[j\]$' --frames managed
}

@test "a launched script is seen, under any name of its interpreter" {
	cp "$PHP" worker
	LD_LIBRARY_PATH=${PHP%/bin/php}/lib record -F 3000 ./worker -n "$SCRIPT" shares 1
	share_is 20 70 'Shop.sixty_\[j\]'
}

@test "a program that embeds PHP has its frames only on the thread that runs them" {
	need_system_php
	need php-config
	read -ra includes <<<"$(php-config --includes)"
	build embedder php/embedder.c -D_GNU_SOURCE "${includes[@]}" -lphp
	CALLS=(./embedder "$SCRIPT")
	MILLISECONDS=900 check_oracle
	share_is 10 90 ';main;spin_in_c|;start_thread;spin_in_c'
	never 'spin_in_c.*_\[j\]|_\[j\].*spin_in_c'
}

@test "php-fpm behind nginx, whose workers come and go" {
	need_system_php
	need wrk
	open_to_all
	cleanups+=(stop_server)
	MAX_REQUESTS=300 start_php_fpm "$PWD"
	start_recorder --pid "$server_pid"
	load_php_fpm 2
	kill -INT "$recorder"
	wait "$recorder"
	between "$(info '100 * .whole_stacks / .samples')" 97 100
	share_is 60 100 ';php_execute_script;.*;\{main\}_\[j\];(Site.with_middleware_\[j\];)+Site.route_\[j\]'
	share_is 0 1 '\[unknown\]_\[j\]'
}

# falls_back OLD NEW MESSAGE: runs two copies of PHP in whose file the text OLD is changed to NEW.
falls_back() {
	OLD=$1 NEW=$2 perl -0777 -pe 's/\Q$ENV{OLD}\E/$ENV{NEW}/g' "$PHP" >changed
	chmod +x changed
	opsample sh -c './changed -n "$0" shares 0.15; ./changed -n "$0" shares 0.15' "$SCRIPT" 2>notes
	[[ $(grep -c "$3" notes) == 1 ]]
	never '_\[j\]'
	share_is 10 100 ';zend_execute;execute_ex'
}

@test "an unknown release, another layout and a thread-safe build get native frames and one note" {
	need_system_php
	need_x86
	release=$("$PHP" -n -r 'echo PHP_MAJOR_VERSION, ".", PHP_MINOR_VERSION;')
	falls_back "X-Powered-By: PHP/$release" 'X-Powered-By: PHP/9.9' 'PHP 9.9.* does not know that release'
	falls_back "X-Powered-By: PHP/$release" 'X-Powered-By: PHP/7.4' 'PHP 7.4.* lays out its objects in an unknown way'
	falls_back executor_globals executor_gl0bals 'thread-safe'
}
