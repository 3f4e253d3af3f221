#include "src/resolve/resolver.h"

#include "base/clock.h"
#include "src/resolve/namer.h"
#include "src/resolve/publisher.h"
#include "src/resolve/runtime_finder.h"
#include "src/resolve/stacks.h"
#include "src/runtime/runtime_advice.h"
#include "src/runtime/runtime_list.h"

// One process can use half of this, which is as much as a reader's backlog.
#define PARKING_BUDGET (256 * MIB)

struct modules_load {
	struct load load;
	struct kernel *kernel;
	struct kernel *fresh;
	bool is_running;
};

struct resolver {
	struct resolver_config config;
	struct profile *profile;
	struct kernel *kernel;
	struct loader loader;
	struct modules_load modules_load;
	struct parking parking;
	struct files *files;
	struct tasks *tasks;
	struct runtimes *runtimes;
	struct namer *namer;
	struct stacks *stacks;
	struct publisher publisher;
	const struct notes *notes;
	found_runtime_vector found_runtimes;
	u32 runtimes_told;
	u64 record_time; // of the latest record

	// The state for the sample that is being resolved.
	const struct space *space;
	bool wants_all_tables; // the walk met a large file; see load_for_walk()
	bool awaits_table;
};

struct resolver *resolver_create(const struct resolver_config *config, struct profile *profile,
				 struct kernel *kernel, const struct notes *notes)
{
	struct resolver *resolver = NEW(struct resolver);
	u32 ignored = config->is_replay ? ~0U : config->ignored_runtimes;

	resolver->config = *config;
	resolver->profile = profile;
	resolver->kernel = kernel;
	loader_init(&resolver->loader, !config->is_replay);
	parking_init(&resolver->parking, PARKING_BUDGET);
	resolver->files = files_create(config->walker != WALKER_NONE, config->budget,
				       &resolver->loader, notes);
	resolver->tasks = tasks_create(resolver->files, config->is_replay, notes);
	resolver->runtimes = runtimes_create(
		(struct runtime_config){ ignored, config->is_replay, config->budget.memory / 2 },
		notes);
	resolver->namer = namer_create(profile, resolver->files, kernel, resolver->runtimes);
	resolver->stacks =
		stacks_create(config, profile, kernel, resolver->namer, resolver->runtimes);
	resolver->publisher.runtimes = resolver->runtimes;
	resolver->notes = resolver->publisher.notes = notes;
	return resolver;
}

void resolver_destroy(struct resolver *resolver)
{
	if (!resolver)
		return;
	loader_deinit(&resolver->loader);
	parking_deinit(&resolver->parking);
	publisher_deinit(&resolver->publisher);
	stacks_destroy(resolver->stacks);
	namer_destroy(resolver->namer);
	runtimes_destroy(resolver->runtimes);
	vector_deinit(&resolver->found_runtimes);
	tasks_destroy(resolver->tasks);
	files_destroy(resolver->files);
	kernel_destroy(resolver->kernel);
	free(resolver);
}

static void list_runtimes_of(struct resolver *resolver, const struct live_process *process)
{
	for (u32 id = 0; id < RUNTIME_COUNT; id++) {
		const struct runtime *runtime = all_runtimes[id];
		const struct runtime_instance *instance =
			runtimes_instance(resolver->runtimes, live_process_key(process), id);

		if (!instance || instance->needs_check)
			continue;
		// With stacks turned off, it is no news that an interpreter's frames are missing.
		if (runtime->interpreter && resolver->config.walker == WALKER_NONE)
			continue;

		AUTO_FREE char *name = string_format("%s %s", runtime->title, instance->version);

		found_runtimes_add(&resolver->found_runtimes, name,
				   !runtime->interpreter || resolver->publisher.walker);
	}
}

/* BPF walks a runtime's frames only once it has been told of it, so that must not wait. */
static void find_runtimes(struct resolver *resolver, struct live_process *process, u64 time)
{
	bool has_news = runtime_finder_search(resolver->runtimes, resolver->files, process);

	has_news |= runtimes_check(resolver->runtimes, live_process_key(process));
	if (!has_news)
		return;
	process->has_runtime = true;
	list_runtimes_of(resolver, process);
	// publisher_update() does nothing during an exec. This makes the next mapping try again.
	process->publication.is_stale = true;
	if (resolver->publisher.walker)
		publisher_update(&resolver->publisher, process, time);
}

