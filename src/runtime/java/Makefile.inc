libopsample_a_SOURCES += \
	%D%/java.c \
	%D%/java_layout.c %D%/java_layout.h \
	%D%/java_metadata.h \
	%D%/java_names.c %D%/java_names.h \
	%D%/java_text.c %D%/java_text.h \
	%D%/java_counters.c %D%/java_counters.h \
	%D%/java_reuse.c %D%/java_reuse.h \
	%D%/java_walk.h
