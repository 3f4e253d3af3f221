// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Runs for every sample on every CPU. It drops those of other tasks and walks the stacks of the
 * target's. Whatever it cannot finish it leaves to the kernel, which then copies the stack.
 *
 * User space learns of new mappings a little late, so a walk may use stale ones. Each chain
 * therefore says which it used, and user space checks that against the records of the mappings.
 */
#include <linux/bpf.h>
#include <linux/errno.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "src/unwind/bpf_kernel.h"
#include "src/unwind/bpf_shared.h"

#define BLOCK_SIZE 1024
#define MAX_SEARCH_STEPS 17

// After so many, a process's failures are taken to be for good, and the copy to be no use.
#define FAILURES_TO_RETRY 8

enum verdict {
	DROP_SAMPLE,
	KEEP_SAMPLE,
};

/* A call to read user memory costs as much as copying a block, and frames lie close together. */
struct stack_memory {
	__u64 start;
	__u8 block[BLOCK_SIZE + 8];
};

static __always_inline int stack_read(struct stack_memory *stack, __u64 address, __u32 size,
				      __u64 *ret)
{
	__u64 offset = address % BLOCK_SIZE, start = address - offset;

	if (address & (size - 1))
		return 0;
	if (start != stack->start) {
		stack->start =
			bpf_probe_read_user(stack->block, BLOCK_SIZE, (void *)start) ? 1 : start;
		if (stack->start != start)
			return 0;
	}
	barrier_var(offset);
	*ret = size == 8 ? *(__u64 *)&stack->block[offset & (BLOCK_SIZE - 8)]
			 : *(__u32 *)&stack->block[offset & (BLOCK_SIZE - 4)];
	return 1;
}

#include "src/unwind/step.h"

struct scratch {
	struct arena_place snapshot;
	__u32 cache_start;
	__u32 needs_user_space;
	struct saved_registers saved;
	struct frame frame;
	struct stack_memory stack;
	struct bpf_chain chain;
};

struct cached_rule {
	__u64 generation, address;
	union {
		struct unwind_rule rule;
		__u64 words[3];
	};
	__u64 is_in_table;
};

const volatile struct bpf_settings settings SEC(".rodata.settings");

#define MAP(map_type, entries, value_type) \
	__uint(type, map_type);            \
	__uint(max_entries, entries);      \
	__type(key, __u32);                \
	__type(value, value_type)

// The loader gives those with no entries their sizes.
// clang-format off
struct { MAP(BPF_MAP_TYPE_HASH, BPF_MAX_PROCESSES, struct bpf_member); } members SEC(".maps");
struct { MAP(BPF_MAP_TYPE_HASH, BPF_MAX_PROCESSES, struct bpf_publication); }
	published SEC(".maps");
struct { MAP(BPF_MAP_TYPE_ARRAY, 0, __u64); __uint(map_flags, BPF_F_MMAPABLE); } arena SEC(".maps");
struct { MAP(BPF_MAP_TYPE_ARRAY, 0, struct cached_rule); } rule_cache SEC(".maps");
struct { MAP(BPF_MAP_TYPE_PERCPU_ARRAY, 1, struct scratch); } scratches SEC(".maps");
struct { MAP(BPF_MAP_TYPE_PERF_EVENT_ARRAY, 0, __u32); } outputs SEC(".maps");
struct { MAP(BPF_MAP_TYPE_CGROUP_ARRAY, 1, __u32); } cgroup SEC(".maps");
// clang-format on

static __always_inline void *element(void *map, __u32 key)
{
	return bpf_map_lookup_elem(map, &key);
}

/* Functions that are not static are verified once, not once for each way to reach them. */
__noinline __u64 arena_word(__u32 offset)
{
	const __u64 *word = element(&arena, offset);

	return word ? *word : 0;
}

__noinline __u32 arena_half_word(__u32 offset)
{
	return arena_word(offset / 2) >> (offset % 2 * 32);
}

