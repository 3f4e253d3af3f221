/* The part of bpf_walker.h that reads and writes the maps of a loaded walker. */
#include <bpf/bpf.h>
#include <signal.h>

#include "src/bpf/bpf_walker_state.h"

#define PROGRESS_BATCH 256

void bpf_walker_set_pace(struct bpf_walker *walker, u32 event, const struct pace *pace)
{
	bpf_map_update_elem(map_fd(walker, CORE_PACES), &event, pace, BPF_ANY);
}

int bpf_walker_send_through(struct bpf_walker *walker, u32 cpu, int event_fd, enum output_kind kind)
{
	static const enum core_map maps[OUTPUT_KIND_COUNT] = {
		[OUTPUT_SAMPLES] = CORE_OUTPUTS,
		[OUTPUT_URGENT_SAMPLES] = CORE_URGENT_OUTPUTS,
		[OUTPUT_HITS] = CORE_HIT_OUTPUTS,
	};

	return bpf_map_update_elem(map_fd(walker, maps[kind]), &cpu, &event_fd, BPF_ANY);
}

int bpf_walker_set_site(struct bpf_walker *walker, u32 number, const struct bpf_site *site)
{
	return bpf_map_update_elem(map_fd(walker, CORE_SITES), &number, site, BPF_ANY);
}

int bpf_walker_mark_stepped(struct bpf_walker *walker, u32 key)
{
	return bpf_map_update_elem(map_fd(walker, CORE_STEPPED), &key, &(u8){ 1 }, BPF_ANY);
}

u64 bpf_walker_cost(const struct bpf_walker *walker)
{
	int cpus = libbpf_num_possible_cpus();
	AUTO_FREE struct bpf_cost *costs = allocate(cpus, sizeof(*costs));
	u64 spent = 0;

	bpf_map_lookup_elem(map_fd(walker, CORE_COSTS), &(u32){ 0 }, costs);
	for (int cpu = 0; cpu < cpus; cpu++)
		spent += costs[cpu].spent;
	return spent;
}

struct bpf_progress *bpf_walker_read_progress(const struct bpf_walker *walker, id_vector *keys)
{
	struct bpf_progress *all = NULL;
	size_t room = 0;
	u32 position;
	int err = 0;

	// A batch takes whole buckets of the hash table, and the last one ends with -ENOENT.
	for (keys->count = 0; !err;) {
		u32 count = PROGRESS_BATCH;

		vector_reserve(keys, keys->count + count);
		if (keys->count + count > room)
			all = vector_grow(all, &room, keys->count + count, sizeof(*all));
		err = bpf_map_lookup_batch(
			map_fd(walker, CORE_PROGRESS), keys->count ? &position : NULL, &position,
			keys->items + keys->count, all + keys->count, &count, NULL);
		keys->count += !err || err == -ENOENT ? count : 0;
	}
	return all;
}

void bpf_walker_forget_progress(struct bpf_walker *walker, u32 key)
{
	bpf_map_delete_elem(map_fd(walker, CORE_PROGRESS), &key);
}

int bpf_walker_admit(struct bpf_walker *walker, u32 pid, bool awaits_exec)
{
	int err = bpf_map_update_elem(map_fd(walker, CORE_MEMBERS), &pid,
				      &(struct bpf_member){ .awaits_exec = awaits_exec },
				      BPF_NOEXIST);

	return err == -EEXIST ? 0 : err;
}

bool bpf_walker_has_member(const struct bpf_walker *walker, u32 pid)
{
	struct bpf_member member;

	return bpf_map_lookup_elem(map_fd(walker, CORE_MEMBERS), &pid, &member) == 0;
}

struct arena *bpf_walker_arena(struct bpf_walker *walker)
{
	return &walker->arena;
}

void bpf_walker_publish(struct bpf_walker *walker, u32 pid, struct arena_place snapshot, u64 as_of)
{
	bpf_map_update_elem(map_fd(walker, CORE_PUBLISHED), &pid,
			    &(struct bpf_publication){ as_of, .snapshot = snapshot }, BPF_ANY);
}

static int pass_definition_on(void *context, void *definition, size_t size)
{
	const struct bpf_walker *walker = context;

	walker->take_definition(walker->taker_context, definition, size);
	return 0;
}

void bpf_walker_take_definitions(struct bpf_walker *walker, definition_taker *take, void *context)
{
	if (!walker->definitions)
		walker->definitions = ring_buffer__new(map_fd(walker, CORE_DEFINITIONS),
						       pass_definition_on, walker, NULL);
	walker->take_definition = take;
	walker->taker_context = context;
	if (walker->definitions)
		ring_buffer__consume(walker->definitions);
}

/*
 * Delete the entries of processes that no longer exist. BPF does not do this at the exit
 * tracepoint, because a process still runs, and is sampled, after that.
 */
static void sweep_map(int map)
{
	AUTO_VECTOR id_vector pids = { 0 };
	u32 pid;

	// The kernel starts the listing again if the current key has been deleted, so the loop
	// needs a bound.
	while (pids.count < BPF_MAX_PROCESSES &&
	       bpf_map_get_next_key(map, pids.count ? vector_last(&pids) : NULL, &pid) == 0)
		vector_push(&pids, pid);
	vector_each(gone, &pids)
		if (kill((pid_t)*gone, 0) && errno == ESRCH)
			bpf_map_delete_elem(map, gone);
}

u64 bpf_walker_sweep(struct bpf_walker *walker)
{
	sweep_map(map_fd(walker, CORE_MEMBERS));
	sweep_map(map_fd(walker, CORE_PUBLISHED));
	return arena_load(&walker->arena, ARENA_MEMBERS_REFUSED);
}
