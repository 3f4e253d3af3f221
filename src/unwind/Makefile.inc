libopsample_a_SOURCES += \
	%D%/arch.h \
	%D%/arm64.h \
	%D%/cfi.c %D%/cfi.h \
	%D%/frame.h \
	%D%/rule.h \
	%D%/step.h \
	%D%/table.c %D%/table.h \
	%D%/walk.c %D%/walk.h \
	%D%/x86_64.h

if ARM64
libopsample_a_SOURCES += %D%/arm64.c
else
libopsample_a_SOURCES += %D%/x86_64.c
endif