/* The offset of the mapping that holds @address, or 0. */
__noinline __u32 find_mapping(__u32 snapshot, __u64 address)
{
	__u32 mapping = snapshot + SNAPSHOT_HEADER_WORDS,
	      count = arena_word(snapshot + SNAPSHOT_COUNT);

	for (int i = 0; i < MAX_SEARCH_STEPS && count > 1; i++) {
		__u32 half = count / 2;

		if (arena_word(mapping + half * MAPPING_WORDS + MAPPING_START) <= address)
			mapping += half * MAPPING_WORDS;
		count -= half;
	}
	return count && address >= arena_word(mapping + MAPPING_START) &&
			       address < arena_word(mapping + MAPPING_END)
		       ? mapping
		       : 0;
}

/* The offset of the rule for @address, as unwind_table_find() gives it. */
__noinline __u32 find_rule(__u32 table, __u64 address)
{
	__u64 page = (address - arena_word(table + TABLE_BASE)) >> UNWIND_PAGE_BITS;
	__u32 page_count = arena_word(table + TABLE_PAGE_COUNT),
	      rules = arena_word(table + TABLE_RULES);
	__u32 pages = 2 * (table + TABLE_HEADER_WORDS), key = UNWIND_ROW(address, UNWIND_MAX_RULE);

	if (page >= page_count)
		return rules;

	__u32 first = arena_half_word(pages + page),
	      count = arena_half_word(pages + page + 1) - first;
	__u32 row = pages + page_count + 1 + first;

	for (int i = 0; i < MAX_SEARCH_STEPS && count > 1; i++) {
		__u32 half = count / 2;

		if (arena_half_word(row + half) <= key)
			row += half;
		count -= half;
	}
	return rules + UNWIND_ROW_RULE(arena_half_word(row)) * (sizeof(struct unwind_rule) / 8);
}

static __always_inline int fill_cache(const struct scratch *walk, __u64 address,
				      struct cached_rule *slot)
{
	__u32 mapping = find_mapping(walk->snapshot.offset, address);
	__u32 table = arena_word(mapping + MAPPING_TABLE);

	if (!mapping || table == TABLE_PENDING)
		return 0;

	__u32 rule = table == TABLE_ABSENT
			     ? 0
			     : find_rule(table, address - arena_word(mapping + MAPPING_BIAS));
	for (int i = 0; i < 3; i++)
		slot->words[i] = rule ? arena_word(rule + i) : 0;
	slot->is_in_table = table != TABLE_ABSENT;
	slot->address = address;
	// If the epoch has ended meanwhile, anything may have been read.
	slot->generation =
		arena_word(ARENA_EPOCH) == walk->snapshot.epoch ? walk->chain.generation : 0;
	return slot->generation != 0;
}

/* Add the frame in hand to the chain and go on to its caller. Returns whether to stop. */
__noinline int walk_one_frame(void)
{
	struct scratch *walk = element(&scratches, 0);

	if (!walk)
		return 1;

	struct bpf_chain *chain = &walk->chain;
	__u64 pc = frame_marked_pc(&walk->frame), address = pc_lookup_address(pc);
	struct cached_rule *slot =
		element(&rule_cache, walk->cache_start + rule_cache_slot(chain->generation, address,
									 BPF_CACHE_BITS));

	// Only user space can read the code around a function that has no rule and no frame.
	if (!slot ||
	    ((slot->address != address || slot->generation != chain->generation) &&
	     !fill_cache(walk, address, slot)) ||
	    (slot->rule.kind == RULE_NONE && slot->is_in_table && walk->frame.is_exact)) {
		walk->needs_user_space = 1;
		return 1;
	}
	if (chain->count >= settings.max_depth) {
		chain->end = WALK_TOO_DEEP;
		return 1;
	}
	chain->pcs[chain->count++ % BPF_MAX_FRAMES] = pc_as_shown(pc, &slot->rule);
	chain->end = unwind_step(&walk->frame, &slot->rule, &walk->stack);
	return chain->end != WALK_GOES_ON;
}

