# Boots Debian's kernel under QEMU, runs a script there, and brings back the files that it wrote.
#
# Kernels and libraries are downloaded and unpacked into a cache. Nothing is installed.

GUEST_FILES=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
source "$GUEST_FILES/../../scripts/debian.bash"
CACHE=$TOOLS_HOME

ARM64_PACKAGES=(
	busybox-static libc6-dev libpfm4-dev libelf-dev libdw-dev libpopt-dev libzstd-dev liblzma-dev
	libiberty-dev libjansson-dev libunistring-dev libcmocka-dev libbpf-dev libstdc++6 libprotobuf-c-dev
	linux-perf
)
SYSROOT=$CACHE/sysroot-arm64-$(cksum <<<"${ARM64_PACKAGES[*]}" | cut -d ' ' -f 1)

# fetch_kernel ARCHITECTURE METAPACKAGE: unpacks that kernel into the cache, unless it is there.
# Sets kernel to its folder and release to its version.
fetch_kernel() {
	kernel=$CACHE/$2${debian_suite:+-$debian_suite}
	[[ -d $kernel ]] ||
		unpack "$1" "$kernel" "$(apt_for "$1" apt-cache depends "$2" | awk '/Depends: linux-image/ { print $2; exit }')" ||
		return
	use_kernel "$kernel"
}

# use_kernel FOLDER: sets kernel and release for the kernel whose packages are unpacked in FOLDER.
use_kernel() {
	kernel=$1
	release=$(basename "$kernel"/boot/vmlinuz-*)
	release=${release#vmlinuz-}
}

fetch_sysroot() {
	[[ -d $SYSROOT ]] || unpack_with_dependencies arm64 "$SYSROOT" "${ARM64_PACKAGES[@]}"
}

# cross_build SOURCE-FOLDER BUILD-FOLDER: builds opsample, the unit tests and compare-walkers for
# arm64.
cross_build() {
	mkdir -p "$2"
	[[ -f $2/Makefile ]] || (cd "$2" && PKG_CONFIG_SYSROOT_DIR=$SYSROOT \
		PKG_CONFIG_LIBDIR=$SYSROOT/usr/lib/aarch64-linux-gnu/pkgconfig "$1/configure" --quiet \
		--host=aarch64-linux-gnu CC="aarch64-linux-gnu-gcc --sysroot=$SYSROOT" CFLAGS=-O1 \
		--enable-werror --without-libdebuginfod)
	# Close bats's descriptors 3 and 4. Otherwise make's jobserver gets 5 and 6, which configure
	# uses.
	make -s -C "$2" -j "$(nproc)" opsample tests/unit/unit tests/tools/compare-walkers >/dev/null 3>&- 4>&-
}

# add_program ROOT SYSROOT FILE...: copies each FILE to ROOT/bin, and the libraries that it needs
# from SYSROOT to ROOT/lib.
add_program() {
	local file

	mkdir -p "$1/bin" "$1/lib"
	for file in "${@:3}"; do
		cp "$file" "$1/bin"
		add_libraries "$1" "$2" "$file"
	done
}

add_libraries() {
	local name found

	for name in $(readelf -dl "$3" | sed -n 's/.*NEEDED.*\[\(.*\)\]/\1/p; s,.*interpreter: .*/\(.*\)\],\1,p'); do
		[[ -e $1/lib/$name ]] && continue
		found=$(find "$2"/{,usr/}lib/"$guest_machine"-linux-gnu/ -maxdepth 1 -name "$name" -print -quit)
		cp "$found" "$1/lib"
		add_libraries "$1" "$2" "$found"
	done
}

# add_modules ROOT NAME...: copies these modules of the fetched kernel into ROOT.
add_modules() {
	local name

	mkdir -p "$1/lib/modules/$release"
	for name in "${@:2}"; do
		find "$kernel" -name "$name.ko*" -exec cp {} "$1/lib/modules/$release" \;
	done
	find "$1/lib/modules/$release" -name '*.xz' -exec unxz {} + -o -name '*.zst' -exec unzstd -q --rm {} +
}

# boot ROOT SCRIPT OUTPUT-FOLDER QEMU-ARGUMENT...: boots the fetched kernel with ROOT as its initrd,
# runs SCRIPT there, and unpacks the files that it wrote into OUTPUT-FOLDER.
boot() {
	local console=ttyS0 machine=(-cpu qemu64)

	[[ $guest_machine == aarch64 ]] && console=ttyAMA0 machine=(-M virt -cpu cortex-a57)
	mkdir -p "$3"
	cp "$GUEST_FILES/init" "$1"
	cp "$2" "$1/script"
	ln -sfn lib "$1/lib64"
	(cd "$1" && find . | cpio --quiet -o -H newc -R 0:0) >"$3/initrd"
	timeout 300 "qemu-system-$guest_machine" -accel tcg "${machine[@]}" -m 1024 -nodefaults -nic none \
		-display none -no-reboot -serial "file:$3/console" -kernel "$kernel/boot/vmlinuz-$release" \
		-initrd "$3/initrd" -append "console=$console quiet panic=-1 cryptomgr.notests" "${@:4}" </dev/null
	rm "$3/initrd"
	tr -d '\r' <"$3/console" | sed -n '/^BEGIN FILES$/,/^END FILES$/{//!p}' | base64 -d | tar -xz -C "$3" ||
		{ tail -n 30 "$3/console" && false; }
}

# prepare_x86_root ROOT OPSAMPLE PROGRAM-SOURCE...: fetches the kernel, and fills ROOT with
# opsample, BusyBox, the test programs and the modules of module_load. Sets guest_machine.
# GUEST_KERNEL may name the folder of another kernel to boot.
prepare_x86_root() {
	local source

	guest_machine=x86_64
	if [[ -n ${GUEST_KERNEL-} ]]; then
		use_kernel "$GUEST_KERNEL"
	else
		fetch_kernel amd64 linux-image-amd64 || return
	fi
	add_program "$1" / "$2" /bin/busybox
	for source in "${@:3}"; do
		gcc -O2 -g -pthread -o "$1/bin/$(basename "$source" .c)" "$source"
	done
	add_modules "$1" af_alg algif_hash wp512
}
