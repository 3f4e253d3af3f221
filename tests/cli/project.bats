# The project's own rules.
source "$BATS_TEST_DIRNAME/helpers.bash"

COMMANDS=(record report annotate flamegraph graph html diff export info archive trace top daemon push list doctor)

@test "no folder includes one above it" {
	declare -A may_include=(
		[base]=''
		[profile]='base'
		[events]='base'
		[symbolize]='base'
		[report]='base|profile|symbolize'
		[src/unwind]='base|symbolize'
		[src/resolve]='base|profile|events|symbolize|src/unwind'
		[src/probe]='base|profile|events|symbolize|src/unwind|src/resolve'
		[src/record]='base|profile|events|symbolize|src/unwind|src/resolve|src/probe'
	)
	for folder in "${!may_include[@]}"; do
		grep -h '^#include ".*/' "$TOP/$folder"/*.[ch] >includes
		prints sed -E "\\,\"($folder|${may_include[$folder]})/,d" includes </dev/null
	done
}

@test "bash completes commands, and the flags of each" {
	completions() {
		COMP_WORDS=(opsample "$@") COMP_CWORD=$#
		_opsample opsample "${!#}"
		printf '%s\n' "${COMPREPLY[@]}"
	}
	source "$TOP/completion/opsample.bash"
	prints completions '' < <(printf '%s\n' "${COMMANDS[@]}")
	prints completions --off <<<--off-cpu
	prints completions report --inclus <<<--inclusive
	prints completions daemon start --max-s <<<--max-size
	prints completions daemon st <<<$'start\nstatus\nstop'
	prints completions export --format p <<<$'perf-script\npprof'
}

@test "so does zsh" {
	need zsh
	need tmux
	terminal() { tmux -f /dev/null -S "$PWD/tmux" "$@" 3>&-; }
	is_on_screen() { terminal capture-pane -p | grep -qE -- "$1"; }
	completes() {
		terminal send-keys C-u C-l "opsample $1" Tab
		wait_until is_on_screen "$2" || { terminal capture-pane -p && false; }
	}
	echo "fpath=('$TOP/completion' \$fpath); autoload compinit; compinit -u -D; PS1=ready:" >.zshrc
	clean_up_first "terminal kill-server"
	terminal new-session -d -x 120 -y 40 "ZDOTDIR=$PWD zsh -d"
	wait_until is_on_screen ready:
	completes flameg 'opsample flamegraph'
	completes --off 'opsample --off-cpu'
	completes --alloc '--allocator +-- an allocator that is not found by itself'
	completes 'report --inclus' 'report --inclusive'
	completes 'daemon fl' 'daemon flush'
	completes 'export --format=pp' 'format=pprof'
}

flags_in_help() {
	opsample "$1" --help | grep -oE '^ +(-., )?--[a-z_-]+' | grep -oE -- '--[a-z_-]+' | sort -u
}

# Those that have an entry of their own.
flags_in_pages() {
	(cd "$TOP/man" && sed -n '/^\.TP/{n; s/\\-/-/g; p}' "$@") | grep -oE -- '--[a-z_-]+' | sort -u
}

@test "every flag is in both --help and the manual" {
	# The pages to which a command's own refers for the flags that it shares.
	declare -A refers_to=([top]=opsample-record.1 [trace]=opsample-record.1 [daemon]='opsample-record.1 opsample-push.1')
	for command in "${COMMANDS[@]}"; do
		echo "$command"
		has '^Examples:' opsample "$command" --help
		read -ra pages <<<"opsample-$command.1 opsample.1 ${refers_to[$command]:-}"
		flags_in_help "$command" >helped
		flags_in_pages "${pages[@]}" >all
		flags_in_pages "${pages[0]}" >own
		prints comm -23 helped all </dev/null
		prints comm -13 helped own </dev/null
	done
	flags_in_help report >helped
	flags_in_pages opsample.1 >shared
	prints comm -13 helped shared </dev/null
	has '^opsample [0-9]' opsample --version
}
