#include "src/resolve/namer.h"

#include "base/clock.h"
#include "profile/profile.h"
#include "src/resolve/jit_namer.h"
#include "src/resolve/trails.h"

#define LOCATION_CACHE_BITS 16
#define HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15)

// For frames that are in no file, in the cache of locations. No file has these serial numbers.
#define KERNEL_SERIAL UINT32_MAX
#define INTERPRETED_SERIAL (UINT32_MAX - 1)

// Marks on an address in a key of that cache.
#define PC_OF_DISPATCH (PC_EXACT >> 1)	     // tells a dispatch loop from plain code
#define ANYWHERE_IN_FUNCTION (PC_EXACT >> 2) // the address is the start of a function

/*
 * A cached location in a mapped file, in the kernel or in an interpreted function. It depends on
 * neither the process nor the caller, so it also serves hundreds of compilers, whose stacks are
 * nearly all new but have few distinct frames.
 */
struct cached_location {
	u64 marked_address;
	u32 file_serial, location;
};

struct namer {
	struct profile *profile;
	struct files *files;
	struct kernel *kernel;
	struct runtimes *runtimes;
	const struct live_process *process;
	const struct mapping *mapping; // of the sample's previous frame, or NULL
	u64 time;
	early_name_table *early_names;
	bool is_waiting;
	struct jit_namer jit;
	bool is_within_jit_frame;
	struct trails trails;
	bool lasts; // no frame of the present stack can have another name later
	struct cached_location locations[1 << LOCATION_CACHE_BITS];
};

struct place {
	u32 image;
	const char *function;
	u64 function_start, address;
	bool is_return;
	enum frame_kind kind;
};

/*
 * A runtime has found that a part of its frame is native code. The whole frame is being named as
 * one that decays, so this part neither waits nor has an early name of its own.
 */
static u32 push_within_jit_frame(void *context, u32 caller, u64 marked_pc)
{
	struct namer *namer = context;
	early_name_table *early_names = TAKE(namer->early_names);
	bool was_waiting = namer->is_waiting;

	namer->is_waiting = false;
	namer->is_within_jit_frame = true;
	caller = namer_push_user(namer, caller, marked_pc);
	namer->is_within_jit_frame = false;
	namer->is_waiting |= was_waiting;
	namer->early_names = early_names;
	return caller;
}

struct namer *namer_create(struct profile *profile, struct files *files, struct kernel *kernel,
			   struct runtimes *runtimes)
{
	struct namer *namer = NEW(struct namer);

	namer->profile = profile;
	namer->files = files;
	namer->kernel = kernel;
	namer->runtimes = runtimes;
	jit_namer_init(&namer->jit, profile, runtimes, push_within_jit_frame, namer);
	return namer;
}

void namer_destroy(struct namer *namer)
{
	if (!namer)
		return;
	jit_namer_forget(&namer->jit);
	trails_forget(&namer->trails);
	free(namer);
}

void namer_forget(struct namer *namer)
{
	memset(namer->locations, 0, sizeof(namer->locations));
	jit_namer_forget(&namer->jit);
	trails_forget(&namer->trails);
}

/* The cache slot for @marked_address in a file. Its location is ID_NONE on a miss. */
static struct cached_location *find_location(struct namer *namer, u32 file_serial,
					     u64 marked_address)
{
	u64 hash = (marked_address + ((u64)file_serial << 40)) * HASH_FACTOR;
	struct cached_location *cached = &namer->locations[hash >> (64 - LOCATION_CACHE_BITS)];

	if (cached->marked_address != marked_address || cached->file_serial != file_serial)
		*cached = (struct cached_location){ marked_address, file_serial, ID_NONE };
	return cached;
}

static u32 add_location_in(struct profile *profile, u32 function, const struct place *place)
{
	return profile_add(profile, locations, function, place->is_return,
			   .offset = place->address - place->function_start, .kind = place->kind);
}

