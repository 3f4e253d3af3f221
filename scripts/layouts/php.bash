# PHP's part of scripts/layouts/update. A release is named like 8.5. Its headers come from the
# system if that has php-config8.5, and otherwise from conda-forge or another release of Debian.
source scripts/debian.bash

# The releases that conda-forge lacks, and the release of Debian that has each.
declare -gA DEBIAN_WITH_PHP=([8.2]=bookworm [8.4]=trixie)

# unpack_php RELEASE: unpacks Debian's programs and headers, and prints their root folder.
unpack_php() {
	local root=$TOOLS_HOME/matrix/php-$1 debian_suite=${DEBIAN_WITH_PHP[$1]}

	[[ -d $root ]] || {
		unpack_with_dependencies amd64 "$root" "php$1-"{cli,cgi,opcache} &&
			unpack amd64 "$root/headers" "php$1-dev"
	} >&2 || return
	echo "$root"
}

# print_from_headers FOLDER: prints the row of the release whose headers these are.
print_from_headers() {
	gcc -D_GNU_SOURCE -I"$1"{,/main,/Zend,/TSRM} -o "$WORK/print" scripts/layouts/php.c
	"$WORK/print"
}

# print_like RELEASE FIELD=VALUE...: prints the row of RELEASE with other values in these fields.
print_like() {
	local change edits=()

	for change in "${@:2}"; do
		edits+=(-e "s/\.${change%=*} = .*/.${change%=*} = ${change#*=},/")
	done
	print_layout "$1" | sed "${edits[@]}"
}

print_layout() {
	if command -v "php-config$1" >/dev/null; then
		print_from_headers "$("php-config$1" --include-dir)"
	elif [[ ${DEBIAN_WITH_PHP[$1]-} ]]; then
		print_from_headers "$(unpack_php "$1")"/headers/usr/include/php/*
	elif [[ $1 == 8.3 ]]; then
		# Neither has this release. The differences are taken from PHP's source.
		print_like 8.1 release=803 function_op_count=76 function_ops=80
	else
		print_from_headers "$(conda_release "php-$1" "php=$1")/include/php"
	fi
}
