#include "src/resolve/tasks.h"

#include <signal.h>

#include "base/clock.h"
#include "src/resolve/containers.h"
#include "src/resolve/mapper.h"

// An exiting task goes on running for a while after the kernel reports its exit.
#define LINGER_TIME SECOND
#define FULL_CHECK_INTERVAL (2 * SECOND)
#define FIRST_DETAILS_INTERVAL (30 * MILLISECOND)
#define LAST_DETAILS_INTERVAL SECOND

// Once the interval has reached its maximum, a poll also waits for this many samples, or else for
// MAX_DETAILS_DELAY. Reading /proc costs as much as resolving a few dozen samples.
#define SAMPLES_PER_DETAILS 200
#define MAX_DETAILS_DELAY (10 * LAST_DETAILS_INTERVAL)

struct tasks {
	struct mapper mapper;
	const struct notes *notes;
	TABLE(struct live_process) processes;
	TABLE(struct live_thread) threads;
	struct containers containers;
	u32 versions;
	u64 next_full_check;
	bool is_replay, has_noted_hidden_maps;
};

struct tasks *tasks_create(struct files *files, bool is_replay, const struct notes *notes)
{
	struct tasks *tasks = NEW(struct tasks);

	tasks->mapper = (struct mapper){ files, is_replay };
	tasks->is_replay = is_replay;
	tasks->notes = notes;
	tasks->processes.base = MAP_OF(struct live_process, pid);
	tasks->threads.base = MAP_OF(struct live_thread, tid);
	containers_init(&tasks->containers);
	return tasks;
}

static void live_process_deinit(struct live_process *process)
{
	space_release(process->space);
	space_release(process->snapshot.space);
	free(process->executable);
	free(process->snapshot.executable);
	free(process->details.title);
	title_deinit(&process->details.titles);
	free(process->details.cgroup);
}

void tasks_destroy(struct tasks *tasks)
{
	if (!tasks)
		return;
	table_each(process, &tasks->processes)
		live_process_deinit(process);
	table_clear(&tasks->processes.base);
	table_clear(&tasks->threads.base);
	containers_deinit(&tasks->containers);
	free(tasks);
}

static char *copy_if_any(const char *text)
{
	return text ? string_copy(text) : NULL;
}

/* Set the string *@detail of @process to @text, and take ownership of it. NULL changes nothing. */
static void set_string(struct tasks *tasks, struct live_process *process, char **detail, char *text)
{
	if (!text || (*detail && string_equal(*detail, text))) {
		free(text);
		return;
	}
	free(*detail);
	*detail = text;
	process->version = ++tasks->versions;
}

static void take_snapshot(struct tasks *tasks, struct live_process *process)
{
	AUTO_FREE char *executable = procfs_executable(process->pid);
	bool has_execed =
		executable && process->executable && !string_equal(executable, process->executable);

	// Start from the known mappings, so that those which have not changed keep their
	// generations.
	space_release(process->snapshot.space);
	process->snapshot.space = has_execed ? space_create() : space_share(process->space);
	process->snapshot.time = monotonic_now();
	process->snapshot.is_needed = false;
	free(process->snapshot.executable);
	process->snapshot.executable = TAKE(executable);

	u32 tid;
	int err = mapper_read_proc(&tasks->mapper, process, &tid);

	if (err == -EACCES && !tasks->has_noted_hidden_maps) {
		tasks->has_noted_hidden_maps = true;
		note(tasks->notes,
		     "cannot read the mappings of process %u, so its code has no names; "
		     "run as root, or with CAP_SYS_PTRACE",
		     process->pid);
	}
	if (!process->snapshot.space->mappings.count ||
	    process->snapshot.space->generation == process->space->generation)
		space_release(TAKE(process->snapshot.space));
	else if (!process->executable)
		set_string(tasks, process, &process->executable, procfs_executable(tid));
}

/* Add @process, in place of any that has its PID. Takes ownership of its strings and spaces. */
static struct live_process *put_process(struct tasks *tasks, struct live_process process)
{
	struct live_process *row = table_get(&tasks->processes.base, &process.pid);

	live_process_deinit(row);
	*row = process;
	row->version = ++tasks->versions;
	return row;
}

