#include "src/resolve/trails.h"

#include "src/bpf/interpreter_shared.h"

// Further CPUs share a trail. This also bounds what a damaged perf.data can ask for.
#define MAX_TRAILS 1024

#define IS_DISPATCH (1ULL << 63)

void trails_forget(struct trails *trails)
{
	vector_each(trail, &trails->of_cpus)
		vector_deinit(&trail->steps);
	vector_deinit(&trails->of_cpus);
}

/* This leaves out the stack addresses that a frame may carry, since they do not change its name. */
static u64 identity_of(const struct trail *trail, const struct raw_frame *frame)
{
	if (raw_frame_is_native(frame))
		return frame->head | (raw_frame_is_dispatch(frame) ? IS_DISPATCH : 0);
	// Forked processes have the same mappings, but each generates code of its own.
	if (raw_frame_kind(frame) == RAW_JIT)
		return key_with(hash_bytes(frame, sizeof(*frame)), trail->process);
	return interpreted_identity(frame);
}

struct trail *trails_follow(struct trails *trails, u32 cpu, const struct live_process *process,
			    const raw_frame_vector *frames)
{
	struct process_key key = live_process_key(process);
	size_t common = 0;

	vector_extend_to(&trails->of_cpus, cpu % MAX_TRAILS + 1);

	struct trail *trail = &trails->of_cpus.items[cpu % MAX_TRAILS];
	size_t most = trail->generation == process->space->generation
			      ? MIN(trail->steps.count, frames->count)
			      : 0;

	trail->generation = process->space->generation;
	trail->process = hash_bytes(&key, sizeof(key));
	while (common < most &&
	       trail->steps.items[common].frame ==
		       identity_of(trail, &frames->items[frames->count - 1 - common]))
		common++;
	trail->steps.count = common;
	return trail;
}

void trail_extend(struct trail *trail, const struct raw_frame *frame, u32 stack)
{
	vector_push(&trail->steps, { identity_of(trail, frame), stack });
}