void resolver_serve(struct resolver *resolver, struct bpf_walker *walker)
{
	resolver->publisher.walker = walker;
	runtimes_serve(resolver->runtimes, walker);
}

void resolver_find_runtimes(struct resolver *resolver, bool primes)
{
	AUTO_VECTOR id_vector pids = { 0 };
	u64 now = monotonic_now();

	tasks_list(resolver->tasks, &pids);
	vector_each(pid, &pids) {
		struct live_process *process = tasks_find(resolver->tasks, *pid, now);

		if (process)
			find_runtimes(resolver, process, now);
		if (!process || !process->has_runtime)
			continue;
		// A JVM counts as found only once its tables have been read, in a round of their
		// own.
		runtimes_prepare_jit(resolver->runtimes, live_process_key(process), now);
		runtimes_begin_batch(resolver->runtimes);
		find_runtimes(resolver, process, now);
		if (primes)
			resolver_prime(resolver, process, now);
	}
}

void resolver_walk_stopped(struct resolver *resolver, struct live_process *process,
			   const struct stopped_thread *thread, byte_buffer *ret)
{
	find_runtimes(resolver, process, monotonic_now());
	runtimes_walk_stopped(resolver->runtimes, live_process_key(process), thread, ret);
}

struct tasks *resolver_tasks(struct resolver *resolver)
{
	return resolver->tasks;
}

struct files *resolver_files(struct resolver *resolver)
{
	return resolver->files;
}

struct kernel *resolver_kernel(struct resolver *resolver)
{
	return resolver->kernel;
}

const found_runtime_vector *resolver_found_runtimes(const struct resolver *resolver)
{
	return &resolver->found_runtimes;
}

struct parking *resolver_parking(struct resolver *resolver)
{
	return &resolver->parking;
}

static void read_modules(struct load *load)
{
	((struct modules_load *)load)->fresh = kernel_read_modules();
}

static void finish_modules(struct load *finished)
{
	struct modules_load *load = (struct modules_load *)finished;

	kernel_take_modules(load->kernel, load->fresh);
	load->is_running = false;
}

static void load_modules_if_awaited(struct resolver *resolver)
{
	struct modules_load *load = &resolver->modules_load;

	if (!kernel_awaits_modules(resolver->kernel) || load->is_running)
		return;
	*load = (struct modules_load){ .load = { .read = read_modules, .finish = finish_modules },
				       .kernel = resolver->kernel,
				       .is_running = true };
	loader_start(&resolver->loader, &load->load);
}

int resolver_fd(const struct resolver *resolver)
{
	return loader_fd(&resolver->loader);
}

void resolver_collect_loads(struct resolver *resolver, int milliseconds)
{
	load_modules_if_awaited(resolver);
	if (milliseconds)
		loader_wait(&resolver->loader, milliseconds);
	if (!loader_collect(&resolver->loader) && loader_is_busy(&resolver->loader))
		return;
	files_start_loads(resolver->files);
	parking_unblock(&resolver->parking);
}

/* For the few callers that cannot be parked. Returns whether the namer must be asked again. */
static bool wait_for_names(struct resolver *resolver)
{
	if (!namer_is_waiting(resolver->namer))
		return false;
	resolver_collect_loads(resolver, -1);
	return true;
}

u32 resolver_kernel_stack(struct resolver *resolver, struct addresses chain)
{
	u32 stack;

	do {
		namer_enter(resolver->namer, NULL, 0, NULL);
		stack = namer_push_kernel(resolver->namer, ID_NONE, chain);
	} while (wait_for_names(resolver));
	return stack;
}

static u32 user_frame(struct resolver *resolver, const struct live_process *process, u64 address)
{
	u32 stack;

	do {
		namer_enter(resolver->namer, process, monotonic_now(), NULL);
		stack = namer_push_user(resolver->namer, ID_NONE, address | PC_EXACT);
	} while (wait_for_names(resolver));
	return stack;
}