static u32 add_location(struct profile *profile, const struct place *place)
{
	string_id name = profile_string(profile, place->function);
	u32 function =
		profile_add(profile, functions, place->image, name, .start = place->function_start);

	return add_location_in(profile, function, place);
}

static u32 push(struct profile *profile, u32 caller, const struct place *place)
{
	return profile_extend_stack(profile, caller, add_location(profile, place));
}

u32 namer_push_unknown(struct namer *namer, u32 caller, const char *name)
{
	if (namer->is_waiting)
		return caller;

	u32 image = profile_add(namer->profile, images, profile_string(namer->profile, name));

	return push(namer->profile, caller, &(struct place){ image, name });
}

static u32 add_image(struct profile *profile, const struct mapped_file *file)
{
	const char *build_id = file->binary ? file->binary->build_id : "";
	struct image image = {
		.path = profile_string(profile, file->path),
		.build_id = profile_string(profile, build_id),
		.kind = file->kind,
		.names = file->names,
		.modified = *build_id || file->kind != IMAGE_FILE
				    ? 0
				    : nanoseconds_of(file->status.st_mtim),
		.has_ada = file->symbols.has_ada,
	};

	return table_intern(&profile->images.base, &image);
}

/* The location of @place in the loaded @file, which supplies its image and its function. */
static u32 locate_in_file(struct namer *namer, struct mapped_file *file, struct place place)
{
	struct profile *profile = namer->profile;
	const struct symbol *symbol =
		symbol_table_find(&file->symbols, place.address - place.is_return);

	if (!symbol) {
		place.image = add_image(profile, file);
		return add_location(profile, &place);
	}

	// Any other location in the function spares us the hashing of its long name.
	struct cached_location *sibling =
		find_location(namer, file->serial, symbol->start | ANYWHERE_IN_FUNCTION);

	place.function_start = symbol->start;
	if (sibling->location)
		return add_location_in(profile, profile->locations.rows[sibling->location].function,
				       &place);
	place.image = add_image(profile, file);
	place.function = symbol_name(&file->symbols, symbol);
	return sibling->location = add_location(profile, &place);
}

static struct generated_code generated_code_of(const struct code_name *name, u64 offset)
{
	return (struct generated_code){ name->function, offset, name->file, name->first_line,
					name->line };
}

void namer_name_late(struct namer *namer, u32 ticket, const struct code_name *name, u64 offset)
{
	struct generated_code code = generated_code_of(name, offset);

	profile_name_late(namer->profile, ticket, &code);
}

static u32 push_generated(struct namer *namer, u32 caller, const struct mapping *mapping,
			  struct place *place, u64 pc)
{
	struct profile *profile = namer->profile;
	struct process_key key = live_process_key(namer->process);
	struct code_name name;
	enum naming naming =
		runtimes_name_code(namer->runtimes, key, pc - place->is_return, namer->time, &name);
	char region[32];

	if (naming == NAME_FOUND) {
		struct generated_code code = generated_code_of(&name, pc - name.start);
		struct function function = profile_generated(profile, &code);
		u32 location = profile_add(
			profile, locations, table_intern(&profile->functions.base, &function),
			place->is_return, .offset = code.offset, .line = code.line);

		return profile_extend_stack(profile, caller, location);
	}
	snprintf(region, sizeof(region), "anon-%u", mapping->region);
	// A forked child inherits its parent's regions but fills them with code of its own, so the
	// PID is made part of the image.
	place->image = profile_add(profile, images, profile_string(profile, region),
				   .kind = IMAGE_ANONYMOUS, .modified = namer->process->pid);

	u32 stack = push(profile, caller, place);
	u32 function = profile->locations.rows[profile->stacks.rows[stack].location].function;

	if (naming == NAME_MAY_COME)
		runtimes_await_name(namer->runtimes, key, pc - place->is_return, place->is_return,
				    namer->time, function);
	return stack;
}

/*
 * A JIT compiler can write its code through a second mapping of a shared file. The code counts as
 * generated only if the runtime has a name for it.
 */
