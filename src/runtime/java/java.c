/* HotSpot: recognises the JVM, waits until it has made its code cache, and describes it. */
#include "src/runtime/java/java_metadata.h"
#include "src/runtime/java/java_names.h"
#include "src/runtime/java/java_reuse.h"
#include "src/runtime/runtime_list.h"

#ifdef __x86_64__
#include "src/runtime/java/java_walk.h"
#endif

// The tables do not describe frames, so only the releases whose frames we know are walked.
#define OLDEST_RELEASE 8
#define NEWEST_RELEASE 25
#define HOTSPOT_OF_JAVA_8 25

#define FALLBACK                                                                          \
	"Java's methods are named only if the JVM writes a perf map, and its stacks are " \
	"whole only with -XX:+PreserveFramePointer, as "

struct jvm {
	struct runtime_instance instance;
	struct runtime_process *process;
	struct java_tables tables;
	struct java_namer namer;
	struct java_reuse reuse;
	struct java_description java;
	bool has_layout;
};

static void find_extents(struct jvm *jvm, const struct runtime_mapping *mapping)
{
	jvm->namer.library_start = mapping->bias;
	vector_each(segment, &mapping->binary->segments) {
		if (segment->p_type != PT_LOAD || (segment->p_flags & PF_W))
			continue;
		jvm->namer.library_size = segment->p_vaddr + segment->p_memsz;
		if (segment->p_flags & PF_X) {
			jvm->java.text_start = mapping->bias + segment->p_vaddr;
			jvm->java.text_size = segment->p_memsz;
		}
	}
}

static void *recognise(struct runtime_process *process, const struct runtime_mapping *mapping)
{
	struct java_tables tables;

	if (!java_tables_find(mapping, &tables)) {
		note(process->notes, FALLBACK "this JVM does not describe itself");
		return NULL;
	}

	struct jvm *jvm = NEW(struct jvm);

	jvm->instance.needs_check = true;
	jvm->process = process;
	jvm->tables = tables;
	java_namer_init(&jvm->namer);
	find_extents(jvm, mapping);
	return jvm;
}

static void destroy(void *state)
{
	struct jvm *jvm = state;

	java_namer_deinit(&jvm->namer);
	java_reuse_deinit(&jvm->reuse);
	free(jvm);
}

static struct runtime_instance *instance_in(void *state)
{
	struct jvm *jvm = state;

	return &jvm->instance;
}

/* Returns 0 until the JVM has set its version. Before Java 9, HotSpot had numbers of its own. */
static u32 find_release(const struct java_layout *layout, struct jit_walk *walk)
{
	u32 major = java_number(walk, layout->major_version, sizeof(major));

	if (!major || java_has(layout->security_version))
		return major;
	return major == HOTSPOT_OF_JAVA_8 ? 8 : 7;
}

static void describe_offsets(const struct java_layout *layout, struct java_description *java)
{
	bool is_relative = java_has(layout->deopt_offset);
	u64 blob = layout->block_size;

	java->block_is_used = layout->block_is_used;
	java->blob = blob;
	java->blob_name = blob + layout->blob_name;
	java->blob_header_size = blob + layout->blob_header_size;
	java->blob_frame_size = blob + layout->blob_frame_size;
	java->blob_end = blob + layout->blob_size;
	java->compile_id = blob + layout->compile_id;
	java->original_pc = blob + layout->original_pc;
	java->stubs_offset = blob + layout->stubs_offset;
	java->has_relative_handlers = is_relative;
	java->deopt_handlers[0] =
		blob + (is_relative ? layout->deopt_offset : layout->deopt_address);
	java->deopt_handlers[1] =
		blob + (is_relative ? layout->deopt_mh_offset : layout->deopt_mh_address);
	java->nmethod_end = blob + layout->nmethod_size;
	java->const_method = layout->const_method;
	java->constants = layout->constants;
	java->method_indexes = layout->code_size; // the indexes of the name and signature follow
	java->pool_holder = layout->pool_holder;
	java->class_name = layout->class_name;
	java->symbol_mask = ~((u64)UINT16_MAX << layout->symbol_references % sizeof(u64) * 8);
}

/* Find the CodeHeaps, which lie side by side. Returns false if they are not there yet. */
static bool describe_heaps(const struct java_layout *layout, struct jit_walk *walk,
			   struct java_description *java)
{
	u64 pointers = layout->heap, count = 1, start = UINT64_MAX, end = 0;

	if (java_has(layout->heaps)) {
		u64 array = jit_word(walk, layout->heaps);

		count = java_number(walk, array + layout->array_length, sizeof(u32));
		pointers = jit_word(walk, array + layout->array_data);
	}
	for (u64 i = 0; i < MIN(count, JAVA_MAX_HEAPS); i++) {
		u64 heap = jit_word(walk, pointers + i * sizeof(u64));
		u64 low = jit_word(walk, heap + layout->heap_memory + layout->space_start);
		u64 high = jit_word(walk, heap + layout->heap_memory + layout->space_end);
		u64 map = jit_word(walk, heap + layout->heap_segment_map + layout->space_start);

		if (!low || high <= low || !map)
			return false;
		java->heaps[i] = (struct java_heap){ low, high - low, map };
		java->segment_bits = java_number(walk, heap + layout->heap_segment_bits, 1) % 64;
		start = MIN(start, low);
		end = MAX(end, high);
	}
	java->code_start = start;
	java->code_size = end - start;
	return count;
}

