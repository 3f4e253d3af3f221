#include "src/runtime/runtime_advice.h"

#include <fnmatch.h>

#include "base/text.h"
#include "events/procfs.h"

struct advice {
	const char *programs; // an fnmatch() pattern for the executable's name
	const char *flag;     // no advice if the command line or environment has this; or NULL
	const char *text;
	bool is_for_allocations;
};

static const struct advice advices[] = {
	{ "@(java|node|nodejs|dotnet|python3.+([0-9])t)", NULL,
	  "objects on this runtime's own heap are not seen, only what it takes from malloc, or "
	  "with --mmap from the kernel",
	  true },
	{ "dotnet", "PerfMapEnabled=", ".NET's code has no names; set DOTNET_PerfMapEnabled=1" },
	{ "@(perl|lua)*([0-9.])", NULL,
	  "the functions of an interpreted language are not shown, only those of its interpreter" },
};

void runtime_advice_give(u32 pid, const char *executable, bool has_allocations, u32 *told,
			 const struct notes *notes)
{
	for (size_t i = 0; i < ARRAY_SIZE(advices) && executable; i++) {
		const struct advice *advice = &advices[i];

		if ((*told & 1U << i) || (advice->is_for_allocations && !has_allocations) ||
		    fnmatch(advice->programs, path_base(executable), FNM_EXTMATCH) ||
		    (advice->flag && procfs_was_given(pid, advice->flag, true)))
			continue;
		*told |= 1U << i;
		note(notes, "%s", advice->text);
	}
}