static u32 push_shared_file(struct namer *namer, u32 caller, const struct mapping *mapping,
			    struct place *place, u64 pc)
{
	struct code_name name;

	if (runtimes_name_code(namer->runtimes, live_process_key(namer->process),
			       pc - place->is_return, namer->time, &name) == NAME_FOUND)
		return push_generated(namer, caller, mapping, place, pc);
	files_load(namer->files, mapping->file); // which has nothing to read, as it is not ELF
	return profile_extend_stack(namer->profile, caller,
				    locate_in_file(namer, mapping->file, *place));
}

void namer_enter(struct namer *namer, const struct live_process *process, u64 time,
		 early_name_table *early_names)
{
	namer->process = process;
	namer->mapping = NULL;
	namer->time = time;
	namer->early_names = early_names;
	namer->is_waiting = false;
}

void namer_wait(struct namer *namer)
{
	namer->is_waiting = true;
}

bool namer_is_waiting(const struct namer *namer)
{
	return namer->is_waiting;
}

/* Extend @caller with the frames of @stack. */
static u32 graft(struct namer *namer, u32 caller, u32 stack)
{
	if (!stack || namer->is_waiting)
		return caller;

	struct stack top = namer->profile->stacks.rows[stack];
	u32 below = graft(namer, caller, top.caller);

	return profile_extend_stack(namer->profile, below, top.location);
}

typedef u32 frame_pusher(struct namer *namer, u32 caller, const void *details);

/*
 * Every frame whose name decays goes through here, so that a parked sample keeps the names of its
 * own time. @push_frame names it, given @details. See struct early_name for @frame.
 */
static u32 push_decaying(struct namer *namer, u32 caller, u64 frame, frame_pusher *push_frame,
			 const void *details)
{
	if (!namer->early_names)
		return namer->is_waiting ? caller : push_frame(namer, caller, details);

	struct early_name *early = table_get(&namer->early_names->base, &frame);

	if (!early->stack)
		early->stack = push_frame(namer, ID_NONE, details);
	return graft(namer, caller, early->stack);
}

static u32 push_jit_frames(struct namer *namer, u32 caller, const void *raw_frame)
{
	return jit_namer_push(&namer->jit, live_process_key(namer->process), namer->time, caller,
			      raw_frame, &namer->lasts);
}

struct user_frame {
	const struct mapping *mapping;
	struct place place;
	u64 pc;
};

static u32 push_maybe_generated(struct namer *namer, u32 caller, const void *details)
{
	const struct user_frame *frame = details;
	struct place place = frame->place;
	struct raw_frame located;

	if (!namer->is_within_jit_frame &&
	    runtimes_locate(namer->runtimes, live_process_key(namer->process), namer->time,
			    frame->pc | (place.is_return ? 0 : PC_EXACT), &located))
		return push_jit_frames(namer, caller, &located);
	if (frame->mapping->file)
		return push_shared_file(namer, caller, frame->mapping, &place, frame->pc);
	return push_generated(namer, caller, frame->mapping, &place, frame->pc);
}

/* Most frames lie in the same mapping as their callers. */
static const struct mapping *find_mapping(struct namer *namer, u64 address)
{
	if (!namer->mapping || address < namer->mapping->start || address >= namer->mapping->end)
		namer->mapping = space_find(namer->process->space, address);
	return namer->mapping;
}

static struct place place_in_mapping(const struct mapping *mapping, u64 marked_pc,
				     enum frame_kind kind)
{
	u64 address = (marked_pc & ~PC_EXACT) - mapping->bias;

	return (struct place){ .function_start = address,
			       .address = address,
			       .is_return = !(marked_pc & PC_EXACT),
			       .kind = kind };
}

