/* Opens the very file that a process mapped, wherever it has gone since, and never another. */
#pragma once

#include "events/record.h"
#include "symbolize/binary.h"

struct mapping_site {
	struct mmap_record mapping;
	bool is_deleted; // so whatever has its path now is another file
	u32 pid;
	u32 parent; // who probably shares its root, should the process be gone
	u64 time;   // as monotonic_now()
};

/** Turns the kernel's " (deleted)" into is_deleted. The caller frees the new path. */
char *mapping_site_trim(struct mapping_site *site);

/** Returns the descriptor, or -ENOENT. */
int opener_open_mapped(const struct mapping_site *site);

/** The separate debug file of @binary, from the process's own file system or ours, or NULL. */
struct binary *opener_find_debug_file(const struct mapping_site *site, struct binary *binary);

/** The vdso has no file. Returns the descriptor of a copy, or a negative errno. */
int opener_copy_vdso(const struct mapping_site *site);