static long walk_next(__u32 index, void *unused)
{
	(void)index, (void)unused;
	return walk_one_frame() != 0;
}

#ifdef __TARGET_ARCH_x86
#define USER_32_BIT_CODE_SEGMENT 0x23

static __always_inline void first_frame(const struct saved_registers *saved, struct frame *frame)
{
	const __u64 in_dwarf_order[] = { saved->ax,  saved->dx,	 saved->cx,  saved->bx,
					 saved->si,  saved->di,	 saved->bp,  saved->sp,
					 saved->r8,  saved->r9,	 saved->r10, saved->r11,
					 saved->r12, saved->r13, saved->r14, saved->r15 };

	__builtin_memcpy(frame->registers, in_dwarf_order, sizeof(in_dwarf_order));
	frame->pc = saved->ip;
	frame->known = REGISTER_BIT(REGISTER_PC) - 1;
	frame->word_size = (__u16)saved->cs == USER_32_BIT_CODE_SEGMENT ? 4 : 8;
}
#else
#define PSTATE_32_BIT 0x10

static __always_inline void first_frame(const struct saved_registers *saved, struct frame *frame)
{
	__builtin_memcpy(frame->registers, saved->x, sizeof(saved->x));
	frame->pc = saved->pc;
	frame->known = saved->pstate & PSTATE_32_BIT ? 0 : ~0U;
	frame->word_size = 8;
}
#endif

/* Returns whether the chain is as good as it will get. */
static __always_inline int walk_stack(struct scratch *walk, struct task_struct *task,
				      struct bpf_publication *publication)
{
	struct frame *frame = &walk->frame;

	walk->chain.generation = arena_word(walk->snapshot.offset + SNAPSHOT_GENERATION);
	if (!walk->snapshot.epoch || arena_word(ARENA_EPOCH) != walk->snapshot.epoch ||
	    bpf_probe_read_kernel(&walk->saved, sizeof(walk->saved),
				  (void *)bpf_task_pt_regs(task)))
		return 0;
	first_frame(&walk->saved, frame);
	frame->pc_mask = settings.pc_mask;
	frame->is_exact = 1;
	frame->is_guessed = frame->by_frame_pointer = 0;
	walk->stack.start = 1; // which no block has
	walk->cache_start = bpf_get_smp_processor_id() << BPF_CACHE_BITS;
	walk->needs_user_space = 0;

	bpf_loop(settings.max_depth + 1, walk_next, 0, 0);
	walk->chain.is_guessed = frame->is_guessed;
	if (walk->needs_user_space)
		return 0;
	return walk->chain.end == WALK_WHOLE || walk->chain.end == WALK_TOO_DEEP ||
	       (publication && publication->failures++ >= FAILURES_TO_RETRY);
}

/* As our PID namespace numbers it; 0 for a process outside. */
static __always_inline __u32 pid_of(struct task_struct *task)
{
	if (!settings.pid_namespace)
		return BPF_CORE_READ(task, tgid);

	struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);
	__u32 level = BPF_CORE_READ(pid, level);
	const char *numbers = (const char *)pid + bpf_core_field_offset(pid->numbers);

	for (__u32 i = 0; i <= level && i <= MAX_PID_NAMESPACE_LEVEL; i++) {
		struct upid *number =
			(struct upid *)(numbers + i * bpf_core_type_size(struct upid));

		if (BPF_CORE_READ(number, ns, ns.inum) == settings.pid_namespace)
			return BPF_CORE_READ(number, nr);
	}
	return 0;
}

static __always_inline int is_in_scope(const struct bpf_member *member)
{
	if (settings.scope == SCOPE_MEMBERS)
		return member && !member->awaits_exec;
	return settings.scope == SCOPE_EVERYTHING || bpf_current_task_under_cgroup(&cgroup, 0) == 1;
}

