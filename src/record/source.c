#include "src/record/source.h"

#include <sys/resource.h>

#include "base/units.h"
#include "src/unwind/arch.h"

// A thread that starts later than this inherits from one that has its events by then.
#define MAX_ATTACH_ROUNDS 8
#define SPARE_DESCRIPTORS 64 // for the files that the targets map
#define MIN_SEARCH_INTERVAL (50 * MILLISECOND)
#define SEARCH_COST_RATIO 100

typedef TABLE(u32) id_set;

int source_init(struct source *source, const struct plan *plan, struct target *target,
		struct tasks *tasks, const struct notes *notes, struct error *error)
{
	const struct record_options *options = target->options;
	struct sampler_config config = {
		.events = &plan->events,
		.cpus = &options->cpus,
		.cpu_hz = plan->cpu_hz,
		.wants_kernel_chain = plan->walker != WALKER_NONE && plan->has_kernel,
		.wants_user_chain = plan->walker == WALKER_FP,
		.registers = plan->walker != WALKER_NONE ? arch_sampled_registers : 0,
		.stack_size = plan->stack_size,
	};
	struct rlimit descriptors;

	if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
		descriptors.rlim_cur = descriptors.rlim_max;
		setrlimit(RLIMIT_NOFILE, &descriptors);
	}
	*source = (struct source){ options, notes, target, .tasks = tasks };
	return sampler_create(&config, notes, &source->sampler, error);
}

void source_deinit(struct source *source)
{
	sampler_destroy(source->sampler);
}

int source_attach_launched(struct source *source, u32 pid, struct error *error)
{
	vector_push(&source->target->roots, pid);
	if (!source->options->delay)
		tasks_adopt_before_exec(source->tasks, pid);
	return sampler_attach_thread(source->sampler, pid,
				     source->options->delay ? START_WHEN_ENABLED : START_AT_EXEC,
				     error);
}

static int check_descriptors(const struct source *source, size_t threads, struct error *error)
{
	size_t needed =
		threads * sampler_descriptors_per_thread(source->sampler) + SPARE_DESCRIPTORS;
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || needed <= limit.rlim_cur)
		return 0;
	return fail(
		error, -EMFILE,
		"%zu threads take %zu file descriptors, and the hard limit is %zu; raise it with "
		"'ulimit -Hn', or run as root, which needs none for each thread",
		threads, needed, (size_t)limit.rlim_cur);
}

static int attach_process(struct source *source, u32 pid, id_set *attached, struct error *error)
{
	AUTO_VECTOR id_vector threads = { 0 };

	procfs_threads(pid, &threads);

	size_t new_threads = 0;
	vector_each(tid, &threads)
		new_threads += !table_find(&attached->base, tid);

	int err = check_descriptors(source, attached->count + new_threads, error);
	vector_each(tid, &threads) {
		if (err || table_find(&attached->base, tid))
			continue;
		table_intern(&attached->base, tid);
		err = sampler_attach_thread(source->sampler, *tid, START_AT_ONCE, error);
		err = err == -ESRCH ? 0 : err;
	}

	// Of the descendants and of what matches by name, take those that we may.
	if ((err == -EACCES || err == -EPERM) && !id_vector_contains(&source->options->pids, pid)) {
		vector_each(tid, &threads)
			table_intern(&attached->base, tid);
		note(source->notes, "%s", error->text);
		return 0;
	}
	return err;
}

/* Until a listing shows nothing new, since a thread may start before its creator is attached. */
static int attach_threads(struct source *source, id_vector *pids, struct error *error)
{
	AUTO_TABLE id_set attached = { SET_OF(u32) };

	for (u32 round = 0, before = UINT32_MAX;
	     round < MAX_ATTACH_ROUNDS && attached.count != before; round++) {
		before = attached.count;
		target_list_processes(source->target, pids);
		vector_each(pid, pids) {
			bool has_events = tasks_find(source->tasks, *pid, 0);
			int err = has_events ? 0 : attach_process(source, *pid, &attached, error);

			if (err)
				return err;
		}
	}
	return 0;
}

int source_start(struct source *source, struct error *error)
{
	const struct target *target = source->target;
	AUTO_VECTOR id_vector pids = { 0 };
	int err = 0;

	if (target_is_open_ended(target))
		err = sampler_attach_cpus(source->sampler,
					  source->options->cgroup ? target->cgroup.fd : -1,
					  START_AT_ONCE, error);
	else if (source->options->command)
		sampler_enable(source->sampler);
	else
		err = attach_threads(source, &pids, error);
	if (err)
		return err;

	// Only now, so that each mapping is either in /proc or in a record.
	if (!pids.count)
		target_list_processes(target, &pids);
	vector_each(pid, &pids)
		if (!tasks_find(source->tasks, *pid, 0))
			tasks_adopt(source->tasks, *pid);
	return 0;
}

void source_follow_target(struct source *source, u64 now)
{
	struct error error;

	if (!source->options->process_name || now < source->next_search)
		return;

	bool has_new = target_find_matches(source->target, source->notes);
	u64 cost = clock_now(CLOCK_MONOTONIC) - now;

	source->next_search = now + MIN(MAX(cost * SEARCH_COST_RATIO, MIN_SEARCH_INTERVAL), SECOND);
	if (has_new && source_start(source, &error))
		note(source->notes, "%s", error.text);
}

struct live_process *source_process_of(struct source *source, const struct record *record)
{
	u32 pid = record->type == RECORD_FORK ? record->parent.pid : record->pid;
	bool is_child = !target_is_open_ended(source->target) && source->options->no_children &&
			!id_vector_contains(&source->target->roots, pid);
	struct live_process *process = tasks_find(source->tasks, pid, record->time);

	if (is_child) {
		if (process)
			tasks_drop(source->tasks, process);
		return NULL;
	}
	return process ?: tasks_adopt(source->tasks, pid);
}