/* Complete the description, unless the JVM has yet to generate its interpreter. */
static void describe(struct jvm *jvm, struct jit_walk *walk)
{
	const struct java_layout *layout = &jvm->namer.layout;
	struct java_description java = jvm->java;
	u64 queue = jit_word(walk, layout->interpreter);

	// The JVM makes the code cache first, so this order of reads cannot see half of that.
	java.interpreter_start = jit_word(walk, queue + layout->queue_buffer);
	java.interpreter_size = java_number(walk, queue + layout->queue_end, sizeof(u32));
	java.call_stub_return = jit_word(walk, layout->call_stub_return);
	jit_read_afresh(walk);
	if (!java.interpreter_start || !java.call_stub_return ||
	    !describe_heaps(layout, walk, &java))
		return;
	describe_offsets(layout, &java);
	jvm->java = java;
	java_reuse_init(&jvm->reuse, jvm->process, layout, java.release, walk);
#ifndef __x86_64__
	note(jvm->process->notes,
	     "on this CPU, Java's stacks are whole only with -XX:+PreserveFramePointer, and its "
	     "interpreted methods show as Interpreter");
#endif
}

static void refuse(struct jvm *jvm, const char *reason, const char *detail)
{
	note(jvm->process->notes, FALLBACK "%s%s", reason, detail);
	jvm->java.is_refused = true;
}

/*
 * The tables are filled in when the library is loaded. Until the process has generated code, a
 * fault in them may only mean that we have come too early.
 */
static void read_layout(struct jvm *jvm, struct jit_walk *walk, bool has_generated_code)
{
	struct java_layout *layout = &jvm->namer.layout;
	const char *missing = java_layout_read(walk, &jvm->tables, layout);
	u32 release = missing ? 0 : find_release(layout, walk);

	jit_read_afresh(walk);
	if (!jit_word(walk, jvm->tables.symbols[0])) { // it is too early, or the process is gone
		if (has_generated_code && jit_is_forbidden(walk))
			refuse(jvm, "opsample may not read its memory", "");
		return;
	}
	if (missing && has_generated_code)
		refuse(jvm, "this JVM does not describe ", missing);
	if (!release)
		return;
	snprintf(jvm->instance.version, sizeof(jvm->instance.version), "%u", release);
	if (release < OLDEST_RELEASE || release > NEWEST_RELEASE)
		refuse(jvm, "opsample does not know Java ", jvm->instance.version);
	else if (layout->nmethod_size >= JAVA_BLOCK_SIZE - layout->block_size || !layout->pc_size)
		refuse(jvm, "this build lays out its code in an unknown way", "");
	jvm->java.release = release;
	jvm->has_layout = !jvm->java.is_refused;
}

static void prepare(void *state, struct jit_walk *walk, bool has_generated_code)
{
	struct jvm *jvm = state;

	if (jvm->java.code_size)
		java_reuse_find_signs(&jvm->reuse, walk);
	if (jvm->java.code_size || jvm->java.is_refused)
		return;
	if (!jvm->has_layout)
		read_layout(jvm, walk, has_generated_code);
	if (jvm->has_layout)
		describe(jvm, walk);
	memcpy(jvm->instance.description.own, &jvm->java, sizeof(jvm->java));
}

/* The work is done by prepare(), which can read the tables once the JVM has filled them in. */
static void check(void *state)
{
	struct jvm *jvm = state;

	jvm->instance.needs_check = !jvm->has_layout && !jvm->java.is_refused;
	jvm->instance.is_doubted = jvm->java.is_refused;
}

static bool locate(struct jit_walk *walk, u64 marked_pc)
{
	u64 pc = marked_pc & ~PC_EXACT;

	if (!java_is_code(walk, pc))
		return false;
	switch (java_classify(walk, pc)) {
	case JAVA_IN_INTERPRETER:
		walk->found.head = jit_frame_head(walk, JAVA_INTERPRETER, 0, 0);
		return true;
	case JAVA_IN_NMETHOD:
		java_found_compiled(
			walk, pc == marked_pc ? JAVA_COMPILED_RETURNING : JAVA_COMPILED_RUNNING,
			pc);
		return true;
	case JAVA_IN_STUB:
		java_found_stub(walk);
		return true;
	default:
		return false;
	}
}

static bool confirm(void *state, struct jit_walk *walk)
{
	struct jvm *jvm = state;

	return java_reuse_confirm(&jvm->reuse, walk);
}

static enum jit_naming name(void *state, struct jit_walk *walk, const struct raw_frame *frame)
{
	struct jvm *jvm = state;
	enum jit_naming naming =
		jvm->java.code_size ? java_name(&jvm->namer, walk, frame) : JIT_UNNAMED;

	// A frame that is named only for this time has no check value from the time of its sample.
	if (naming == JIT_NAMED_THIS_TIME && java_reuse_may_have_unloaded(&jvm->reuse, walk))
		return JIT_UNNAMED;
	return naming;
}

static const struct jit_runtime jit = {
	.prepare = prepare,
#ifdef __x86_64__
	.step = java_step,
#endif
	.locate = locate,
	.confirm = confirm,
	.name = name,
};

const struct runtime java_runtime = {
	.name = "java",
	.title = "Java",
	.image = "[java]",
	.marker = "gHotSpotVMStructs",
	.recognise = recognise,
	.check = check,
	.destroy = destroy,
	.instance = instance_in,
	.jit = &jit,
};
