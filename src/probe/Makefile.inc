libopsample_a_SOURCES += \
	%D%/arming.c %D%/arming.h \
	%D%/command_files.c %D%/command_files.h \
	%D%/evaluation.c %D%/evaluation.h \
	%D%/expression.c %D%/expression.h \
	%D%/functions.c %D%/functions.h \
	%D%/gate.h \
	%D%/gate_shared.h \
	%D%/kernel_sites.c %D%/kernel_sites.h \
	%D%/libraries.c %D%/libraries.h \
	%D%/operands.c %D%/operands.h \
	%D%/probe.c %D%/probe.h \
	%D%/probe_file.c %D%/probe_file.h \
	%D%/probe_set.c %D%/probe_set.h \
	%D%/returns.c %D%/returns.h \
	%D%/semaphores.c %D%/semaphores.h \
	%D%/site.h %D%/sites.c %D%/sites.h \
	%D%/spec.c %D%/spec.h \
	%D%/stepping.h \
	%D%/target_files.c %D%/target_files.h \
	%D%/variables.c %D%/variables.h \
	%D%/overhead/estimates.c %D%/overhead/estimates.h \
	%D%/overhead/thread_progress.c %D%/overhead/thread_progress.h \
	%D%/overhead/trap_costs.c %D%/overhead/trap_costs.h \
	%D%/overhead/windows.c %D%/overhead/windows.h \
	%D%/overhead/windows.bpf.h

if ARM64
libopsample_a_SOURCES += %D%/operands_arm64.c %D%/stepping_arm64.c
else
libopsample_a_SOURCES += %D%/operands_x86_64.c %D%/stepping_x86_64.c
endif

if HAVE_LIBBPF
libopsample_a_SOURCES += %D%/gate.c
else
libopsample_a_SOURCES += %D%/gate_absent.c
endif

# gate.c embeds this object.
%D%/gate.bpf.o: %D%/gate.bpf.c %D%/gate_shared.h src/bpf/kernel_types.bpf.h
	$(AM_V_GEN)$(MKDIR_P) %D% && $(CLANG) --target=bpf -mcpu=v3 -O2 -g -Wall -Wextra $(WERROR) \
		-D__TARGET_ARCH_$(BPF_ARCH) -I$(top_srcdir) $(LIBBPF_CFLAGS) \
		-idirafter /usr/include/$(build_cpu)-linux-gnu -c -o $@ $<
EMBEDS_GATE = %D%/gate.$(OBJEXT)
$(EMBEDS_GATE): %D%/gate.bpf.o

EXTRA_DIST += %D%/gate.bpf.c
CLEANFILES += %D%/gate.bpf.o
