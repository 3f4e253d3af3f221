#include "src/runtime/jit_session.h"

#include "base/clock.h"
#include "base/text.h"
#include "src/bpf/interpreter_shared.h"
#include "src/bpf/runtime_id.h"

// The most that one call of a runtime may read.
#define BYTES_PER_STEP (256 * KIB)
#define BYTES_PER_NAME (16 * MIB)

_Static_assert(RUNTIME_COUNT <= JIT_MAX_RUNTIMES, "a raw frame has room for every runtime's ID");

static struct jit_session *session_of(const struct jit_walk *walk)
{
	return (struct jit_session *)walk->environment;
}

struct frame *jit_registers(struct jit_walk *walk)
{
	return session_of(walk)->offer->frame;
}

__u64 jit_stack_word(struct jit_walk *walk, __u64 address)
{
	return stack_memory_word(session_of(walk)->offer->stack, address);
}

int jit_read(struct jit_walk *walk, void *bytes, __u32 size, __u64 address)
{
	return jit_memory_read(&session_of(walk)->reader, bytes, size, address);
}

__u64 jit_word(struct jit_walk *walk, __u64 address)
{
	u64 word;

	return jit_read(walk, &word, sizeof(word), address) ? word : 0;
}

void jit_read_afresh(struct jit_walk *walk)
{
	session_of(walk)->reader.earliest = monotonic_now();
}

void jit_read_since(struct jit_walk *walk, u64 time)
{
	session_of(walk)->reader.earliest = time;
}

bool jit_has_read_old(const struct jit_walk *walk)
{
	return session_of(walk)->reader.has_read_old;
}

bool jit_is_forbidden(const struct jit_walk *walk)
{
	return session_of(walk)->process->memory.is_forbidden;
}

u64 jit_sample_time(const struct jit_walk *walk)
{
	return session_of(walk)->reader.sample_time;
}

static const char *keep_text(struct jit_session *session, const char *text)
{
	if (!text)
		return NULL;
	vector_push(&session->texts, string_copy(text));
	return *vector_last(&session->texts);
}

void jit_add_name(struct jit_walk *walk, struct managed_frame frame)
{
	struct jit_session *session = session_of(walk);

	frame.runtime = session->runtime->image;
	frame.name = keep_text(session, frame.name);
	frame.file = keep_text(session, frame.file);
	vector_push(&session->names, { frame });
}

void jit_add_native(struct jit_walk *walk, u64 marked_pc)
{
	vector_push(&session_of(walk)->names, { .native_pc = marked_pc });
}

static void clear_names(struct jit_session *session)
{
	vector_each(text, &session->texts)
		free(*text);
	session->texts.count = session->names.count = 0;
}

void jit_session_deinit(struct jit_session *session)
{
	clear_names(session);
	vector_deinit(&session->names);
	vector_deinit(&session->texts);
	jit_memory_deinit(&session->cache);
}

void jit_session_begin(struct jit_session *session, const struct runtime *runtime, void *state,
		       struct runtime_process *process, u64 time)
{
	session->runtime = runtime;
	session->state = state;
	session->process = process;
	session->reader =
		(struct jit_reader){ &session->cache, .sample_time = time,
				     .process = hash_bytes(&process->key, sizeof(process->key)) };
	session->walk.environment = (uintptr_t)session;
	session->walk.runtime = runtime->instance(state)->description;
}

static void begin_call(struct jit_session *session, size_t budget)
{
	session->reader.memory = runtime_process_memory(session->process, budget);
	session->reader.earliest = session->reader.sample_time;
	session->walk.found = (struct raw_frame){ 0 };
	session->walk.end = session->walk.owns_caller = 0;
}

void jit_session_prepare(struct jit_session *session, bool has_generated_code)
{
	if (!session->runtime->jit->prepare)
		return;
	begin_call(session, BYTES_PER_NAME);
	session->runtime->jit->prepare(session->state, &session->walk, has_generated_code);
	session->walk.runtime = session->runtime->instance(session->state)->description;
}

static enum jit_step take_step(struct jit_session *session)
{
	begin_call(session, BYTES_PER_STEP);
	return session->runtime->jit->step(&session->walk);
}

static bool confirm_found(struct jit_session *session)
{
	const struct jit_runtime *jit = session->runtime->jit;

	return !jit->confirm || jit->confirm(session->state, &session->walk);
}

bool jit_session_step(void *context, struct jit_offer *offer)
{
	struct jit_session *session = context;
	struct jit_walk *walk = &session->walk;

	session->offer = offer;
	walk->is_first = offer->is_first;
	walk->is_in_file = offer->is_in_file;
	walk->is_in_builtin = offer->is_in_builtin;

	enum jit_step step = take_step(session);

	if (step == JIT_NEEDS_USER_SPACE) {
		jit_session_prepare(session, !offer->is_in_file);
		step = take_step(session);
	}
	// The step has gone by the code that is there now, so the caller is in doubt too.
	if (step == JIT_STEPPED && !confirm_found(session))
		offer->frame->is_guessed = true;
	offer->found = walk->found;
	offer->end = walk->end;
	return step == JIT_STEPPED;
}

bool jit_session_locate(struct jit_session *session, u64 marked_pc, struct raw_frame *ret)
{
	if (!session->runtime->jit->locate)
		return false;
	jit_session_prepare(session, true);
	begin_call(session, BYTES_PER_STEP);
	if (!session->runtime->jit->locate(&session->walk, marked_pc))
		return false;
	confirm_found(session);
	*ret = session->walk.found;
	return true;
}

bool jit_session_name(struct jit_session *session, const struct raw_frame *frame)
{
	jit_name_vector *names = &session->names;

	clear_names(session);
	begin_call(session, BYTES_PER_NAME);

	enum jit_naming naming = session->runtime->jit->name(session->state, &session->walk, frame);

	if (naming == JIT_UNNAMED) {
		clear_names(session);
		jit_add_name(&session->walk, (struct managed_frame){ .kind = FRAME_COMPILED });
	}
	for (size_t i = 0; i < names->count / 2; i++) {
		struct jit_name inner = names->items[i];

		names->items[i] = names->items[names->count - 1 - i];
		names->items[names->count - 1 - i] = inner;
	}
	return naming == JIT_NAMED_FOR_GOOD;
}
