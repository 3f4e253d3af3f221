/* The part of runtimes.h that concerns the runtimes whose frames lie on the native stack. */
#include "src/runtime/host.h"

static struct jit_session *begin(struct runtimes *runtimes, struct host *host, u32 id, u64 time)
{
	if (!host || id >= RUNTIME_COUNT || !host->states[id] || !all_runtimes[id]->jit)
		return NULL;
	jit_session_begin(&runtimes->jit, all_runtimes[id], host->states[id], &host->process, time);
	return &runtimes->jit;
}

/* As in BPF, only the first such runtime of a process is walked. */
static struct jit_session *begin_first(struct runtimes *runtimes, struct process_key process,
				       u64 time)
{
	struct host *host = runtimes->has_jits ? host_find(runtimes, process) : NULL;
	struct jit_session *session = NULL;

	for (u32 id = 0; host && id < RUNTIME_COUNT && !session; id++)
		session = begin(runtimes, host, id, time);
	return session;
}

void runtimes_prepare_jit(struct runtimes *runtimes, struct process_key process, u64 time)
{
	struct jit_session *session = begin_first(runtimes, process, time);

	if (session)
		jit_session_prepare(session, false);
}

void runtimes_join_walk(struct runtimes *runtimes, struct process_key process, u64 time,
			struct code_map *map)
{
	struct jit_session *session = begin_first(runtimes, process, time);

	// Any sample of a JVM or of Node may be the first in code that is soon gone.
	runtimes->has_read_target |= session && !session->runtime->interpreter;
	map->jit = session;
	map->step_jit = session && session->runtime->jit->step ? jit_session_step : NULL;
}

bool runtimes_locate(struct runtimes *runtimes, struct process_key process, u64 time, u64 marked_pc,
		     struct raw_frame *ret)
{
	struct jit_session *session = begin_first(runtimes, process, time);

	return session && jit_session_locate(session, marked_pc, ret);
}

const jit_name_vector *runtimes_name_jit_frame(struct runtimes *runtimes,
					       struct process_key process, u64 time,
					       const struct raw_frame *frame, bool *lasts)
{
	static const jit_name_vector none;
	struct jit_session *session =
		begin(runtimes, host_find(runtimes, process), jit_frame_runtime(frame), time);

	runtimes->has_read_target = true;
	*lasts = session && jit_session_name(session, frame);
	return session ? &session->names : &none;
}
