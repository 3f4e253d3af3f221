libopsample_a_SOURCES += \
	%D%/container_files.c %D%/container_files.h \
	%D%/containers.c %D%/containers.h \
	%D%/early_names.h \
	%D%/file_reading.c %D%/file_reading.h \
	%D%/files.c %D%/files.h \
	%D%/interleave.c %D%/interleave.h \
	%D%/jit_namer.c %D%/jit_namer.h \
	%D%/live_process.h \
	%D%/loader.c %D%/loader.h \
	%D%/mapper.c %D%/mapper.h \
	%D%/moved_text.c %D%/moved_text.h \
	%D%/namer.c %D%/namer.h \
	%D%/opener.c %D%/opener.h \
	%D%/parking.c %D%/parking.h \
	%D%/publisher.c %D%/publisher.h \
	%D%/replay.c %D%/replay.h \
	%D%/resolver.c %D%/resolver.h \
	%D%/resolver_config.h \
	%D%/runtime_finder.c %D%/runtime_finder.h \
	%D%/space.c %D%/space.h \
	%D%/stacks.c %D%/stacks.h \
	%D%/tasks.c %D%/tasks.h \
	%D%/titles.c %D%/titles.h \
	%D%/trails.c %D%/trails.h