/* What user space has published for @pid, unless it is about an earlier program. */
static __always_inline struct bpf_publication *publication_of(__u32 pid,
							      const struct bpf_member *member)
{
	struct bpf_publication *publication = element(&published, pid);

	return publication && (!member || publication->as_of >= member->since) ? publication : 0;
}

static __always_inline struct arena_place snapshot_of(const struct bpf_publication *publication,
						      const struct bpf_member *member)
{
	if (publication)
		return publication->snapshot;
	return member ? member->inherited : (struct arena_place){ 0 };
}

SEC("perf_event")
int on_sample(struct bpf_perf_event_data *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 pid = settings.pid_namespace ? pid_of(task) : (__u32)task->tgid;
	const struct bpf_member *member = element(&members, pid);

	if (!is_in_scope(member))
		return DROP_SAMPLE;

	struct scratch *walk = element(&scratches, 0);
	if (!settings.max_depth || !walk)
		return KEEP_SAMPLE;

	struct bpf_publication *publication = publication_of(pid, member);
	struct bpf_chain *chain = &walk->chain;

	walk->snapshot = snapshot_of(publication, member);
	chain->event = bpf_get_attach_cookie(context);
	chain->generation = chain->count = chain->is_guessed = 0;
	chain->end = WALK_WHOLE; // as for a task that has no user stack
	if (task->mm && !(task->flags & PF_KTHREAD) && !walk_stack(walk, task, publication))
		return KEEP_SAMPLE;

	__u64 count = chain->count;
	barrier_var(count);
	if (count > BPF_MAX_FRAMES)
		return KEEP_SAMPLE;

	long err = bpf_perf_event_output(context, &outputs, BPF_F_CURRENT_CPU, &chain->event,
					 offsetof(struct bpf_chain, pcs) -
						 offsetof(struct bpf_chain, event) + 8 * count);
	// A full ring has counted the loss, and has no room for a copy either.
	return settings.keeps_copies || (err && err != -ENOSPC) ? KEEP_SAMPLE : DROP_SAMPLE;
}

static __always_inline void admit(__u32 pid, struct arena_place inherited)
{
	struct bpf_member member = { .since = bpf_ktime_get_ns(), .inherited = inherited };
	__u64 *refused = element(&arena, ARENA_MEMBERS_REFUSED);

	if (pid && bpf_map_update_elem(&members, &pid, &member, BPF_ANY) && refused)
		__sync_fetch_and_add(refused, 1);
}

/* Raw tracepoints, since a program on a tracepoint's perf event would affect its other users. */
SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *parent = (void *)context->args[0], *child = (void *)context->args[1];

	if (BPF_CORE_READ(child, pid) != BPF_CORE_READ(child, tgid))
		return 0;

	__u32 parent_pid = pid_of(parent), pid = pid_of(child);
	const struct bpf_member *member = element(&members, parent_pid);

	if (settings.follows_children && is_in_scope(member))
		admit(pid, snapshot_of(publication_of(parent_pid, member), member));
	else
		bpf_map_delete_elem(&members, &pid); // the number may have been a member's
	return 0;
}

static __always_inline int has_wanted_name(void)
{
	char name[BPF_NAME_SIZE] = { 0 };
	int difference = 0;

	if (!settings.name[0] || bpf_get_current_comm(name, sizeof(name)))
		return 0;
	for (int i = 0; i < BPF_NAME_SIZE; i++)
		difference |= name[i] ^ settings.name[i];
	return !difference;
}

SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args *context)
{
	__u32 pid = pid_of((void *)context->args[0]);
	const struct bpf_member *member = element(&members, pid);

	if (member || is_in_scope(member) || has_wanted_name())
		admit(pid, (struct arena_place){ 0 });
	return 0;
}

char program_license[] SEC("license") = "GPL";
