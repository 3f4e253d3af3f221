/* The part of runtimes.h that finds the runtimes with frames to walk, and names those frames. */
#include "src/runtime/host.h"

#define BYTES_PER_FUNCTION (64 * KIB) // the most that naming one function may read
#define BYTES_PER_STACK (32 * MIB)

static bool has_marker(const struct exports *exports, const struct runtime *runtime)
{
	struct section section;
	Elf64_Sym symbol;

	return (runtime->marker && exports_find(exports, runtime->marker, &symbol)) ||
	       (runtime->marker_section &&
		binary_find_section(exports->binary, runtime->marker_section, &section));
}

u32 runtime_markers_of(const struct binary *binary)
{
	struct exports exports = exports_of(binary);
	u32 markers = 0;

	for (u32 id = 0; id < RUNTIME_COUNT; id++)
		if (has_marker(&exports, all_runtimes[id]))
			markers |= 1U << id;
	return markers;
}

u32 runtimes_markers_in(const struct runtimes *runtimes, const struct binary *binary)
{
	return runtime_markers_of(binary) & ~runtimes->config.ignored;
}

static bool is_offered(const struct offer *latest, const struct runtime_mapping *mapping)
{
	return latest->was_made && latest->bias == mapping->bias &&
	       latest->shared_code.start == mapping->shared_code.start &&
	       latest->shared_code.size == mapping->shared_code.size;
}

bool runtimes_offer(struct runtimes *runtimes, struct process_key process, u32 id,
		    const struct runtime_mapping *mapping)
{
	const struct runtime *runtime = all_runtimes[id];
	struct host *host = host_of(runtimes, process);
	bool had_state = host->states[id];

	if (is_offered(&host->offers[id], mapping))
		return false;
	host->offers[id] = (struct offer){ true, mapping->bias, mapping->shared_code };
	if (had_state)
		runtime->destroy(host->states[id]);
	host->states[id] = runtime->recognise(&host->process, mapping);
	if (!host->states[id])
		return had_state;
	runtime->instance(host->states[id])->description.id = id;
	runtimes->has_interpreters |= runtime->interpreter != NULL;
	runtimes->has_jits |= runtime->jit != NULL;
	runtimes->has_checks |= runtime->check != NULL;
	return true;
}

static const struct runtime_instance *instance_in(const struct host *host, u32 id)
{
	if (!host || id >= RUNTIME_COUNT || !host->states[id] || !all_runtimes[id]->instance)
		return NULL;
	return all_runtimes[id]->instance(host->states[id]);
}

const struct runtime_instance *runtimes_instance(struct runtimes *runtimes,
						 struct process_key process, u32 id)
{
	const struct runtime_instance *instance = instance_in(host_find(runtimes, process), id);

	return instance && !instance->is_doubted ? instance : NULL;
}

bool runtimes_check(struct runtimes *runtimes, struct process_key process)
{
	struct host *host = runtimes->has_checks ? host_find(runtimes, process) : NULL;
	bool has_ended = false;

	if (!host || host->checked_round == runtimes->round)
		return false;
	host->checked_round = runtimes->round;
	for (u32 id = 0; id < RUNTIME_COUNT; id++) {
		const struct runtime_instance *instance = instance_in(host, id);

		if (!instance || !instance->needs_check)
			continue;
		all_runtimes[id]->check(host->states[id]);
		has_ended |= !instance->needs_check;
	}
	return has_ended;
}

void runtimes_describe(struct runtimes *runtimes, struct process_key process,
		       description_vector *ret)
{
	const struct host *host = host_find(runtimes, process);

	for (u32 id = 0; id < RUNTIME_COUNT; id++) {
		const struct runtime_instance *instance = instance_in(host, id);

		if (instance && !instance->is_doubted)
			vector_push(ret, instance->description);
	}
}

static struct interpreter_walk *working_memory(struct runtimes *runtimes)
{
	if (!runtimes->walk)
		runtimes->walk = NEW(struct interpreter_walk);
	return runtimes->walk;
}

void runtimes_walk_stopped(struct runtimes *runtimes, struct process_key process,
			   const struct stopped_thread *thread, byte_buffer *ret)
{
	struct host *host = host_find(runtimes, process);

	for (u32 id = 0; id < RUNTIME_COUNT; id++) {
		const struct runtime_instance *instance = instance_in(host, id);

		if (instance && all_runtimes[id]->interpreter)
			interpreter_walk_stopped(
				all_runtimes[id]->interpreter, &instance->description,
				runtime_process_memory(&host->process, BYTES_PER_STACK), thread,
				working_memory(runtimes), ret);
	}
}

static const struct definition *function_of(struct runtimes *runtimes, struct host *host,
					    const struct raw_frame *frame)
{
	u32 id = interpreted_runtime(frame);

	if (raw_frame_kind(frame) == RAW_INTERPRETED)
		return definitions_find(&runtimes->definitions, frame->words[0]);
	runtimes->has_read_target = true;
	if (!interpreter_define(all_runtimes[id]->interpreter, &instance_in(host, id)->description,
				runtime_process_memory(&host->process, BYTES_PER_FUNCTION), frame,
				working_memory(runtimes)))
		return NULL;
	return &runtimes->walk->definition;
}

const managed_frame_vector *runtimes_name_frame(struct runtimes *runtimes,
						struct process_key process,
						const struct raw_frame *frame)
{
	struct host *host = host_find(runtimes, process);
	u32 id = interpreted_runtime(frame);
	const struct runtime_instance *instance = instance_in(host, id);
	struct interpreted_name *name = &runtimes->name;

	runtimes->frames.count = name->function.count = name->file.count = name->line = 0;
	if (!instance)
		return &runtimes->frames;

	struct managed_frame named = { all_runtimes[id]->image, .kind = FRAME_INTERPRETED };
	const struct definition *function;

	if (raw_frame_kind(frame) == RAW_MANAGED_GAP) {
		named.name = GAP_NAME;
	} else if (raw_frame_value(frame) & INTERPRETED_IS_COLLECTOR) {
		named.name = COLLECTOR_NAME;
	} else if ((function = function_of(runtimes, host, frame))) {
		if (!all_runtimes[id]->interpreter->name(&instance->description, function,
							 interpreted_position(frame), name))
			return &runtimes->frames;
		named.name = buffer_text(&name->function);
		named.file = buffer_text(&name->file);
		named.first_line = function->first_line;
		named.line = name->line;
	}
	vector_push(&runtimes->frames, named);
	return &runtimes->frames;
}
