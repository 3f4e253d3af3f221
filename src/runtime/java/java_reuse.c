#include "src/runtime/java/java_reuse.h"

#include "base/clock.h"
#include "base/text.h"
#include "events/procfs.h"
#include "src/runtime/java/java_counters.h"
#include "src/runtime/java/java_metadata.h"

#define MAX_SIGHTINGS (1 << 17)
#define SINCE_START 1	   // a time before all samples
#define UNKNOWN UINT64_MAX // for the value of a sign

/* What must happen before compiled code that is on a stack can be freed. */
enum code_freeing {
	AFTER_TWO_SAFEPOINTS, // at each, the JVM notes which code is still on a stack
	BY_SWEEPER_THREAD,    // it looks at the stacks itself, without a safepoint
	BY_MAJOR_COLLECTION,  // a full one, or one that marks the whole heap concurrently
};

static enum code_freeing code_freeing_of(u32 release)
{
	if (release < 12)
		return AFTER_TWO_SAFEPOINTS;
	return release < 20 ? BY_SWEEPER_THREAD : BY_MAJOR_COLLECTION;
}

static u32 find_sweeper(u32 pid)
{
	AUTO_VECTOR id_vector threads = { 0 };
	char name[COMM_SIZE];

	procfs_threads(pid, &threads);
	vector_each(tid, &threads)
		if (procfs_thread_name(pid, *tid, name) && string_equal(name, "Sweeper thread"))
			return *tid;
	return 0;
}

/*
 * A JVM makes its counters and its sweeper while it starts, and with some flags it never does. So
 * the search is repeated at ever longer intervals.
 */
static void find_sources(struct java_reuse *reuse, struct jit_walk *walk)
{
	const struct java_layout *layout = reuse->layout;
	u64 now = monotonic_now();

	if (now < reuse->next_search)
		return;
	jit_read_afresh(walk);
	reuse->first_search = reuse->first_search ?: now;
	reuse->next_search = now + (now - reuse->first_search) / 2;
	reuse->unloaded_classes = java_counter_find(layout, walk, "java.cls.unloadedClasses");
	reuse->safepoints = java_counter_find(layout, walk, "sun.rt.safepoints");
	// Collector 0 is for the young generation. G1 and ZGC count their concurrent cycles in 2.
	reuse->major_collections[0] =
		java_counter_find(layout, walk, "sun.gc.collector.1.invocations");
	reuse->major_collections[1] =
		java_counter_find(layout, walk, "sun.gc.collector.2.invocations");
	if (code_freeing_of(reuse->release) == BY_SWEEPER_THREAD)
		reuse->sweeper = find_sweeper(reuse->process->key.pid);
}

/* This bypasses the cache of jit_read(), which would give an old value once the JVM has ended. */
static u64 read_counter(const struct java_reuse *reuse, u64 address)
{
	u64 value;

	if (!address ||
	    !process_memory_read(&reuse->process->memory, address, &value, sizeof(value)))
		return UNKNOWN;
	return value;
}

static u64 read_code_sign(const struct java_reuse *reuse)
{
	u64 first, second;

	switch (code_freeing_of(reuse->release)) {
	case AFTER_TWO_SAFEPOINTS:
		first = read_counter(reuse, reuse->safepoints);
		// Half the count changes within any two safepoints, and half as often as the count.
		return first == UNKNOWN ? UNKNOWN : first / 2;
	case BY_SWEEPER_THREAD:
		return procfs_thread_activity(reuse->process->key.pid, reuse->sweeper) ?: UNKNOWN;
	case BY_MAJOR_COLLECTION:
		first = read_counter(reuse, reuse->major_collections[0]);
		second = read_counter(reuse, reuse->major_collections[1]);
		// Most collectors have only one of the two.
		return first == UNKNOWN || second == UNKNOWN ? MIN(first, second) : first + second;
	}
	return UNKNOWN;
}

static void update_sign(struct java_sign *sign, u64 value, u64 now)
{
	// A count that is still 0 has been so since the JVM started.
	if (value != sign->value || value == UNKNOWN)
		*sign = (struct java_sign){ value, value ? now : SINCE_START };
}

static void read_signs(struct java_reuse *reuse, struct jit_walk *walk)
{
	if (reuse->classes.value == UNKNOWN || reuse->code.value == UNKNOWN)
		find_sources(reuse, walk);

	u64 classes = read_counter(reuse, reuse->unloaded_classes);
	u64 code = read_code_sign(reuse);

	reuse->read_at = monotonic_now();
	update_sign(&reuse->classes, classes, reuse->read_at);
	update_sign(&reuse->code, code, reuse->read_at);
}

void java_reuse_init(struct java_reuse *reuse, struct runtime_process *process,
		     const struct java_layout *layout, u32 release, struct jit_walk *walk)
{
	*reuse = (struct java_reuse){ process, layout, release, .classes.value = UNKNOWN,
				      .code.value = UNKNOWN };
	reuse->sightings.base = MAP_OF(struct java_sighting, identity);
	read_signs(reuse, walk);
}

void java_reuse_deinit(struct java_reuse *reuse)
{
	table_clear(&reuse->sightings.base);
}

void java_reuse_find_signs(struct java_reuse *reuse, struct jit_walk *walk)
{
	if (reuse->code.value == UNKNOWN)
		read_signs(reuse, walk);
}

bool java_reuse_may_have_unloaded(struct java_reuse *reuse, struct jit_walk *walk)
{
	read_signs(reuse, walk);
	return reuse->classes.since > jit_sample_time(walk);
}

/* Identify the frame that was found last. Returns false if nothing of it can be freed. */
static bool identify(struct jit_walk *walk, struct java_sighting *ret, bool *is_code)
{
	const struct raw_frame *frame = &walk->found;
	u64 address = jit_frame_address(frame), word = frame->words[0];
	struct java_nmethod_id nmethod = java_nmethod_of(frame);

	switch ((enum java_form)jit_frame_form(frame)) {
	case JAVA_INTERPRETED:
	case JAVA_INTERPRETED_RUNNING:
		*ret = (struct java_sighting){ address, word };
		*is_code = false;
		return raw_frame_word_count(frame);
	case JAVA_COMPILED_RUNNING:
	case JAVA_COMPILED_EDGE:
	case JAVA_COMPILED_CALLING:
	case JAVA_COMPILED_RETURNING:
		*ret = (struct java_sighting){ nmethod.address, nmethod.compile_id };
		*is_code = true;
		return true;
	case JAVA_STUB: // which may have taken the place of a compiled method
		*ret = (struct java_sighting){ java_state_in(walk)->blob, address };
		*is_code = true;
		return true;
	default:
		return false;
	}
}

bool java_reuse_confirm(struct java_reuse *reuse, struct jit_walk *walk)
{
	struct java_sighting key;
	bool is_code;

	if (!identify(walk, &key, &is_code))
		return true;
	if (reuse->sightings.count == MAX_SIGHTINGS)
		table_clear(&reuse->sightings.base);

	struct java_sighting *sighting = table_get(&reuse->sightings.base, &key);

	// A change counts from when it is noticed, so the signs are also read once for each batch.
	if (!sighting->since || reuse->read_at < jit_sample_time(walk))
		read_signs(reuse, walk);
	if (!sighting->since)
		sighting->since = MAX(reuse->classes.since, is_code ? reuse->code.since : 0);
	if (sighting->since <= jit_sample_time(walk) && !jit_has_read_old(walk))
		return true;
	walk->found = (struct raw_frame){ jit_frame_head(walk, JAVA_LOST, 0, 0) };
	return false;
}
