# Unpacks Debian's packages of any architecture or release into a folder, and installs nothing.
source "$(dirname "${BASH_SOURCE[0]}")/packages.bash"

debian_mirror() {
	# shellcheck disable=SC2016 # for apt
	apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep '/debian/$' | head -n 1
}

# apt_for ARCHITECTURE PROGRAM ARGUMENT...: runs apt-get or apt-cache for that architecture, with
# separate package lists and as if no package were installed. If debian_suite is set, the packages
# are those of that release of Debian, from this machine's mirror.
apt_for() {
	local state=$TOOLS_HOME/apt-$1${debian_suite:+-$debian_suite} options

	options=(
		"-oAPT::Architecture=$1" "-oAPT::Architectures=$1" "-oDir::State::Lists=$state/lists"
		"-oDir::Cache=$state/cache" "-oDir::State::status=$state/status" -oDebug::NoLocking=1
		"-oAPT::Sandbox::User=$(id -un)"
	)
	[[ -z ${debian_suite-} ]] ||
		options+=("-oDir::Etc::SourceList=$state/sources.list" -oDir::Etc::SourceParts=-)
	if [[ -z $(find "$state/status" -mtime -1 2>/dev/null) ]]; then
		mkdir -p "$state/lists/partial" "$state/cache/archives/partial"
		: >"$state/status"
		[[ -z ${debian_suite-} ]] || echo "deb $(debian_mirror) $debian_suite main" >"$state/sources.list"
		apt-get "${options[@]}" -qq update >&2 || rm "$state/status"
	fi
	"$2" "${options[@]}" "${@:3}"
}

# unpack ARCHITECTURE FOLDER PACKAGE...: downloads the packages and unpacks them into FOLDER.
unpack() {
	local package

	rm -rf "$2.new"
	mkdir -p "$2.new"
	(cd "$2.new" && apt_for "$1" apt-get -qq download "${@:3}") || return
	for package in "$2.new"/*.deb; do
		dpkg -x "$package" "$2.new" && rm "$package" || return
	done
	mv "$2.new" "$2"
}

# unpack_with_dependencies ARCHITECTURE FOLDER PACKAGE...: also makes absolute links relative.
unpack_with_dependencies() {
	local packages link

	mapfile -t packages < <(apt_for "$1" apt-get -s --no-install-recommends install "${@:3}" |
		awk '/^Inst/ { print $2 }')
	unpack "$1" "$2" "${packages[@]}" || return
	find "$2" -type l -lname '/*' | while read -r link; do
		ln -sfnr "$2$(readlink "$link")" "$link"
	done
}
