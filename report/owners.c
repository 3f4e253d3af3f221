#include "report/owners.h"

#include "base/text.h"
#include "profile/cgroup_name.h"
#include "symbolize/kernel.h"

const char *const split_names[] = {
	"application", "process", "thread",  "comm",  "title",
	"cgroup",      "cpu",	  "syscall", "state", NULL,
};

void owners_deinit(struct owners *owners)
{
	vector_deinit(&owners->known);
}

static const char *function_name(const struct profile *profile, u32 stack)
{
	return profile_text(
		profile, profile_function_at(profile, profile->stacks.rows[stack].location)->name);
}

static bool dispatches_system_calls(const char *name)
{
	return STRING_AFTER_ANY(name, "x64_sys_call", "ia32_sys_call", "do_syscall_64",
				"invoke_syscall");
}

/* The system call that @name serves, or NULL. Its entry may have left the stack by a tail call. */
static const char *system_call_of(const char *name, const char *caller)
{
	const char *call = STRING_AFTER_ANY(name, "__x64_sys_", "__arm64_sys_", "__ia32_sys_",
					    "__do_sys_", "__se_sys_");

	if (!dispatches_system_calls(caller))
		return NULL;
	if (string_equal(name, "ksys_mmap_pgoff"))
		return "mmap";
	return call ?: STRING_AFTER_ANY(name, "ksys_", "__sys_", "do_sys_");
}

/* The innermost way into the kernel, since an interrupt is not the work of what it interrupts. */
static char *kernel_activity(const struct profile *profile, const struct sample *sample)
{
	bool is_in_call = false, is_in_kernel = false;

	for (u32 stack = sample->stack; stack; stack = profile->stacks.rows[stack].caller) {
		const char *name = function_name(profile, stack);
		const char *call = system_call_of(
			name, function_name(profile, profile->stacks.rows[stack].caller));

		if (!image_is_kernel(
			    profile_image_at(profile, profile->stacks.rows[stack].location)))
			break;
		is_in_kernel = true;
		if (call)
			return string_copy_start(call, strcspn(call, "."));
		if (STRING_AFTER_ANY(name, "asm_exc_page_fault", "exc_page_fault", "do_mem_abort",
				     "el0_da", "el0_ia"))
			return string_copy("[page fault]");
		if (kernel_is_interrupt_entry(name))
			return string_copy("[interrupt]");
		if (STRING_AFTER_ANY(name, "do_idle", "cpu_startup_entry"))
			return string_copy("[idle]");
		is_in_call |= dispatches_system_calls(name) ||
			      STRING_AFTER_ANY(name, "entry_SYSCALL", "el0_svc");
	}
	return string_copy(is_in_call	  ? "[system call entry]"
			   : is_in_kernel ? "[kernel]"
					  : "[user]");
}

static char *label_of(const struct profile *profile, enum split split, const struct sample *sample)
{
	const struct thread *thread = &profile->threads.rows[sample->thread];
	const struct process *process = profile_process_of(profile, sample->thread);
	const char *comm = profile_text(profile, thread->comm);

	switch (split) {
	case SPLIT_PROCESS:
		return string_format("%s/%d",
				     process->executable
					     ? path_base(profile_text(profile, process->executable))
					     : comm,
				     (s32)process->pid);
	case SPLIT_THREAD:
		return string_format("%s/%d", comm, (s32)thread->tid);
	case SPLIT_TITLE:
		return string_copy(thread->title ? profile_text(profile, thread->title) : comm);
	case SPLIT_CGROUP:
		return cgroup_label(profile_text(profile, thread->cgroup));
	case SPLIT_CPU:
		return string_format("cpu%u", sample->cpu);
	case SPLIT_STATE:
		return string_copy(state_names[sample->state]);
	case SPLIT_SYSCALL:
		return kernel_activity(profile, sample);
	case SPLIT_APPLICATION:
		return string_copy(
			profile_text(profile, profile_application_of(profile, sample->thread)));
	default:
		return string_copy(comm);
	}
}

string_id owners_find(struct owners *owners, const struct sample *sample)
{
	enum split split = owners->split;
	u32 key = split == SPLIT_CPU	   ? (u16)sample->cpu
		  : split == SPLIT_STATE   ? sample->state
		  : split == SPLIT_SYSCALL ? sample->stack
					   : sample->thread;

	// Text may name no thread, and then has the comm as its first frame if at all.
	if (split == SPLIT_NONE || (split == SPLIT_COMM && !sample->thread))
		return ID_NONE;
	vector_extend_to(&owners->known, key + 1);
	if (!owners->known.items[key]) {
		AUTO_FREE char *label = label_of(owners->profile, split, sample);

		owners->known.items[key] =
			profile_string(owners->profile, *label ? label : "[unknown]");
	}
	return owners->known.items[key];
}
