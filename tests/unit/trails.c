#include "src/resolve/trails.h"

#include "tests/unit/test.h"

#define CPU 3

static struct raw_frame native(u64 pc, u64 sp)
{
	return (struct raw_frame){ raw_frame_head(RAW_RETURN, pc, 1), { sp } };
}

/* Follow the @count @frames, and leave all of them on the trail. Returns how many were known. */
static size_t follow(struct trails *trails, u32 cpu, const struct live_process *process,
		     const struct raw_frame *frames, size_t count)
{
	AUTO_VECTOR raw_frame_vector walked = { 0 };

	for (size_t i = count; i--;)
		vector_push(&walked, frames[i]);

	struct trail *trail = trails_follow(trails, cpu, process, &walked);
	size_t known = trail->steps.count;

	for (size_t i = known; i < count; i++)
		trail_extend(trail, &frames[i], i + 1);
	for (size_t i = 0; i < count; i++)
		assert_int_equal(trail->steps.items[i].stack, i + 1);
	return known;
}

TEST(a_trail_is_kept_up_to_the_first_frame_with_another_name)
{
	struct space space = { .generation = 1 };
	struct live_process process = { .pid = 7, .space = &space };
	struct trails trails = { 0 };
	struct raw_frame frames[] = { native(0x100, 64),
				      native(0x200, 48),
				      { raw_frame_head(RAW_INTERPRETED, 10, 2), { 0x51, 40 } },
				      native(0x300, 32) };

	assert_int_equal(follow(&trails, CPU, &process, frames, 4), 0);
	assert_int_equal(follow(&trails, CPU, &process, frames, 4), 4);
	assert_int_equal(follow(&trails, CPU + 1, &process, frames, 4), 0);

	// Another thread has the same frames at other stack addresses.
	frames[0].words[0] = frames[2].words[1] = 4096;
	assert_int_equal(follow(&trails, CPU, &process, frames, 4), 4);

	frames[2].words[0] = 0x53; // another function
	assert_int_equal(follow(&trails, CPU, &process, frames, 4), 2);
	frames[2].head++; // another place in it
	assert_int_equal(follow(&trails, CPU, &process, frames, 4), 2);
	raw_frame_mark_dispatch(&frames[1]);
	assert_int_equal(follow(&trails, CPU, &process, frames, 4), 1);
	assert_int_equal(follow(&trails, CPU, &process, frames, 2), 2);
	trails_forget(&trails);
	assert_int_equal(follow(&trails, CPU, &process, frames, 2), 0);
	trails_forget(&trails);
}

TEST(a_fork_shares_a_trail_but_for_generated_code_until_its_mappings_change)
{
	struct space space = { .generation = 1 };
	struct live_process parent = { .pid = 7, .space = &space };
	struct live_process child = { .pid = 8, .space = &space };
	struct trails trails = { 0 };
	struct raw_frame frames[] = { native(0x100, 0),
				      { raw_frame_head(RAW_JIT, 0x9000, 1), { 5 } } };

	assert_int_equal(follow(&trails, CPU, &parent, frames, 2), 0);
	assert_int_equal(follow(&trails, CPU, &child, frames, 2), 1);
	assert_int_equal(follow(&trails, CPU, &child, frames, 2), 2);
	space.generation++;
	assert_int_equal(follow(&trails, CPU, &child, frames, 2), 0);
	trails_forget(&trails);
}