u32 resolver_locate(struct resolver *resolver, const struct live_process *process, u64 address)
{
	u32 stack = process ? user_frame(resolver, process, address)
			    : resolver_kernel_stack(resolver, (struct addresses){ &address, 1 });

	return resolver->profile->stacks.rows[stack].location;
}

void resolver_begin_batch(struct resolver *resolver)
{
	kernel_expire_modules(resolver->kernel);
	runtimes_begin_batch(resolver->runtimes);
}

bool resolver_has_read_target(const struct resolver *resolver)
{
	return runtimes_have_read_target(resolver->runtimes);
}

/*
 * Report a runtime or its generated code at once, while the process is still in /proc. If the
 * process @was_searched for runtimes, and this mapping cannot hold one, it stays searched.
 */
static void notice_runtime(struct resolver *resolver, const struct record *record,
			   bool was_searched)
{
	struct live_process *process = tasks_find(resolver->tasks, record->pid, record->time);
	const struct mapping *mapping =
		process ? space_find(process->space, record->mmap.start) : NULL;

	// A runtime announces its jitdump by mapping that file, which is not ELF.
	if (mapping && (!mapping->file || mapping->file->is_not_elf) && !resolver->config.is_replay)
		runtimes_notice(resolver->runtimes, live_process_key(process), &record->mmap);
	if (mapping && runtime_finder_markers(resolver->runtimes, resolver->files, mapping->file))
		find_runtimes(resolver, process, record->time);
	else if (mapping && was_searched && !mapping->is_shared &&
		 mapping->end == record->mmap.start + record->mmap.size)
		process->searched_generation = process->space->generation;
}

static bool is_searched(struct resolver *resolver, const struct record *record)
{
	const struct live_process *process = tasks_find(resolver->tasks, record->pid, record->time);

	return process && process->searched_generation == process->space->generation;
}

/* Stacks that BPF walks with a replaced library or without a runtime are spoilt, so do not wait. */
static void update_if_stale(struct resolver *resolver, const struct record *record)
{
	struct live_process *process = tasks_find(resolver->tasks, record->pid, record->time);

	if (!resolver->publisher.walker || !process || !process->publication.is_stale)
		return;
	find_runtimes(resolver, process, record->time);
	publisher_update(&resolver->publisher, process, record->time);
}

void resolver_apply(struct resolver *resolver, const struct record *record)
{
	bool was_searched = record->type == RECORD_MMAP && is_searched(resolver, record);

	resolver->record_time = record->time;
	if (record->type == RECORD_KSYMBOL)
		kernel_set_generated(resolver->kernel, record->ksymbol.start, record->ksymbol.size,
				     record->ksymbol.name);
	else if (record->type == RECORD_LOST)
		tasks_doubt_all(resolver->tasks);
	else if (record->type != RECORD_THROTTLE && record->type != RECORD_OTHER)
		tasks_apply(resolver->tasks, record);
	if (record->type == RECORD_MMAP) {
		notice_runtime(resolver, record, was_searched);
		update_if_stale(resolver, record);
	}
}

void resolver_carry_over(struct resolver *resolver, struct copier *copier)
{
	parking_carry_over(&resolver->parking, copier);
	namer_forget(resolver->namer);
	runtimes_cancel_tickets(resolver->runtimes);
	tasks_forget_rows(resolver->tasks);
}

static bool is_followed(void *context, struct process_key process)
{
	const struct resolver *resolver = context;

	return tasks_has(resolver->tasks, process.pid, process.start_time, process.exec_count) ||
	       parking_has_process(&resolver->parking, process);
}

static void take_late_name(void *context, u32 ticket, const struct code_name *name, u64 offset)
{
	const struct resolver *resolver = context;

	namer_name_late(resolver->namer, ticket, name, offset);
}

/* While a sample waits for one file, the others that it needs must not be unloaded. */
static void keep_files_of_parked(struct resolver *resolver)
{
	table_each(queue, &resolver->parking.queues) {
		if (!queue->first->is_unresolved)
			continue;
		vector_each(mapping, &queue->first->process.space->mappings)
			if (mapping->file)
				files_touch(resolver->files, mapping->file);
	}
}