struct live_process *tasks_adopt(struct tasks *tasks, u32 pid)
{
	struct process_status status = { .is_kernel = !pid_is_real(pid) };
	bool is_there = !tasks->is_replay && pid_is_real(pid) && procfs_status(pid, &status);
	struct live_process adopted = {
		.pid = pid,
		.parent = status.parent,
		.start_time = status.start_time,
		.is_kernel = status.is_kernel,
		.space = space_create(),
		.exec.awaits_executable = tasks->is_replay,
		.end.leader_has_exited = !is_there || status.has_ended,
	};
	struct live_process *process = put_process(tasks, adopted);

	if (is_there && !status.is_kernel)
		take_snapshot(tasks, process);
	if (is_there)
		tasks_thread(tasks, process, pid);
	return process;
}

struct live_process *tasks_adopt_before_exec(struct tasks *tasks, u32 pid)
{
	return put_process(tasks, (struct live_process){ .pid = pid,
							 .parent = getpid(),
							 .start_time = monotonic_now(),
							 .space = space_create() });
}

static void drop_process(struct tasks *tasks, struct live_process *process)
{
	live_process_deinit(process);
	table_remove(&tasks->processes.base, process);
}

/* Make the snapshot current. The executable may change too, if the record of an exec was lost. */
static void apply_snapshot(struct tasks *tasks, struct live_process *process)
{
	struct live_thread *leader = table_find(&tasks->threads.base, &process->pid);
	u32 version = process->version;

	space_release(process->space);
	process->space = TAKE(process->snapshot.space);
	set_string(tasks, process, &process->executable, TAKE(process->snapshot.executable));
	if (process->version != version && leader)
		// So that tasks_thread() rereads its name.
		table_remove(&tasks->threads.base, leader);
}

struct live_process *tasks_find(struct tasks *tasks, u32 pid, u64 time)
{
	struct live_process *process = table_find(&tasks->processes.base, &pid);

	if (process && process->snapshot.space && time >= process->snapshot.time)
		apply_snapshot(tasks, process);
	if (process && process->snapshot.is_needed && !process->snapshot.space)
		take_snapshot(tasks, process);
	return process;
}

bool tasks_has(const struct tasks *tasks, u32 pid, u64 start_time, u32 exec_count)
{
	const struct live_process *process = table_find(&tasks->processes.base, &pid);

	return process && process->start_time == start_time && process->exec_count == exec_count;
}

static struct live_thread *put_thread(struct tasks *tasks, u32 pid, u32 tid, const char *comm)
{
	struct live_thread thread = { .tid = tid, .pid = pid };

	memcpy(thread.comm, comm, strnlen(comm, COMM_SIZE - 1));
	return table_row(&tasks->threads.base, table_put(&tasks->threads.base, &thread));
}

struct live_thread *tasks_thread(struct tasks *tasks, const struct live_process *process, u32 tid)
{
	struct live_thread *thread = table_find(&tasks->threads.base, &tid);
	char name[COMM_SIZE];

	if (thread && thread->pid == process->pid)
		return thread;
	if (process->pid == PID_IDLE_OR_FOREIGN)
		return put_thread(tasks, process->pid, tid, "swapper");
	if (process->pid == PID_OUTSIDE)
		return put_thread(tasks, process->pid, tid, OUTSIDE_NAME);
	if (!tasks->is_replay && pid_is_real(tid) && procfs_thread_name(process->pid, tid, name))
		return put_thread(tasks, process->pid, tid, name);

	const struct live_thread *leader = table_find(&tasks->threads.base, &process->pid);
	return put_thread(tasks, process->pid, tid, leader ? leader->comm : "[exited]");
}

static void apply_fork(struct tasks *tasks, struct live_process *parent,
		       const struct record *record)
{
	put_thread(tasks, record->pid, record->tid,
		   tasks_thread(tasks, parent, record->parent.tid)->comm);
	if (record->pid == parent->pid)
		return;

	// perf makes up a fork with no time for each process that already ran. Its mappings follow.
	bool is_made_up = !record->time;
	struct live_process child = {
		.pid = record->pid,
		.parent = parent->pid,
		.start_time = record->time,
		.is_kernel = parent->is_kernel && !is_made_up,
		.executable = copy_if_any(parent->executable),
		.space = is_made_up ? space_create() : space_share(parent->space),
		.exec.awaits_executable = is_made_up,
		.snapshot.is_needed = parent->snapshot.space != NULL,
		.details.titles = title_inherit(&parent->details.titles),
		.details.cgroup = copy_if_any(parent->details.cgroup),
	};

	put_process(tasks, child);
}

