# Tests kernel frames in our own processes. Tests that need the whole machine are in tests/guest.
source "$BATS_TEST_DIRNAME/helpers.bash"

kernel_build_id() {
	info '.images[] | select(.path == "/proc/kallsyms") | .build_id'
}

# Records system calls, and writes a stand-in for this kernel's vmlinux to the file "vmlinux".
record_and_make_vmlinux() {
	need_root
	need_x86
	record shapes kernel 0.3
	[[ $(kernel_build_id) ]] || skip "this kernel has no build ID"
	"$TOP/tests/tools/make-vmlinux" /proc/kallsyms "$(kernel_build_id)" vmlinux vfs_read
}

@test "kernel time by system call, and user or kernel frames alone" {
	need_root
	record sh -c 'shapes kernel 0.3; shapes faults 0.3; shapes spin 0.3'
	share_is 20 45 '^read;' --split syscall
	share_is 5 40 '^\[page fault\];' --split syscall
	share_is 25 55 '^\[user\];' --split syscall
	never '_\[k\]' --frames user
	never ';main;' --frames kernel
	has '^[0-9]+ .* kallsyms +[a-z_]+' opsample report -l
	has ' /proc/kallsyms ' opsample report -lf
}

@test "one event in each mode makes two columns" {
	need_root
	# Where page faults are slow, they leave too little time in user mode for a sample.
	record -e cpu-clock:u,cpu-clock:k sh -c 'shapes faults 0.3; shapes spin 0.05'
	never '_\[k\]' event:cpu-clock:u
	share_is 100 100 '_\[k\]$' event:cpu-clock:k
}

@test "--no-vmlinux makes the kernel one frame" {
	need_root
	record --no-vmlinux shapes kernel 0.3
	mostly ';in_kernel;[^;]*;/no-vmlinux_\[k\]$'
	has ' no-vmlinux +/no-vmlinux$' opsample report -l
}

@test "a vmlinux gives lines at report time and names at record time" {
	record_and_make_vmlinux
	has 'made.c:100 +vmlinux +vfs_read$' opsample report -cg --vmlinux vmlinux
	has '<vfs_read>:' opsample annotate -a --vmlinux vmlinux --skip-frames '^[^v]|^v[^f]'
	record --vmlinux=vmlinux shapes kernel 0.3
	mostly ';in_kernel;.*;made_vfs_read_\[k\]'
	has 'made.c:100 +vmlinux +made_vfs_read$' opsample report -cg
}

@test "a vmlinux is found where distributions put it, or its package is named" {
	record_and_make_vmlinux
	mkdir empty
	run -0 opsample report -cg --root empty
	[[ $output == *"linux-image-$(uname -r)-dbg"* ]]
	for place in "boot/vmlinux-$(uname -r)" "lib/modules/$(uname -r)/vmlinux"; do
		rm -rf root
		install -D vmlinux "root/usr/lib/debug/$place"
		has 'made.c:100 ' opsample report -cg --root root
	done
}

@test "another build's vmlinux, or a compressed one, is refused" {
	record_and_make_vmlinux
	"$TOP/tests/tools/make-vmlinux" /proc/kallsyms 0123456789abcdef other vfs_read
	gzip -1 <vmlinux >vmlinuz
	strip -o stripped vmlinux
	refused 1 'another build' opsample report -l --vmlinux other
	refused 125 'another build' opsample --vmlinux other true
	refused 1 'compressed boot image' opsample report -l --vmlinux vmlinuz
	refused 125 'stripped' opsample -k stripped true
	refused 125 'No such file' opsample -k missing true
	record --user-only shares 0.1
	refused 1 'No such file' opsample report -l --vmlinux missing
	has ' work$' opsample report -l --vmlinux vmlinux
}
