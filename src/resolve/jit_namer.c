#include "src/resolve/jit_namer.h"

#include "profile/profile.h"

// Nothing tells which cached frames are of freed code, so the whole cache is cleared at this size.
#define MAX_FRAMES (1 << 18)
#define MAX_LOCATIONS (8 * MAX_FRAMES)

void jit_namer_init(struct jit_namer *namer, struct profile *profile, struct runtimes *runtimes,
		    native_pusher *push_native, void *context)
{
	*namer = (struct jit_namer){ profile, runtimes, push_native, context,
				     .frames.base = MAP_OF(struct named_jit_frame, frame) };
}

void jit_namer_forget(struct jit_namer *namer)
{
	table_clear(&namer->frames.base);
	vector_deinit(&namer->locations);
}

static u32 push_locations(struct jit_namer *namer, u32 caller, const struct named_jit_frame *named)
{
	for (u32 i = 0; i < named->count; i++)
		caller = profile_extend_stack(namer->profile, caller,
					      namer->locations.items[named->first + i]);
	return caller;
}

u32 jit_namer_push(struct jit_namer *namer, struct process_key process, u64 time, u32 caller,
		   const struct raw_frame *frame, bool *lasts)
{
	struct named_jit_frame named = { process, *frame };
	const struct named_jit_frame *known = table_find(&namer->frames.base, &named);
	bool is_for_good;

	if (known)
		return push_locations(namer, caller, known);
	if (namer->frames.count >= MAX_FRAMES || namer->locations.count >= MAX_LOCATIONS)
		jit_namer_forget(namer);

	const jit_name_vector *names =
		runtimes_name_jit_frame(namer->runtimes, process, time, frame, &is_for_good);

	named.first = namer->locations.count;
	named.count = names->count;
	vector_each(name, names) {
		if (name->native_pc) {
			caller = namer->push_native(namer->context, caller, name->native_pc);
			is_for_good = false;
			continue;
		}
		vector_push(&namer->locations, profile_managed_frame(namer->profile, &name->frame));
		caller = profile_extend_stack(namer->profile, caller,
					      *vector_last(&namer->locations));
	}
	*lasts &= is_for_good;
	if (is_for_good)
		table_put(&namer->frames.base, &named);
	else
		namer->locations.count = named.first;
	return caller;
}
