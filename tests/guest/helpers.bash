# What the guests' tests share, besides all that the command-line tests do.
source "$BATS_TEST_DIRNAME/../cli/helpers.bash"
source "$BATS_TEST_DIRNAME/guest.bash"

OUT=$BATS_FILE_TMPDIR/out

# Booting is left to setup_file, where a test cannot be skipped.
skip_all() {
	echo "$1" >"$BATS_FILE_TMPDIR/skip"
}

can_boot() {
	if [[ $(uname -m) != x86_64 ]] || ! command -v "qemu-system-$1" apt-get >/dev/null; then
		skip_all "needs an x86-64 Debian host with QEMU"
	elif [[ -z $(apt_for "$2" apt-cache search -n "^$3\$") ]]; then
		skip_all "this distribution has no package $3"
	fi
	[[ ! -e $BATS_FILE_TMPDIR/skip ]]
}

in_results() {
	[[ ! -e $BATS_FILE_TMPDIR/skip ]] || skip "$(<"$BATS_FILE_TMPDIR/skip")"
	cd "$OUT" || return
}

# ended_with STATUS NAME [REGEX]
ended_with() {
	has "^status $1\$" cat "$2.log"
	has "${3:-.}" cat "$2.log"
}
