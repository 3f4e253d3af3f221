# PHP's part of tests/matrix/run. Neither conda-forge nor Debian has 8.3. Only the system's own PHP
# is tried as php-fpm.
source scripts/layouts/php.bash

# shellcheck disable=SC2034 # for tests/matrix/run
RELEASES=(7.4 8.0 8.1 8.2 8.4 8.5)

# Makes copies of the programs that use the C library and the others of their own release of Debian.
use_debian_release() {
	local root libraries

	root=$(unpack_php "$1") && install_missing patchelf || return
	libraries=$root/usr/lib/x86_64-linux-gnu:$root/lib/x86_64-linux-gnu
	for program in php php-cgi; do
		patchelf --set-interpreter "$(find "$root" -name ld-linux-x86-64.so.2 -type f)" \
			--output "$root/$program" "$root/usr/bin/$program$1" &&
			patchelf --force-rpath --set-rpath "$libraries" "$root/$program" || return
	done
	PHP=$root/php PHP_OPCACHE=$(find "$root" -name opcache.so)
	export PHP PHP_OPCACHE
}

use_release() {
	if [[ ${DEBIAN_WITH_PHP[$1]-} ]]; then
		use_debian_release "$1"
	else
		PHP=$(conda_release "php-$1" "php=$1")/bin/php && export PHP
	fi
}
