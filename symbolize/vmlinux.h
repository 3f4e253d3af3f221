/* The kernel's own ELF file: checking one that the user named, and where distributions put it. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "symbolize/binary.h"

/** Open the vmlinux at @path, of kernel @release. With a @build_id, any other build is refused. */
int vmlinux_open(const char *path, const char *build_id, const char *release, struct binary **ret,
		 struct error *error);

/** Add the paths at which the vmlinux of @release may be installed. */
void vmlinux_list_places(const char *release, string_list *paths);

/** How to get the vmlinux of @release, to follow a semicolon. The caller frees it. */
char *vmlinux_advice(const char *release);

/** The build ID of the running kernel, or empty. The caller frees it. */
char *vmlinux_running_build_id(void);
