// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * All BPF programs are one object, since they share the stack walker and its maps. The build adds
 * the event sources' kernel halves with -include, and the loader leaves out what a run does not
 * need.
 *
 * on_sample() runs for every sample on every CPU. It drops the samples of other processes, and
 * sends the target's itself, with their stacks. It lets the kernel write a sample only if the run
 * does not use the BPF walker.
 */
#include "src/bpf/hit_writer.bpf.h"
#include "src/bpf/pacing.bpf.h"

enum verdict {
	DROP_SAMPLE,
	KEEP_SAMPLE,
};

// clang-format off
struct { MAP(BPF_MAP_TYPE_PERF_EVENT_ARRAY, 0, __u32); } outputs SEC(".maps");
struct { MAP(BPF_MAP_TYPE_PERF_EVENT_ARRAY, 0, __u32); } urgent_outputs SEC(".maps");
// clang-format on

#define NANOSECONDS_BETWEEN_URGENT_SAMPLES 4000000

/*
 * A stack is copied for lack of a mapping or an unwind table. Later stacks are copied too, until
 * user space supplies it. But some processes need copies for good, so the wakeups are limited.
 */
static __always_inline int is_urgent(struct scratch *walk)
{
	const struct bpf_sample *sample = &walk->sample;

	if (walk->used ==
	    sizeof(*sample) + sample->title_bytes + sample->interpreted_bytes + sample->frame_bytes)
		return 0;

	__u64 now = bpf_ktime_get_ns();

	if (now - walk->woke_reader_at < NANOSECONDS_BETWEEN_URGENT_SAMPLES)
		return 0;
	walk->woke_reader_at = now;
	return 1;
}

/*
 * The context of a precise sample has the event's pc among the interrupt's registers. Our output
 * would walk the kernel's stack from that mix, whereas the kernel's own sample has a sound chain.
 */
static __always_inline int is_precise_in_kernel(struct bpf_perf_event_data *context)
{
	return (settings.precise_events >> bpf_get_attach_cookie(context) % 64 & 1) &&
	       (__s64)SAVED_PC((struct saved_registers *)context) < 0;
}

SEC("perf_event")
int on_sample(struct bpf_perf_event_data *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 pid = settings.pid_namespace ? pid_of(task) : (__u32)task->tgid;
	const struct bpf_member *member = element(&members, pid);

	if (!is_in_scope(member) || !pacing_keeps(bpf_get_attach_cookie(context), task))
		return DROP_SAMPLE;

	__u32 slot = bpf_get_smp_processor_id() * (settings.has_hits ? BPF_SLOTS_WITH_HITS : 1);
	struct scratch *walk = element(&scratches, slot);
	if (!settings.max_depth || !walk || is_precise_in_kernel(context))
		return KEEP_SAMPLE;

	// A task outside our PID namespace has PID 0, and nothing could unwind its stack.
	int has_stack = pid && has_user_stack(task);

	if (has_stack && !read_registers(walk, task))
		return KEEP_SAMPLE;
	walk->slot = slot;
	walk->used = 0;
	walk->sample.event = bpf_get_attach_cookie(context);
	walk->sample.period = pacing_period(walk->sample.event);
	set_process(walk, pid, member);
	add_sample(slot, has_stack);

	int wakes_reader = is_urgent(walk);
	__u64 size = walk->used - offsetof(struct bpf_sample, event);

	barrier_var(size);
	if (size > MAX_BODY)
		return KEEP_SAMPLE;

	void *record = walk->body + offsetof(struct bpf_sample, event);
	long err = bpf_perf_event_output(context, wakes_reader ? (void *)&urgent_outputs : &outputs,
					 BPF_F_CURRENT_CPU, record, size);

	// If the ring buffer is full, the kernel has counted the loss, and a copy would not fit
	// either.
	return settings.keeps_copies || (err && err != -ENOSPC) ? KEEP_SAMPLE : DROP_SAMPLE;
}

char program_license[] SEC("license") = "GPL";