static void apply_exec(struct tasks *tasks, struct live_process *process)
{
	space_release(process->space);
	space_release(TAKE(process->snapshot.space));
	process->publication.place = (struct arena_place){ 0 };
	title_deinit(&process->details.titles);
	process->details.titles.is_after_exec = true;
	process->space = space_create();
	process->exec_count++;
	process->exec =
		(struct exec_progress){ .awaits_executable = true, .may_be_unfinished = true };
	process->is_kernel = false;
	process->is_advised = process->has_runtime = false;
	process->end.leader_has_exited = false;
	process->details.next_poll = process->details.poll_interval = 0;
	process->publication.replaces_code_until = process->publication.rests_until = 0;
	process->version = ++tasks->versions;
}

static void apply_mmap(struct tasks *tasks, struct live_process *process,
		       const struct record *record)
{
	mapper_add(&tasks->mapper, process, record);

	const struct mapping *mapping = space_find(process->space, record->mmap.start);
	// An exec maps the vdso last, so any mapping after the vdso shows that the exec is over.
	if (process->exec.has_vdso)
		process->exec.may_be_unfinished = false;
	process->exec.has_vdso |= mapping && mapping->file && mapping->file->kind == IMAGE_VDSO;
	if (process->exec.awaits_executable && mapping && mapping->file) {
		process->exec.awaits_executable = false;
		set_string(tasks, process, &process->executable, string_copy(mapping->file->path));
	}
}

void tasks_apply(struct tasks *tasks, const struct record *record)
{
	u32 pid = record_owner(record);
	// All processes outside our PID namespace are reported as PID 0, so their records cannot be
	// told apart.
	struct live_process *process =
		pid_is_real(pid) || tasks->is_replay ? tasks_find(tasks, pid, record->time) : NULL;

	if (!process) {
		// The child of a process that we do not follow may have reused the PID of a target
		// that has ended.
		process = record->type == RECORD_FORK && record->pid != pid
				  ? table_find(&tasks->processes.base, &record->pid)
				  : NULL;
		if (process && process->end.leader_has_exited)
			drop_process(tasks, process);
	} else if (record->type == RECORD_MMAP) {
		apply_mmap(tasks, process, record);
	} else if (record->type == RECORD_FORK) {
		apply_fork(tasks, process, record);
	} else if (record->type == RECORD_COMM) {
		if (record->comm.is_exec)
			apply_exec(tasks, process);
		put_thread(tasks, pid, record->tid, record->comm.name);
	} else if (record->type == RECORD_EXIT) {
		tasks_thread(tasks, process, record->tid)->exit_time = record->time;
		process->end.leader_has_exited |= record->tid == pid;
	}
}

static bool is_poll_due(const struct process_details *details, u64 time)
{
	if (time < details->next_poll)
		return false;
	return details->poll_interval != LAST_DETAILS_INTERVAL ||
	       details->samples_since_poll >= SAMPLES_PER_DETAILS ||
	       time >= details->next_poll + MAX_DETAILS_DELAY;
}

/* A name may be found only after the first samples. The later ones then need new rows. */
static void refresh_container(struct tasks *tasks, struct live_process *process)
{
	const struct found_names *names =
		containers_find(&tasks->containers, process->details.cgroup);
	u32 count = names ? !!*names->pod + !!*names->container : 0;

	if (count != process->details.container_name_count)
		process->version = ++tasks->versions;
	process->details.container_name_count = count;
}

struct container_names tasks_container_names(struct tasks *tasks,
					     const struct live_process *process,
					     struct profile *profile)
{
	const struct found_names *names =
		containers_find(&tasks->containers, process->details.cgroup);

	if (!names)
		return (struct container_names){ 0 };
	return (struct container_names){ profile_string(profile, names->pod_namespace),
					 profile_string(profile, names->pod),
					 profile_string(profile, names->container) };
}

