/*
 * Reading tracepoints from tracefs, and opening the perf events of tracepoints and kprobes.
 *
 * Nothing here changes the machine's mounts.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"

/**
 * Return a descriptor of the root of tracefs, or a negative errno. If tracefs is not mounted, this
 * makes a private mount.
 */
int tracefs_open(struct error *error);

/** Append the name of every tracepoint to @ret, as CATEGORY:NAME. */
void tracefs_list(int root, string_list *ret);

struct tracepoint_field {
	char name[64];
	u32 offset, size;
	bool is_signed;
	// A dynamic field (__data_loc) holds the offset and length of its data.
	bool is_array, is_dynamic;
};

struct tracepoint {
	u64 id;
	VECTOR(struct tracepoint_field) fields;
};

/** Read a tracepoint's ID and fields from the tracefs at @root. Returns 0 or a negative errno. */
int tracepoint_init(struct tracepoint *tracepoint, int root, const char *category,
		    const char *name);
void tracepoint_deinit(struct tracepoint *tracepoint);

/**
 * Open tracepoint @id for thread @tid and the tasks that it creates, or for all tasks if @tid is
 * -1. The event takes no samples; it only runs the BPF programs that are attached to it. Returns
 * the descriptor or a negative errno.
 */
int tracepoint_open(u64 id, pid_t tid);

/**
 * Like tracepoint_open(), but a child loses the event when it executes a new program. In @tid
 * itself, uprobes stay armed until the descriptor is closed.
 */
int tracepoint_open_until_exec(u64 id, pid_t tid);

/**
 * Like tracepoint_open(), for the calling thread alone. An event with a BPF program must not be
 * inherited: from Linux 6.10 on, the kernel detaches the program when it frees a child's event.
 */
int tracepoint_open_in_this_thread(u64 id);

/**
 * Open a kprobe on the entry or the return of a kernel @function, for all tasks. Returns the
 * descriptor or a negative errno, which is -ENODEV if the kernel has no kprobes.
 */
int kprobe_open(const char *function, bool is_return);
bool kprobe_is_supported(void);
