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

@test "every command has help with examples, and each flag is in its manual page" {
	for command in "${COMMANDS[@]}"; do
		has '^Examples:' opsample "$command" --help
		sed 's/\\-/-/g' "$TOP/man/opsample-$command.1" "$TOP"/man/opsample{,-record,-push}.1 >manual
		grep -oE '^ +(-., )?--[a-z_-]+' has.out | grep -oE -- '--[a-z_-]+' >flags
		while read -r flag; do
			grep -qE -- "^\.B[IR]? .*$flag\b" manual || { echo "$command $flag"; false; }
		done <flags
	done
	has '^opsample [0-9]' opsample --version
}
