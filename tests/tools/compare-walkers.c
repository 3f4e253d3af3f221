/*
 * compare-walkers COMMAND...: walks every sample of COMMAND both in BPF and from its copy.
 *
 * Prints "SAME SHORTER DIFFERENT": how many stacks were equal, frame by frame; how many were equal
 * for as far as the copy reached; and how many were neither. Those also go to stderr.
 */
#include <poll.h>

#include "src/record/capture.h"
#include "src/record/launch.h"
#include "src/resolve/resolver.h"

// Both records of a sample come from one interrupt, and the next is a whole period later.
#define FREQUENCY 499
#define TWIN_DISTANCE (SECOND / FREQUENCY / 2)

struct walked {
	u64 time, ip;
	struct sample sample;
};

struct comparison {
	struct profile profile;
	VECTOR(struct walked) last; // on each CPU
	u64 same, shorter, different;
};

static void print_stack(const struct profile *profile, const struct sample *sample)
{
	fprintf(stderr, "%s, end %u:", sample->walker == WALKER_BPF ? "bpf" : "copy", sample->end);
	for (u32 id = sample->stack; id; id = profile->stacks.rows[id].caller)
		fprintf(stderr, " %s",
			profile_text(profile,
				     profile_function_at(profile, profile->stacks.rows[id].location)
					     ->name));
	fputc('\n', stderr);
}

/* BPF stops once a task has given up its memory, which a copy may read for a moment longer. */
static bool is_past_its_memory(const struct profile *profile, u32 stack)
{
	bool is_exiting = false;

	for (; stack; stack = profile->stacks.rows[stack].caller) {
		u32 location = profile->stacks.rows[stack].location;

		if (!image_is_kernel(profile_image_at(profile, location)))
			return false;
		is_exiting |= !!strstr(
			profile_text(profile, profile_function_at(profile, location)->name),
			"_exit");
	}
	return is_exiting;
}

static void compare(struct comparison *comparison, const struct sample *bpf,
		    const struct sample *copy)
{
	const struct stack *stacks = comparison->profile.stacks.rows;
	u32 in_bpf = bpf->stack, in_copy = copy->stack;

	while (in_bpf && in_copy && stacks[in_bpf].location == stacks[in_copy].location) {
		in_bpf = stacks[in_bpf].caller;
		in_copy = stacks[in_copy].caller;
	}

	// Where a page of the stack is being faulted in, the two may give different reasons for a
	// cut.
	bool ends_agree = bpf->end == copy->end ||
			  (bpf->end == STACK_CUT_UNREADABLE && copy->end == STACK_CUT_NO_RULE);

	if (!in_bpf && !in_copy && ends_agree) {
		comparison->same++;
	} else if ((!in_copy &&
		    (copy->end == STACK_CUT_COPY || copy->end == STACK_CUT_UNREADABLE)) ||
		   (!in_bpf && (bpf->end == STACK_CUT_STALE ||
				is_past_its_memory(&comparison->profile, bpf->stack)))) {
		comparison->shorter++;
	} else {
		comparison->different++;
		print_stack(&comparison->profile, bpf);
		print_stack(&comparison->profile, copy);
	}
}

static void take_sample(struct comparison *comparison, const struct record *record,
			const struct sample *sample)
{
	vector_extend_to(&comparison->last, record->cpu + 1);

	struct walked *last = &comparison->last.items[record->cpu];
	bool is_bpf = sample->walker == WALKER_BPF;

	if (record->time - last->time < TWIN_DISTANCE && last->ip == record->sample.ip &&
	    last->sample.walker != sample->walker) {
		compare(comparison, is_bpf ? sample : &last->sample,
			is_bpf ? &last->sample : sample);
		last->time = 0;
	} else {
		*last = (struct walked){ record->time, record->sample.ip, *sample };
	}
}

static void take_records(struct comparison *comparison, struct capture *source,
			 struct resolver *resolver)
{
	struct record record;
	struct sample sample;

	for (sampler_collect(source->sampler); sampler_next(source->sampler, &record);) {
		struct live_process *process =
			record.type == RECORD_SAMPLE ? capture_process_of(source, &record) : NULL;

		if (process) {
			resolver_resolve(resolver, process, &record, &sample);
			take_sample(comparison, &record, &sample);
		} else if (record.type != RECORD_SAMPLE) {
			resolver_apply(resolver, &record);
		}
	}
}

int main(UNUSED int argc, const char **argv)
{
	struct record_options options = { .target.command = argv + 1,
					  .sampling.frequency = FREQUENCY,
					  .stacks.max_depth = DEFAULT_DEPTH,
					  .stacks.walker = WALKER_BPF,
					  .stacks.keeps_copies = true };
	struct resolver_config config = { WALKER_COPY, DEFAULT_DEPTH, MAX_STACK_SIZE,
					  PERF_MAX_STACK_DEPTH, FILES_USUAL_BUDGET };
	struct comparison comparison = { 0 };
	SCOPED(launch) struct launch launch = { 0 };
	SCOPED(target) struct target target = { 0 };
	SCOPED(plan) struct plan plan = { 0 };
	SCOPED(capture) struct capture source = { 0 };
	struct resolver *resolver = NULL;
	struct kernel *kernel;
	struct error error;

	profile_init(&comparison.profile);
	if (!launch_init(&launch, options.target.command, false, &error) &&
	    !kernel_create(NULL, NULL, &kernel, &error)) {
		// In an emulator this can take longer than the command, and BPF would get no table.
		kernel_load(kernel);
		resolver = resolver_create(&config, &comparison.profile, kernel, NULL);
	}
	if (!resolver || target_init(&target, &options, NULL, &error) ||
	    plan_init(&plan, &options, NULL, &error) ||
	    capture_init(&source, &plan, &target, resolver_tasks(resolver),
			 resolver_kernel(resolver), NULL, &error) ||
	    capture_attach_launched(&source, launch.pid, &error) ||
	    launch_release(&launch, &error)) {
		fprintf(stderr, "compare-walkers: %s\n", error.text);
		return EXIT_FAILURE;
	}
	resolver_serve(resolver, source.bpf);
	while (!launch_has_exited(&launch)) {
		poll(&(struct pollfd){ sampler_fd(source.sampler), .events = POLLIN }, 1, 50);
		take_records(&comparison, &source, resolver);
	}
	printf("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", comparison.same, comparison.shorter,
	       comparison.different);
	resolver_destroy(resolver);
	profile_deinit(&comparison.profile);
	vector_deinit(&comparison.last);
	return launch.status;
}
