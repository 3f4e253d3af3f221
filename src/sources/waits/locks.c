#include "src/sources/waits/locks.h"

#include <fnmatch.h>
#include <linux/futex.h>

#include "symbolize/demangle.h"

#define SEARCHED_FRAMES 16 // of user space, from the innermost
#define CONTENDED_MUTEX 2
#define MAX_RWLOCK_FUTEX 3     // glibc's two futexes for waiting hold no more than this
#define GLIBC_RWLOCK_FUTEXES 8 // their offset in the lock
#define RUST_WRITERS_FUTEX 4

#define PYTHON_STATE "_PyRuntime" // whose condition variables are the GIL's

/* What a thread waits for. The order matters: where a stack has several kinds, locks win. */
enum site_kind {
	SITE_UNSEEN, // the stack has not been examined yet
	SITE_UNKNOWN,
	SITE_IDLE,
	SITE_MUTEX,
	SITE_GLIBC_RWLOCK,
	SITE_RUST_WRITER,
	// Each thread waits on a futex of its own, so the address says nothing about the lock.
	SITE_MONITOR,
	SITE_PARKED,
};

/* Patterns for mangled names. A lock is often built on a condition variable, so locks win. */
static const struct {
	const char *pattern;
	enum site_kind kind;
} functions[] = {
	{ "*@(pthread_mutex_*lock|lll_*lock_wait|mtx_*lock|lock_contended|read_contended)*",
	  SITE_MUTEX },
	{ "*pthread_rwlock_*lock*", SITE_GLIBC_RWLOCK },
	{ "*write_contended*", SITE_RUST_WRITER },
	{ "*ObjectMonitor*[eE]nter*", SITE_MONITOR },
	{ "*java.util.concurrent.locks.*Lock.@(lock|tryLock|readLock|writeLock)*", SITE_PARKED },
	{ "*@(parking_lot*lock_*slow|absl*Mutex*LockSlow|_PyMutex_LockTimed)*", SITE_PARKED },
	{ "*@(pthread_cond_|cnd_|sem_|pthread_*join|barrier|[cC]ondvar|[pP]ark|notesleep|"
	  "notetsleep)*",
	  SITE_IDLE },
};

/* The functions that a lock is made of, which are passed over in search of the one that uses it. */
static const char machinery[] = "*@(java.util.concurrent.|parking_lot|lock_api|absl|_PyMutex)*";

void locks_init(struct locks *locks, struct profile *profile, struct files *files)
{
	*locks = (struct locks){ profile };
	lock_names_init(&locks->names, files);
}

void locks_deinit(struct locks *locks)
{
	vector_deinit(&locks->sites);
	lock_names_deinit(&locks->names);
}

void locks_forget_stacks(struct locks *locks)
{
	locks->sites.count = 0;
}

static u32 location_at(const struct profile *profile, u32 stack)
{
	return profile->stacks.rows[stack].location;
}

static const char *name_at(const struct profile *profile, u32 stack)
{
	return profile_text(profile,
			    profile_function_at(profile, location_at(profile, stack))->name);
}

static enum site_kind kind_of_function(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (fnmatch(functions[i].pattern, name, FNM_EXTMATCH) == 0)
			return functions[i].kind;
	return SITE_UNKNOWN;
}

/*
 * Whether the frame on top of @stack can be the user of a lock of @kind. Java's stubs have no file.
 * A method that has no name must not be passed over, or the lock would be named after its caller.
 */
static bool is_user_of_lock(const struct profile *profile, u32 stack, enum site_kind kind)
{
	u32 location = location_at(profile, stack);
	const struct function *function = profile_function_at(profile, location);

	if (kind == SITE_MONITOR)
		return function->file ||
		       (!function->name &&
			profile_image_at(profile, location)->kind == IMAGE_RUNTIME);
	return fnmatch(machinery, name_at(profile, stack), FNM_EXTMATCH) != 0;
}

static string_id name_after_user(struct profile *profile, u32 stack, enum site_kind kind)
{
	const char *noun = kind == SITE_MONITOR ? "monitor" : "lock";

	while (stack && !is_user_of_lock(profile, stack, kind))
		stack = profile->stacks.rows[stack].caller;

	AUTO_FREE char *user = demangle(name_at(profile, stack), DEMANGLE_SMART);
	AUTO_FREE char *name = string_format("%s in %s", noun, *user ? user : "[unknown]");

	return profile_string(profile, name);
}

static struct wait_site examine(struct profile *profile, u32 stack)
{
	struct wait_site site = { SITE_UNKNOWN };

	for (int seen = 0; stack && seen < SEARCHED_FRAMES;
	     stack = profile->stacks.rows[stack].caller) {
		if (image_is_kernel(profile_image_at(profile, location_at(profile, stack))))
			continue;
		seen++;

		enum site_kind kind = kind_of_function(name_at(profile, stack));

		if (kind >= SITE_MONITOR)
			return (struct wait_site){ kind, name_after_user(profile, stack, kind) };
		if (kind > SITE_IDLE)
			return (struct wait_site){ kind };
		site.kind = MAX(site.kind, kind);
	}
	return site;
}

static bool is_mutex_by_value(const struct futex_wait *wait)
{
	u32 command = wait->operation & FUTEX_CMD_MASK;

	return command == FUTEX_LOCK_PI || wait->value == CONTENDED_MUTEX;
}

/* The readers and the writers of one lock wait on different words of it. */
static u64 address_of_lock(enum site_kind kind, const struct futex_wait *wait)
{
	if (kind == SITE_GLIBC_RWLOCK && wait->value <= MAX_RWLOCK_FUTEX)
		return wait->address / sizeof(u64) * sizeof(u64) - GLIBC_RWLOCK_FUTEXES;
	return kind == SITE_RUST_WRITER ? wait->address - RUST_WRITERS_FUTEX : wait->address;
}

string_id locks_find(struct locks *locks, const struct live_process *process, u32 stack,
		     const struct futex_wait *wait)
{
	vector_extend_to(&locks->sites, stack + 1);
	if (!locks->sites.items[stack].kind)
		locks->sites.items[stack] = examine(locks->profile, stack);

	struct wait_site site = locks->sites.items[stack];
	bool is_lock = site.kind == SITE_UNKNOWN ? is_mutex_by_value(wait) : site.kind != SITE_IDLE;

	if (site.name || (!is_lock && !process->has_runtime))
		return site.name;

	struct lock_name *name =
		lock_names_find(&locks->names, process, address_of_lock(site.kind, wait),
				wait->operation & FUTEX_PRIVATE_FLAG);

	if (name->symbol && string_after(name->symbol, PYTHON_STATE) && !is_lock)
		return profile_string(locks->profile, "GIL");
	if (!is_lock)
		return ID_NONE;

	AUTO_FREE char *text = lock_names_text(&locks->names, name);

	return profile_string(locks->profile, text);
}