static u32 push_native(struct namer *namer, u32 caller, u64 marked_pc, enum frame_kind kind)
{
	const struct mapping *mapping = find_mapping(namer, pc_lookup_address(marked_pc));

	if (!mapping)
		return namer_push_unknown(namer, caller, "[unknown]");

	struct mapped_file *file = mapping->file;

	// Generated code changes without any record from the kernel, so its frames are never
	// cached.
	if (!file || (file->is_not_elf && file->site.mapping.is_shared)) {
		struct user_frame frame = { mapping, place_in_mapping(mapping, marked_pc, kind),
					    marked_pc & ~PC_EXACT };

		namer->lasts = false;
		return push_decaying(namer, caller, marked_pc, push_maybe_generated, &frame);
	}

	u64 key = (marked_pc | (kind == FRAME_DISPATCH ? PC_OF_DISPATCH : 0)) - mapping->bias;
	u32 location = find_location(namer, file->serial, key)->location;

	if (!location)
		namer->is_waiting |= !files_load(namer->files, file);
	if (namer->is_waiting)
		return caller;
	if (!location) {
		// locate_in_file() may give our slot in the cache to another key, so find it again.
		location = locate_in_file(namer, file, place_in_mapping(mapping, marked_pc, kind));
		find_location(namer, file->serial, key)->location = location;
	}
	return profile_extend_stack(namer->profile, caller, location);
}

u32 namer_push_user(struct namer *namer, u32 caller, u64 marked_pc)
{
	return push_native(namer, caller, marked_pc, FRAME_MACHINE);
}

u32 namer_push_dispatch(struct namer *namer, u32 caller, u64 marked_pc)
{
	return push_native(namer, caller, marked_pc, FRAME_DISPATCH);
}

static u32 push_runtime_frames(struct namer *namer, u32 caller, const void *raw_frame)
{
	const managed_frame_vector *frames =
		runtimes_name_frame(namer->runtimes, live_process_key(namer->process), raw_frame);

	vector_each(frame, frames)
		caller = profile_extend_stack(namer->profile, caller,
					      profile_managed_frame(namer->profile, frame));
	return caller;
}

static u32 push_interpreted(struct namer *namer, u32 caller, const struct raw_frame *frame)
{
	u64 identity = interpreted_identity(frame);

	if (raw_frame_kind(frame) != RAW_INTERPRETED || namer->is_waiting) {
		namer->lasts = false;
		return push_decaying(namer, caller, key_with(identity, frame->words[1]),
				     push_runtime_frames, frame);
	}

	// The frame has its function's key, which stands for that function for good.
	struct cached_location *cached = find_location(namer, INTERPRETED_SERIAL, identity);

	if (cached->location)
		return profile_extend_stack(namer->profile, caller, cached->location);

	const struct profile *profile = namer->profile;
	u32 stack = push_runtime_frames(namer, caller, frame);

	if (stack == caller)
		return stack;

	u32 location = profile->stacks.rows[stack].location;

	// A function whose definition was lost gets its name when BPF sends that again.
	if (profile_function_at(profile, location)->name)
		cached->location = location;
	else
		namer->lasts = false;
	return stack;
}

static u32 push_raw(struct namer *namer, u32 caller, const struct raw_frame *frame)
{
	switch (raw_frame_kind(frame)) {
	case RAW_RETURN:
	case RAW_EXACT:
		return push_native(namer, caller, raw_frame_pc(frame),
				   raw_frame_is_dispatch(frame) ? FRAME_DISPATCH : FRAME_MACHINE);
	case RAW_GAP:
		return namer_push_unknown(namer, caller, GAP_NAME);
	case RAW_JIT:
		return push_decaying(namer, caller, hash_bytes(frame, sizeof(*frame)),
				     push_jit_frames, frame);
	case RAW_INTERPRETED:
	case RAW_UNDEFINED:
	case RAW_MANAGED_GAP:
		return push_interpreted(namer, caller, frame);
	case RAW_END_OF_LIST:
		break;
	}
	return caller;
}

