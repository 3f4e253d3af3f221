#include "events/record.h"

#include <sys/sysmacros.h>

/* The end of every record but a sample. */
struct trailer {
	u32 pid, tid;
	u64 time;
	u32 cpu, reserved;
	u64 id;
};

u64 record_event_id(const struct perf_event_header *header)
{
	const u64 *words = (const u64 *)header;
	size_t count = header->size / sizeof(*words);

	return count < 2 ? 0 : words[header->type == PERF_RECORD_SAMPLE ? 1 : count - 1];
}

static void decode_callchain(struct cursor *c, struct sample_record *sample)
{
	u64 count = cursor_u64(c);
	const u64 *entries = cursor_take(c, MIN(count, UINT32_MAX) * sizeof(*entries));
	struct addresses *part = NULL;

	for (u64 i = 0; entries && i < count; i++) {
		if (entries[i] < PERF_CONTEXT_MAX) {
			if (part)
				part->count++;
			continue;
		}
		// A second mark of user space is a wild frame pointer's doing.
		if (part == &sample->user_chain)
			return;
		part = entries[i] == PERF_CONTEXT_KERNEL ? &sample->kernel_chain
		       : entries[i] == PERF_CONTEXT_USER ? &sample->user_chain
							 : NULL;
		if (part)
			*part = (struct addresses){ .items = entries + i + 1 };
	}
}

static void decode_user_state(struct cursor *c, const struct sample_layout *layout,
			      struct sample_record *sample)
{
	u64 abi =
		layout->fields & PERF_SAMPLE_REGS_USER ? cursor_u64(c) : PERF_SAMPLE_REGS_ABI_NONE;

	if (abi != PERF_SAMPLE_REGS_ABI_NONE)
		sample->registers = cursor_take(c, layout->register_count * sizeof(u64));
	sample->is_32_bit = abi == PERF_SAMPLE_REGS_ABI_32;

	u64 room = layout->fields & PERF_SAMPLE_STACK_USER ? cursor_u64(c) : 0;
	if (room) {
		struct cursor reserved = cursor_split(c, room);

		sample->stack = cursor_split(&reserved, cursor_u64(c));
	}
}

static void decode_sample(struct cursor *c, u16 misc, const struct sample_layout *layout,
			  struct record *record)
{
	struct sample_record *sample = &record->sample;
	u16 mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;

	record->type = RECORD_SAMPLE;
	sample->mode = mode == PERF_RECORD_MISC_USER	 ? MODE_USER
		       : mode == PERF_RECORD_MISC_KERNEL ? MODE_KERNEL
							 : MODE_GUEST;
	cursor_take(c, sizeof(u64)); // the id
	sample->ip = cursor_u64(c);
	record->pid = cursor_u32(c);
	record->tid = record->writer = cursor_u32(c);
	record->time = cursor_u64(c);
	record->cpu = (u32)cursor_u64(c);
	if (layout->fields & PERF_SAMPLE_CALLCHAIN)
		decode_callchain(c, sample);
	if (layout->fields & PERF_SAMPLE_RAW)
		sample->raw = cursor_split(c, cursor_u32(c));
	decode_user_state(c, layout, sample);
}

static void decode_mmap(struct cursor *c, struct record *record)
{
	struct mmap_record *mmap = &record->mmap;

	record->type = RECORD_MMAP;
	record->pid = cursor_u32(c);
	record->tid = cursor_u32(c);
	mmap->start = cursor_u64(c);
	mmap->size = cursor_u64(c);
	mmap->offset = cursor_u64(c);

	u32 major = cursor_u32(c), minor = cursor_u32(c);
	mmap->device = makedev(major, minor);
	mmap->inode = cursor_u64(c);
	mmap->inode_generation = cursor_u64(c);
	cursor_take(c, 2 * sizeof(u32)); // protection and flags
	mmap->path = cursor_string(c);
}

static void decode_ksymbol(struct cursor *c, struct record *record)
{
	record->type = RECORD_KSYMBOL;
	record->ksymbol.start = cursor_u64(c);
	record->ksymbol.size = cursor_u32(c);
	cursor_take(c, sizeof(u16)); // its type
	if (!(cursor_u16(c) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER))
		record->ksymbol.name = cursor_string(c);
}

static void decode_other(struct cursor *c, const struct perf_event_header *header,
			 struct record *record)
{
	switch (header->type) {
	case PERF_RECORD_MMAP2:
		decode_mmap(c, record);
		break;
	case PERF_RECORD_COMM:
		record->type = RECORD_COMM;
		record->pid = cursor_u32(c);
		record->tid = cursor_u32(c);
		record->comm.name = cursor_string(c);
		record->comm.is_exec = header->misc & PERF_RECORD_MISC_COMM_EXEC;
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		record->type = header->type == PERF_RECORD_FORK ? RECORD_FORK : RECORD_EXIT;
		record->pid = cursor_u32(c);
		record->parent.pid = cursor_u32(c);
		record->tid = cursor_u32(c);
		record->parent.tid = cursor_u32(c);
		break;
	case PERF_RECORD_KSYMBOL:
		decode_ksymbol(c, record);
		break;
	case PERF_RECORD_LOST:
		record->type = RECORD_LOST;
		cursor_take(c, sizeof(u64)); // the id
		record->lost = cursor_u64(c);
		break;
	case PERF_RECORD_THROTTLE:
		record->type = RECORD_THROTTLE;
		break;
	default:
		break;
	}
}

bool record_decode(const struct perf_event_header *header, const struct sample_layout *layout,
		   struct record *ret)
{
	struct cursor c = cursor_over(header, header->size);

	memset(ret, 0, sizeof(*ret));
	cursor_take(&c, sizeof(*header));
	if (header->type == PERF_RECORD_SAMPLE) {
		decode_sample(&c, header->misc, layout, ret);
		return !c.failed;
	}

	struct cursor body = cursor_split(&c, cursor_left(&c) - sizeof(struct trailer));
	const struct trailer *trailer = cursor_take(&c, sizeof(*trailer));
	if (!trailer)
		return false;
	ret->time = trailer->time;
	ret->cpu = trailer->cpu;
	ret->writer = trailer->tid;
	decode_other(&body, header, ret);
	return !body.failed;
}
