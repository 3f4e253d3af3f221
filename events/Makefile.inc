libopsample_a_SOURCES += \
	%D%/catalog.c %D%/catalog.h \
	%D%/counter_set.c %D%/counter_set.h \
	%D%/cpu_time.c %D%/cpu_time.h \
	%D%/cpu_timer.c %D%/cpu_timer.h \
	%D%/cpu_watch.c %D%/cpu_watch.h \
	%D%/event_cores.c %D%/event_cores.h \
	%D%/event_encoding.c %D%/event_encoding.h \
	%D%/event_names.c %D%/event_names.h \
	%D%/event_spec.c %D%/event_spec.h \
	%D%/event_syntax.c %D%/event_syntax.h \
	%D%/machine.c %D%/machine.h \
	%D%/output_kind.h \
	%D%/pace_shared.h \
	%D%/pacer.c %D%/pacer.h \
	%D%/perf.c %D%/perf.h \
	%D%/perf_abi.h \
	%D%/perf_data.c %D%/perf_data.h \
	%D%/pmu.c %D%/pmu.h \
	%D%/procfs.c %D%/procfs.h \
	%D%/record.c %D%/record.h \
	%D%/refusal.c %D%/refusal.h \
	%D%/ring.c %D%/ring.h \
	%D%/ring_set.c %D%/ring_set.h \
	%D%/sampler.h %D%/sampler_state.h \
	%D%/sampler_counts.c %D%/sampler_events.c %D%/sampler_records.c \
	%D%/stream.c %D%/stream.h \
	%D%/tracefs.c %D%/tracefs.h \
	%D%/uprobes.c %D%/uprobes.h
