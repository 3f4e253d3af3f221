#include "src/runtime/java/java_counters.h"

#include "base/text.h"

#define MAX_COUNTERS 4096 // a JVM has a few hundred
#define MAX_NAME_SIZE 64

struct counters_head {
	u8 unused[24];
	u32 first_offset, count;
};

/* The offsets count from the counter's own start. */
struct counter_head {
	u32 size, name_offset;
	u8 unused[8];
	u32 value_offset;
};

u64 java_counter_find(const struct java_layout *layout, struct jit_walk *walk, const char *name)
{
	u64 start = java_has(layout->counters) ? jit_word(walk, layout->counters) : 0;
	struct counters_head all;
	struct counter_head counter;
	char found[MAX_NAME_SIZE];

	if (!start || !jit_read(walk, &all, sizeof(all), start))
		return 0;

	u64 at = start + all.first_offset;

	for (u32 i = 0; i < MIN(all.count, MAX_COUNTERS); i++, at += counter.size) {
		if (!jit_read(walk, &counter, sizeof(counter), at))
			return 0;
		if (java_c_string(walk, at + counter.name_offset, found, sizeof(found)) &&
		    string_equal(found, name))
			return at + counter.value_offset;
	}
	return 0;
}
