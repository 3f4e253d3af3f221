bin_PROGRAMS = opsample
opsample_SOURCES = \
	%D%/annotate.c \
	%D%/archive.c \
	%D%/cli.c %D%/cli.h \
	%D%/diff.c \
	%D%/doctor.c \
	%D%/export.c \
	%D%/flamegraph.c \
	%D%/graph.c \
	%D%/html.c \
	%D%/info.c \
	%D%/list.c \
	%D%/main.c \
	%D%/pictures.h \
	%D%/progress.c %D%/progress.h \
	%D%/record.c \
	%D%/report.c \
	%D%/viewing.c %D%/viewing.h
