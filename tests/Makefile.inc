check_PROGRAMS = tests/unit/unit tests/tools/forge tests/tools/compare-walkers tests/tools/read-elf \
	tests/tools/find-lines tests/tools/retime

tests_unit_unit_SOURCES = %D%/unit/main.c %D%/unit/test.h %D%/unit/base.c %D%/unit/cfi.c \
	%D%/unit/containers.c %D%/unit/estimates.c %D%/unit/thread_states.c \
	%D%/unit/events.c %D%/unit/format.c %D%/unit/layout.c %D%/unit/resolve.c %D%/unit/sources.c \
	%D%/unit/stepping.c \
	%D%/unit/pacer.c %D%/unit/packer.c %D%/unit/parking.c %D%/unit/samples.c %D%/unit/shortfall.c %D%/unit/symbols.c \
	%D%/unit/kernel_names.c %D%/unit/ruby.c %D%/unit/times.c %D%/unit/trails.c %D%/unit/v8.c
tests_unit_unit_CPPFLAGS = $(AM_CPPFLAGS) $(CMOCKA_CFLAGS)
tests_unit_unit_LDFLAGS = $(AM_LDFLAGS) -Wl,--export-dynamic-symbol=rb_thread_current
tests_unit_unit_LDADD = $(LDADD) $(CMOCKA_LIBS)

check_PROGRAMS += tests/tools/replay-cpus
tests_tools_replay_cpus_SOURCES = %D%/tools/replay/main.c %D%/tools/replay/hooks.c \
	%D%/tools/replay/hooks.h %D%/tools/replay/simulator.c %D%/tools/replay/simulator.h \
	%D%/tools/replay/tape.c %D%/tools/replay/tape.h
tests_tools_replay_cpus_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=perf_open,--wrap=stream_add \
	-Wl,--wrap=ring_drain,--wrap=resolver_tasks,--wrap=stream_next,--wrap=sampler_next \
	-Wl,--wrap=run_file_needs_new_segment,--wrap=bpf_walker_take_definitions \
	-Wl,--wrap=process_memory_open,--wrap=procfs_mappings,--wrap=procfs_executable

check_PROGRAMS += tests/tools/pretend-pmu
tests_tools_pretend_pmu_SOURCES = $(opsample_SOURCES) %D%/tools/pretend-pmu.c
tests_tools_pretend_pmu_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=syscall,--wrap=read,--wrap=record_decode
tests_tools_pretend_pmu_LDADD = $(opsample_LDADD)

EXTRA_DIST += %D%/run %D%/servers.bash %D%/bench %D%/cli %D%/compat %D%/elsewhere %D%/guest %D%/matrix %D%/package %D%/programs %D%/threads \
	%D%/fuzz/run %D%/fuzz/seeds.bash %D%/fuzz/go-table.s %D%/fuzz/uncovered.txt \
	%D%/tools/make-vmlinux %D%/tools/stand-in.py %D%/tools/oversize.py \
	%D%/tools/compare-with-perf.py %D%/tools/make-perf-data.py %D%/tools/compare-lines.py \
	%D%/tools/compare-with-cpuprofile.js %D%/tools/read-firefox.py \
	%D%/tools/compare-with-firefox-profiler %D%/tools/merge-namesakes.py \
	%D%/lines.bash

SUITES = unit cli
check-local: $(bin_PROGRAMS) $(check_PROGRAMS)
	$(srcdir)/tests/run . $(SUITES)

# Built by tests/fuzz/run, which configures for them.
EXTRA_PROGRAMS = %D%/fuzz/recording %D%/fuzz/foreign %D%/fuzz/elf %D%/fuzz/jit %D%/fuzz/gopclntab \
	%D%/fuzz/usdt %D%/fuzz/events %D%/fuzz/specs %D%/fuzz/lines %D%/fuzz/decompress %D%/fuzz/walk \
	%D%/fuzz/names
tests_fuzz_recording_SOURCES = %D%/fuzz/recording.c %D%/fuzz/views.c %D%/fuzz/fuzz.h
tests_fuzz_foreign_SOURCES = %D%/fuzz/foreign.c %D%/fuzz/views.c
tests_fuzz_recording_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=file_open_regular
tests_fuzz_foreign_LDFLAGS = $(tests_fuzz_recording_LDFLAGS)
CLEANFILES += $(EXTRA_PROGRAMS)

.PHONY: fuzzers
fuzzers:
	$(MAKE) $(AM_MAKEFLAGS) LDFLAGS='$(LDFLAGS) -fsanitize=fuzzer' $(EXTRA_PROGRAMS)