size_t resolver_sweep(struct resolver *resolver, u64 now, u64 record_time)
{
	size_t running = tasks_sweep(resolver->tasks, now, record_time);

	runtimes_sweep(resolver->runtimes,
		       &(struct runtimes_client){ resolver, is_followed, take_late_name });
	keep_files_of_parked(resolver);
	files_sweep(resolver->files, now);
	return running;
}

void resolver_finish(struct resolver *resolver)
{
	runtimes_finish(resolver->runtimes,
			&(struct runtimes_client){ resolver, is_followed, take_late_name });
}

static u32 thread_row(struct resolver *resolver, struct live_process *process,
		      const struct record *record)
{
	struct profile *profile = resolver->profile;

	tasks_refresh_details(resolver->tasks, process, record->time,
			      !cursor_left(&record->sample.raw));
	tasks_choose_title(resolver->tasks, process, stacks_title(process, record), record->time);

	struct live_thread *thread = tasks_thread(resolver->tasks, process, record->tid);
	if (thread->row && thread->row_version == process->version)
		return thread->row;

	if (!resolver->config.is_replay && !process->is_advised &&
	    !process->exec.awaits_executable) {
		process->is_advised = true;
		runtime_advice_give(process->pid, process->executable,
				    resolver->config.has_allocations, &resolver->runtimes_told,
				    resolver->notes);
	}

	// The tasks outside our PID namespace have no number, and are not all the kernel's.
	u32 process_row = process->pid == PID_OUTSIDE
				  ? profile_add(profile, processes, .pid = 0)
				  : profile_add(profile, processes, process->pid,
						process->exec_count, process->start_time,
						profile_string(profile, process->executable),
						process->is_kernel);
	thread->row_version = process->version;
	thread->row = profile_add(profile, threads, process_row, thread->tid,
				  profile_string(profile, thread->comm),
				  profile_string(profile, process->details.title),
				  profile_string(profile, process->details.cgroup),
				  tasks_container_names(resolver->tasks, process, profile));
	return thread->row;
}

/*
 * A file's symbols and unwind table are quickest to read together. But every stack is copied until
 * BPF has the tables, so for a large file, put off the symbols and have supply_bpf() load all of
 * the process's tables first.
 */
static void load_for_walk(struct resolver *resolver, struct mapped_file *file)
{
	if (resolver->publisher.walker && mapped_file_is_large(file))
		resolver->wants_all_tables = true;
	else
		files_load(resolver->files, file);
}

static bool find_code(void *context, u64 address, struct code *ret)
{
	struct resolver *resolver = context;
	const struct mapping *mapping = space_find(resolver->space, address);

	if (!mapping)
		return false;
	*ret = (struct code){ mapping->start, mapping->end, .bias = mapping->bias };
	if (mapping->file) {
		if (!mapping->file->is_table_read)
			load_for_walk(resolver, mapping->file);
		if (!files_load_table(resolver->files, mapping->file)) {
			resolver->awaits_table = true;
			return false;
		}
		files_open(resolver->files, mapping->file);
		ret->binary = mapping->file->binary;
		ret->table = mapping->file->table;
	}
	return true;
}

static void load_all_tables(struct resolver *resolver, const struct live_process *process)
{
	struct arena *arena = bpf_walker_arena(resolver->publisher.walker);

	vector_each(mapping, &process->space->mappings)
		if (mapping->file && !arena_holds(arena, mapping->file->in_arena))
			files_load_table(resolver->files, mapping->file);
}

void resolver_prime(struct resolver *resolver, struct live_process *process, u64 time)
{
	if (!resolver->publisher.walker)
		return;
	find_runtimes(resolver, process, time);
	load_all_tables(resolver, process);
	while (loader_is_busy(&resolver->loader))
		resolver_collect_loads(resolver, -1);
	publisher_update(&resolver->publisher, process, time);
}

/*
 * A stack is copied when the BPF walker lacks a mapping or an unwind table. Walking the copy has
 * asked for the tables of its frames, so publish those that are there by now.
 */