void tasks_refresh_details(struct tasks *tasks, struct live_process *process, u64 time,
			   bool needs_title_area)
{
	struct process_status status;

	if (process->is_kernel || tasks->is_replay)
		return;
	process->details.samples_since_poll++;
	if (!is_poll_due(&process->details, time))
		return;
	process->details.samples_since_poll = 0;
	// Poll often at first, because a new process is often moved to its cgroup soon after it
	// starts.
	process->details.poll_interval =
		MIN(MAX(2 * process->details.poll_interval, FIRST_DETAILS_INTERVAL),
		    LAST_DETAILS_INTERVAL);
	// Do not poll again for samples that were taken before this poll.
	process->details.next_poll = MAX(time + process->details.poll_interval, monotonic_now());

	AUTO_FREE char *cgroup = procfs_cgroup(process->pid);

	if (!needs_title_area && (!cgroup || string_equal(cgroup, process->details.cgroup ?: "")))
		return refresh_container(tasks, process);
	// If /proc shows another name, the process has execed since this sample, and the details
	// are those of the new program.
	if (!procfs_status(process->pid, &status) ||
	    !string_equal(status.comm, tasks_thread(tasks, process, process->pid)->comm))
		return;
	if (memcmp(&process->details.titles.area, &status.arguments, sizeof(status.arguments)) !=
	    0) {
		process->details.titles.area = status.arguments;
		process->details.titles.area_read_at = monotonic_now();
	}
	set_string(tasks, process, &process->details.cgroup, TAKE(cgroup));
	refresh_container(tasks, process);
}

void tasks_choose_title(struct tasks *tasks, struct live_process *process, struct cursor bytes,
			u64 time)
{
	if (process->is_kernel || tasks->is_replay)
		return;

	const char *title =
		cursor_left(&bytes)
			? title_from_sample(&process->details.titles, bytes, time)
			: title_from_proc(&process->details.titles, process->pid,
					  tasks_thread(tasks, process, process->pid)->comm, time);

	if (string_equal(title ?: "", process->details.title ?: ""))
		return;
	free(process->details.title);
	process->details.title = copy_if_any(title);
	process->version = ++tasks->versions;
}

void tasks_doubt_all(struct tasks *tasks)
{
	table_each(process, &tasks->processes)
		process->snapshot.is_needed = !process->is_kernel;
}

void tasks_list(const struct tasks *tasks, id_vector *ret)
{
	table_each(process, &tasks->processes)
		if (pid_is_real(process->pid) && !process->end.noticed_at)
			vector_push(ret, process->pid);
}

void tasks_forget_rows(struct tasks *tasks)
{
	table_each(thread, &tasks->threads)
		thread->row = ID_NONE;
}

static void sweep_threads(struct tasks *tasks, u64 record_time)
{
	for (u32 i = tasks->threads.count; i--;) {
		struct live_thread *thread = &tasks->threads.rows[i];
		bool is_long_gone =
			thread->exit_time && thread->exit_time + LINGER_TIME < record_time;

		if (is_long_gone || !table_find(&tasks->processes.base, &thread->pid))
			table_remove(&tasks->threads.base, thread);
	}
}

static bool is_gone(const struct live_process *process, bool checks_all)
{
	if (process->end.leader_has_exited)
		return !procfs_is_running(process->pid);
	return checks_all && kill((pid_t)process->pid, 0) && errno == ESRCH;
}

size_t tasks_sweep(struct tasks *tasks, u64 now, u64 record_time)
{
	// The record of an exit can be lost, so now and then check every process.
	bool checks_all = now >= tasks->next_full_check;
	size_t running = 0;

	for (u32 i = tasks->processes.count; i--;) {
		struct live_process *process = &tasks->processes.rows[i];

		if (!pid_is_real(process->pid))
			continue;
		if (!process->end.noticed_at && is_gone(process, checks_all))
			process->end.noticed_at = now;
		// A process counts until the records have caught up with its end, because one of
		// them may be a fork whose child must be followed.
		if (!process->end.noticed_at || process->end.noticed_at >= record_time)
			running++;
		if (process->end.noticed_at && process->end.noticed_at + LINGER_TIME < record_time)
			drop_process(tasks, process);
	}
	if (checks_all) {
		sweep_threads(tasks, record_time);
		tasks->next_full_check = now + FULL_CHECK_INTERVAL;
	}
	return running;
}
