# shellcheck shell=dash
# What the arm64 guest does. arm64.bats judges the results.
#
# It counts instructions, one a cycle, and its clock follows them.

CYCLES=CPU_CYCLES:1000000
WALKERS=copy

step cfi unit 'cfi_*'
step symbols unit 'symbols_*'
step list opsample list events
step encode opsample list events --encode CPU_CYCLES:9,INST_RETIRED:9,CPU_CLK_UNHALTED:9,L1D_CACHE_REFILL:9
record default shares 0.4
record both -e $CYCLES,INST_RETIRED:2000000 shares 1
record user -e $CYCLES:0:0:1 shapes faults 0.2
record kernel -e $CYCLES:0:1:0 shapes faults 0.2
record lacking -e cache-misses true
record many -e r11:9000000,r8:9000000,r1:9999,r2:9999,r3:9999,r4:9999,r5:9999,r6:9999,r7:9999,r9:9999 shapes spin 0.3

for walker in $WALKERS; do
	for shape in alloca noreturn signal vdso plt kernel assembly generated; do
		record "$shape-$walker" --unwind "$walker" -e $CYCLES shapes $shape 0.15
	done
	record "recursion-$walker" --unwind "$walker" -e $CYCLES shapes recursion 0.15 900
	record "static-$walker" --unwind "$walker" -e $CYCLES static-shapes signal 0.15
done