static void supply_bpf(struct resolver *resolver, struct live_process *process, enum bpf_lack lack)
{
	if (!lack || !process || !resolver->publisher.walker ||
	    publisher_is_resting(process, resolver->record_time))
		return;
	if (lack == BPF_LACKS_ANY_TABLE || resolver->wants_all_tables)
		load_all_tables(resolver, process);
	find_runtimes(resolver, process, resolver->record_time);
	publisher_update(&resolver->publisher, process, resolver->record_time);
}

static enum bpf_lack walk(struct resolver *resolver, struct live_process *process,
			  const struct record *record, struct sample *ret)
{
	struct code_map map = { process->space->generation, resolver, find_code };

	ret->is_guessed = false;
	resolver->space = process->space;
	resolver->wants_all_tables = resolver->awaits_table = false;
	return stacks_walk(resolver->stacks, process, record, &map, ret);
}

/* Name the frames of the latest walk. Returns false if the walk or a name awaits a loader. */
static bool name(struct resolver *resolver, const struct live_process *process,
		 const struct record *record, early_name_table *early_names, struct sample *ret)
{
	namer_enter(resolver->namer, process, record->time, early_names);
	if (resolver->awaits_table)
		namer_wait(resolver->namer);
	stacks_name(resolver->stacks, record, ret);
	if (!namer_is_waiting(resolver->namer))
		return true;
	ret->stack = ID_NONE;
	return false;
}

static bool try_first(struct resolver *resolver, struct live_process *process,
		      const struct record *record, struct sample *ret)
{
	resolver->record_time = record->time;
	*ret = (struct sample){ .thread = thread_row(resolver, process, record),
				.cpu = record->cpu,
				.is_outside = process->pid == PID_OUTSIDE };
	find_runtimes(resolver, process, record->time);
	supply_bpf(resolver, process, walk(resolver, process, record, ret));
	return name(resolver, process, record, NULL, ret);
}

/* The process of @parked as it is now, or NULL if it has ended or execed. */
static struct live_process *present_process(struct resolver *resolver, const struct parked *parked)
{
	const struct live_process *then = &parked->process;

	if (!tasks_has(resolver->tasks, then->pid, then->start_time, then->exec_count))
		return NULL;
	return tasks_find(resolver->tasks, then->pid, resolver->record_time);
}

static bool try_again(struct resolver *resolver, struct parked *parked)
{
	enum bpf_lack lack = walk(resolver, &parked->process, &parked->record, &parked->sample);

	if (lack)
		supply_bpf(resolver, present_process(resolver, parked), lack);
	parked->is_unresolved = !name(resolver, &parked->process, &parked->record,
				      &parked->early_names, &parked->sample);
	return !parked->is_unresolved;
}

struct parked *resolver_submit(struct resolver *resolver, struct live_process *process,
			       const struct record *record, u64 queue, struct sample *ret)
{
	bool is_resolved = try_first(resolver, process, record, ret);

	if (is_resolved && !parking_find(&resolver->parking, queue))
		return NULL;

	struct parked *parked = parked_create(process, record, ret, !is_resolved);

	// Name at once the frames whose code a runtime may soon free or replace, and keep those
	// names with the sample.
	if (!is_resolved) {
		runtimes_prepare_jit(resolver->runtimes, live_process_key(process), record->time);
		name(resolver, process, record, &parked->early_names, ret);
	}
	return parked;
}

struct parked *resolver_release(struct resolver *resolver)
{
	for (struct parking_queue *queue; (queue = parking_next(&resolver->parking));) {
		if (!queue->first->is_unresolved || try_again(resolver, queue->first))
			return parking_take(&resolver->parking, queue);
		queue->is_blocked = true;
	}
	return NULL;
}

void resolver_resolve(struct resolver *resolver, struct live_process *process,
		      const struct record *record, struct sample *ret)
{
	for (bool is_resolved = try_first(resolver, process, record, ret); !is_resolved;) {
		resolver_collect_loads(resolver, -1);
		supply_bpf(resolver, process, walk(resolver, process, record, ret));
		is_resolved = name(resolver, process, record, NULL, ret);
	}
}
