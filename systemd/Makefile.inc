systemdunitdir = $(prefix)/lib/systemd/system
systemdunit_DATA = %D%/opsample.service

%D%/opsample.service: %D%/opsample.service.in Makefile
	$(AM_V_GEN)$(MKDIR_P) %D% && sed 's|@bindir[@]|$(bindir)|' $< >$@

EXTRA_DIST += %D%/opsample.service.in
CLEANFILES += %D%/opsample.service