u32 namer_name_walk(struct namer *namer, u32 cpu, const raw_frame_vector *frames)
{
	// A parked sample must visit each frame, to ask for its symbols or to use its early name.
	struct trail *trail = namer->is_waiting || namer->early_names || !frames->count
				      ? NULL
				      : trails_follow(&namer->trails, cpu, namer->process, frames);
	size_t known = trail ? trail->steps.count : 0;
	u32 stack = known ? vector_last(&trail->steps)->stack : ID_NONE;

	namer->lasts = true;
	for (size_t i = frames->count - known; i--;) {
		stack = push_raw(namer, stack, &frames->items[i]);
		if (trail && namer->lasts && !namer->is_waiting)
			trail_extend(trail, &frames->items[i], stack);
	}
	return stack;
}

/*
 * Whether the return address @address is in an entry point for interrupts and exceptions. The next
 * frame outwards is then the interrupted instruction, and not a return address.
 */
static bool is_exception_entry(struct kernel *kernel, u64 address)
{
	struct kernel_place place;

	kernel_find(kernel, address - 1, &place);
	return place.function &&
	       (string_after(place.function, "asm_") || string_after(place.function, "el1h_64_"));
}

static u32 push_kernel_place(struct profile *profile, u32 caller, const struct kernel_place *found,
			     bool is_return)
{
	static const enum image_kind kinds[] = {
		[KERNEL_HIDDEN] = IMAGE_KERNEL,
		[KERNEL_CORE] = IMAGE_KERNEL,
		[KERNEL_MODULE] = IMAGE_MODULE,
		[KERNEL_GENERATED] = IMAGE_KERNEL_GENERATED,
	};
	struct place place = {
		.image = profile_add(profile, images, .path = profile_string(profile, found->image),
				     .build_id = profile_string(profile, found->build_id),
				     .kind = kinds[found->part],
				     .names = found->part == KERNEL_HIDDEN ? NAMES_NONE : NAMES_ALL,
				     .text_start = found->text_start),
		.function = found->function,
		.function_start = found->function_start,
		.address = found->address + is_return,
		.is_return = is_return,
	};

	return push(profile, caller, &place);
}

struct kernel_frame {
	struct kernel_place *place;
	bool is_return;
};

static u32 push_unloadable(struct namer *namer, u32 caller, const void *details)
{
	const struct kernel_frame *frame = details;

	namer->is_waiting |= frame->place->awaits_modules;
	if (frame->place->awaits_modules)
		return caller;
	return push_kernel_place(namer->profile, caller, frame->place, frame->is_return);
}

u32 namer_push_kernel(struct namer *namer, u32 caller, struct addresses chain)
{
	struct profile *profile = namer->profile;
	struct kernel_place place;
	bool was_hidden = false;

	for (size_t i = chain.count; i--;) {
		// Whether this is a return address depends on the next frame inwards.
		u64 key = key_with(key_with(0, chain.items[i]), i ? chain.items[i - 1] : 0);
		struct cached_location *cached = find_location(namer, KERNEL_SERIAL, key);

		if (cached->location) {
			if (!namer->is_waiting)
				caller = profile_extend_stack(profile, caller, cached->location);
			was_hidden = false;
			continue;
		}

		bool is_return = i && !is_exception_entry(namer->kernel, chain.items[i - 1]);
		kernel_find(namer->kernel, chain.items[i] - is_return, &place);
		// Consecutive frames in a kernel whose symbols are hidden are shown as one frame.
		if (place.part == KERNEL_HIDDEN && was_hidden)
			continue;
		was_hidden = place.part == KERNEL_HIDDEN;
		is_return = is_return && !was_hidden;
		// Cache only the core kernel, since modules and generated code can be unloaded.
		if (place.part == KERNEL_MODULE || place.part == KERNEL_GENERATED) {
			caller = push_decaying(namer, caller, chain.items[i], push_unloadable,
					       &(struct kernel_frame){ &place, is_return });
		} else if (!namer->is_waiting) {
			caller = push_kernel_place(profile, caller, &place, is_return);
			if (place.part == KERNEL_CORE)
				cached->location = profile->stacks.rows[caller].location;
		}
	}
	return caller;
}
