/* Control groups by the names that people know: a systemd unit, or a container's short ID. */
#pragma once

#include "base/base.h"

/** "nginx.service", "docker 3f4e5d6c7b8a", or else @path itself. The caller frees it. */
char *cgroup_label(const char *path);

/** Whether @name is the unit that @path ends in, or 12 or more digits of its container's ID. */
bool cgroup_is_called(const char *path, const char *name);
