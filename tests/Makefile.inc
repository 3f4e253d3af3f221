check_PROGRAMS = tests/unit/unit tests/tools/forge tests/tools/compare-walkers

tests_unit_unit_SOURCES = %D%/unit/main.c %D%/unit/test.h %D%/unit/base.c %D%/unit/cfi.c \
	%D%/unit/events.c %D%/unit/format.c %D%/unit/resolve.c %D%/unit/symbols.c
tests_unit_unit_CPPFLAGS = $(AM_CPPFLAGS) $(CMOCKA_CFLAGS)
tests_unit_unit_LDADD = $(LDADD) $(CMOCKA_LIBS)

EXTRA_DIST += %D%/run %D%/servers.bash %D%/bench %D%/cli %D%/guest %D%/programs \
	%D%/tools/make-vmlinux %D%/tools/stand-in.py

SUITES = unit cli
check-local: $(bin_PROGRAMS) $(check_PROGRAMS)
	$(srcdir)/tests/run . $(SUITES)
