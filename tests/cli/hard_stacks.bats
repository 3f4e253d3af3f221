# Stacks that unwind entries alone do not describe.
source "$BATS_TEST_DIRNAME/stacks.bash"

FROM_MAIN='^awkward;_start;(.*;)?main;'

@test "a CFA that is kept in another register across a call, or a signal" {
	need_x86
	build awkward awkward.c
	each_walker_finds "${FROM_MAIN}in_scratch;cfa_in_r11;counts$" ./awkward scratch 0.3
	each_walker_finds "${FROM_MAIN}in_saved;cfa_in_r12;counts$" ./awkward saved 0.3
	each_walker_finds "${FROM_MAIN}in_interrupted;cfa_in_r11;traps;[^;]*;handler;spin$" \
		./awkward interrupted 0.3
}

@test "a register that a callee has taken over is not used" {
	need_x86
	build awkward awkward.c
	each_walker_finds '^awkward;\[cut\];cfa_in_r12;takes_r12;counts$' ./awkward taken 0.3
}

@test "stacks are unwound through OpenSSL's AES-GCM" {
	need_x86
	need openssl
	each_walker_finds '^openssl;[^;[]*;__libc_start_main;' \
		openssl speed -seconds 1 -bytes 16384 -evp aes-128-gcm
}

@test "GMP's assembly keeps its callers, as a guess" {
	need_x86
	build bignum bignum.c -lgmp || skip "GMP's headers are not installed"
	each_walker_finds '^bignum;_start;.*;main;square;__gmpz_mul;' ./bignum 0.3
	between "$(info '.guessed_stacks / .samples')" 0.5 1
}

@test "musl, which has no unwind entries at all" {
	need_x86
	need musl-gcc
	for link in -static -pie; do
		CC=musl-gcc build awkward awkward.c "$link"
		each_walker_finds "${FROM_MAIN}sort;" ./awkward sort 0.3
		between "$(info '.guessed_stacks / .samples')" 0.9 1
	done
	each_walker_finds "${FROM_MAIN}in_signal;raise;.*handler;spin$" ./awkward signal 0.3
	between "$(info '.whole_stacks / .samples')" 0.95 1
}

@test "a retpoline gets its own caller, and no other" {
	need_x86
	need clang
	CC=clang build awkward awkward.c -mretpoline
	each_walker_finds "${FROM_MAIN}call_indirectly" ./awkward indirect 0.3
	share_is 1 100 retpoline
	share_is 100 100 "${FROM_MAIN}call_indirectly;__llvm_retpoline_r11$" --focus retpoline --frames user
}

@test "a fiber is whole from where it starts" {
	build awkward awkward.c
	each_walker_finds '^awkward;[^;[]*;fiber;spin$' ./awkward fiber 0.3
	between "$(info '.whole_stacks / .samples')" 0.95 1
}

@test "a fiber of Boost.Context is whole from where it starts, also in a build with CET" {
	need_x86
	for protection in none branch; do
		build awkward awkward.c -rdynamic "-fcf-protection=$protection"
		each_walker_finds '^awkward;make_fcontext;spin$' ./awkward boost-fiber 0.3
	done
}

@test "an untouched buffer ends only the first copies" {
	build awkward awkward.c -fno-stack-clash-protection
	record --unwind copy ./awkward buffer 1.5
	mostly "${FROM_MAIN}with_buffer;spin$"
}

@test "a probe's first hit is whole above an untouched buffer" {
	has_bpf || skip "probes need BPF"
	build awkward awkward.c -fno-stack-clash-protection
	for shape in buffer huge-buffer; do
		record --probe p:./awkward:spin ./awkward "$shape" 0
		share_is 100 100 "${FROM_MAIN}with_${shape/-/_};spin$"
	done
}
