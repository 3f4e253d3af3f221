libopsample_a_SOURCES += \
	%D%/chunk.c %D%/chunk.h \
	%D%/profile.c %D%/profile.h \
	%D%/reader.c %D%/reader.h \
	%D%/schema.c %D%/schema.h \
	%D%/selection.c %D%/selection.h \
	%D%/session.h \
	%D%/statistics.c %D%/statistics.h \
	%D%/writer.c %D%/writer.h
