/* A control group as a target. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

struct cgroup {
	char *folder;
	int fd;
	bool is_version_2;
};

/** @name is the group's folder, its path in /proc/PID/cgroup, a unit or a container's ID. */
int cgroup_init(struct cgroup *cgroup, const char *name, struct error *error);
void cgroup_deinit(struct cgroup *cgroup);

/** A service that is restarted gets a new one, by the same name. */
bool cgroup_exists(const struct cgroup *cgroup);

/** Add the processes in it and in the groups below it. */
void cgroup_list_processes(const struct cgroup *cgroup, id_vector *ret);
