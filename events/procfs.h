/*
 * Reads what /proc says about a process. The process may exit at any moment, so every function can
 * come back empty-handed (false, 0, NULL or an error), and callers treat that as normal.
 */
#pragma once

#include "base/vector.h"
#include "events/record.h"

#define COMM_SIZE 16
#define MAX_TITLE 256
#define PROCFS_DELETED " (deleted)" // what the kernel adds to the path of an unlinked file

/**
 * The addresses of a process's arguments, which hold its title. All 0 if we lack the permission to
 * trace the process.
 */
struct argument_area {
	u64 start, end;
	u64 limit;	 // a title may run on into the environment, up to here
	u64 stack_start; // the address of argc
};

/** CPU time in nanoseconds. The kernel estimates the split from where its ticks fell. */
struct mode_times {
	u64 user, kernel;
};

struct process_status {
	char comm[COMM_SIZE];
	u32 parent;
	u64 start_time;				     // nanoseconds after boot
	struct mode_times own_times, children_times; // the latter, of those that it has waited for
	struct argument_area arguments;
	bool is_kernel;
	bool has_ended; // a zombie with no thread left
};

/** Read /proc/PID/stat. Also works for a thread. Returns false if there is no such task. */
bool procfs_status(u32 pid, struct process_status *ret);
bool procfs_is_running(u32 pid);

/**
 * Read the name of a thread. Returns false if it does not exist. This is quick in a process with
 * thousands of threads, unlike procfs_status(), for which the kernel adds up all their times.
 */
bool procfs_thread_name(u32 pid, u32 tid, char ret[COMM_SIZE]);

/** How often the thread @tid has left a CPU, or 0. */
u64 procfs_switches(u32 tid);

/** A number that grows whenever a thread gets a CPU or runs on it, or 0 if it is unknown. */
u64 procfs_thread_activity(u32 pid, u32 tid);

/** A numeric field of /proc/TID/status, such as "Tgid", or 0. */
u64 procfs_status_field(u32 tid, const char *name);

/** The last number of such a field: the innermost PID of "NSpid", the file system UID of "Uid". */
u64 procfs_status_last_field(u32 tid, const char *name);

/**
 * Whether the command line or the environment of @pid contains @text. Returns @if_unknown if
 * neither can be read.
 */
bool procfs_was_given(u32 pid, const char *text, bool if_unknown);

/** The inode number of our PID namespace, as in a container, or 0 if it is the machine's first. */
u64 procfs_own_pid_namespace(void);

/** These append to @ret: the PIDs of all processes, and the TIDs of process @pid. */
void procfs_processes(id_vector *ret);
void procfs_threads(u32 pid, id_vector *ret);

/** Each returns NULL, or a string that the caller frees. */
char *procfs_executable(u32 pid);
char *procfs_title(u32 pid);
char *procfs_cgroup(u32 pid);

/**
 * The title in @size bytes of an argument area, with spaces in place of NULs. Returns NULL if it is
 * blank, or a string that the caller frees.
 */
char *procfs_title_of_bytes(const void *bytes, size_t size);

/** A descriptor of the root folder of @pid, which the caller closes, or a negative errno. */
int procfs_open_root(u32 pid);

struct procfs_maps {
	VECTOR(struct mmap_record) mappings; // in order; those that are not executable have is_data
	char *text;			     // the mappings' paths point into this
};

/** Returns 0 or a negative errno. Either way @ret needs procfs_maps_deinit(). */
int procfs_maps_read(u32 pid, struct procfs_maps *ret);
void procfs_maps_deinit(struct procfs_maps *maps);

/** Call @take for each executable mapping, which it borrows. Returns 0 or a negative errno. */
int procfs_mappings(u32 pid, void (*take)(void *context, const struct mmap_record *mapping),
		    void *context);

/** Cut off the " (deleted)" that the kernel adds to a path. */
void procfs_trim_deleted(char *path);
