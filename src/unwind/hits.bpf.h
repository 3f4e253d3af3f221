/* Builds the record of a hit, as bpf_hits.h describes it, and sends it. A part of walker.bpf.c. */
#pragma once

#include "src/unwind/scope.bpf.h"
#include "src/unwind/walk.bpf.h"

#define PAGE 4096
#define MAX_BODY (60 * 1024) // a record's size has 16 bits
#define MAX_STACK_SPAN (64 << 20)
#define ABOVE_STACK_TOP 64

// clang-format off
struct { MAP(BPF_MAP_TYPE_PERF_EVENT_ARRAY, 0, __u32); } hit_outputs SEC(".maps");
// clang-format on

/* The mask is for the verifier; a body is shorter, and has a page and more to spare behind it. */
static __always_inline void *body_end(struct scratch *work)
{
	__u64 used = work->used;

	barrier_var(used);
	return &work->body[used & 0xffff];
}

static __always_inline void add_value(struct scratch *work, __u64 value)
{
	__builtin_memcpy(__builtin_assume_aligned(body_end(work), 8), &value, sizeof(value));
	work->used += sizeof(value);
	work->hit.value_count++;
}

static __always_inline void count_loss(void)
{
	__u64 *lost = element(&arena, ARENA_HITS_LOST);

	if (lost)
		__sync_fetch_and_add(lost, 1);
}

/* Takes a scratch that nothing else on this CPU is using, until hit_send(). */
static __always_inline struct scratch *hit_begin(enum hit_kind kind, __u32 probe, __u32 tid)
{
	__u32 first = bpf_get_smp_processor_id() * BPF_SLOTS_WITH_HITS;

	for (__u32 slot = first + 1, i = 1; i < BPF_SLOTS_WITH_HITS; slot++, i++) {
		struct scratch *work = element(&scratches, slot);

		if (!work || __sync_lock_test_and_set(&work->is_taken, 1))
			continue;
		work->slot = slot;
		work->used = work->skips_to_caller = 0;
		work->hit = (struct bpf_hit){ .kind = kind, .probe = probe, .tid = tid };
		return work;
	}
	count_loss();
	return 0;
}

static __always_inline void hit_add_kernel_stack(void *context, struct scratch *work)
{
	long size = bpf_get_stack(context, body_end(work), 8 * BPF_MAX_KERNEL_FRAMES, 0);

	work->hit.kernel_count = size > 0 ? (__u64)size / 8 : 0;
	work->used += 8 * work->hit.kernel_count;
}

/* A first thread's stack ends at its arguments, and any other's at its thread-local storage. */
static __always_inline __u64 used_stack(struct task_struct *task, __u64 sp)
{
	__u64 to_arguments = BPF_CORE_READ(task, mm, start_stack) - sp,
	      to_storage = thread_pointer(task) - sp;
	__u64 span = to_arguments < to_storage ? to_arguments : to_storage;

	return span < MAX_STACK_SPAN ? (span + ABOVE_STACK_TOP) & ~7ULL : MAX_STACK_SPAN;
}

/* Only what is in use, as a hot probe makes many copies before the tables arrive. */
__noinline int copy_stack(__u32 slot)
{
	struct scratch *work = element(&scratches, slot);

	if (!work)
		return 0;

	__u64 at = SAVED_SP(&work->saved), left = used_stack(bpf_get_current_task_btf(), at);

	bpf_probe_read_kernel(body_end(work), sizeof(work->saved), &work->saved);
	work->used += 8 * BPF_SAVED_WORDS;
	for (int i = 0; i < MAX_BODY / PAGE && left && work->used + PAGE <= MAX_BODY; i++) {
		__u64 size = PAGE - at % PAGE;

		size = size < left ? size : left;
		barrier_var(size);
		if (size > PAGE || bpf_probe_read_user(body_end(work), size, (void *)at))
			break;
		at += size;
		left -= size;
		work->used += size;
		work->hit.stack_bytes += size;
	}
	return 0;
}

/* The current task's. This is the last part of a record. */
__noinline int hit_add_user_stack(__u32 slot)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct scratch *work = element(&scratches, slot);

	if (!work || !has_user_stack(task) || !read_registers(work, task))
		return 0;
	if (work->skips_to_caller)
		step_to_caller(&work->saved, work->skips_to_caller == SKIP_FROM_ENTRY);
	work->hit.ip = SAVED_PC(&work->saved);
	if (!settings.wants_hit_stacks)
		return 0;

	__u32 pid = pid_of(task);
	const struct bpf_member *member = element(&members, pid);
	struct bpf_publication *publication = publication_of(pid, member);

	work->snapshot = snapshot_of(publication, member);
	if (settings.max_depth && walk_stack(work, publication)) {
		work->hit.flags |= HIT_HAS_CHAIN;
		work->used += 8 * work->chain.count;
	} else {
		work->hit.flags |= HIT_HAS_COPY;
		copy_stack(slot);
	}
	return 0;
}

static __always_inline void hit_send(void *context, struct scratch *work)
{
	__u64 used = work->used;

	bpf_get_current_comm(work->hit.comm, sizeof(work->hit.comm));
	barrier_var(used);

	// A full ring counts its own losses.
	long err = used > MAX_BODY
			   ? -E2BIG
			   : bpf_perf_event_output(
				     context, &hit_outputs, BPF_F_CURRENT_CPU, &work->hit.kind,
				     offsetof(struct scratch, body) -
					     offsetof(struct scratch, hit.kind) + used);
	if (err && err != -ENOSPC)
		count_loss();
	work->is_taken = 0;
}
