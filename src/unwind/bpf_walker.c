#include "src/unwind/bpf_walker.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/embed.h"
#include "src/unwind/arch.h"

#define FIRST_PID_NAMESPACE 0xeffffffc

EMBED(walker_object, "src/unwind/walker.bpf.o");

struct bpf_walker {
	struct bpf_object *object;
	int members, published, outputs, on_sample;
	VECTOR(int) links;
	struct arena arena;
};

const char *bpf_walker_obstacle(void)
{
	if (access("/sys/kernel/btf/vmlinux", F_OK))
		return "needs a kernel with BTF (CONFIG_DEBUG_INFO_BTF)";
	return NULL;
}

static struct bpf_map *map_named(const struct bpf_walker *walker, const char *name)
{
	return bpf_object__find_map_by_name(walker->object, name);
}

static int program_named(const struct bpf_walker *walker, const char *name)
{
	return bpf_program__fd(bpf_object__find_program_by_name(walker->object, name));
}

static int configure(struct bpf_walker *walker, const struct bpf_walker_config *config)
{
	struct bpf_settings settings = {
		.pc_mask = arch_pc_mask(),
		.scope = config->scope,
		.follows_children = config->follows_children,
		.max_depth = MIN(config->max_depth, BPF_MAX_FRAMES),
		.keeps_copies = config->keeps_copies,
	};
	int cpus = libbpf_num_possible_cpus();
	struct stat namespace;

	if (stat("/proc/self/ns/pid", &namespace) == 0 && namespace.st_ino != FIRST_PID_NAMESPACE)
		settings.pid_namespace = namespace.st_ino;
	// The kernel has only the start of a longer name, which other programs may share.
	if (config->process_name && strlen(config->process_name) < BPF_NAME_SIZE)
		memcpy(settings.name, config->process_name, strlen(config->process_name));
	if (cpus < 0)
		return cpus;

	bpf_map__set_max_entries(map_named(walker, "arena"), config->arena_size / sizeof(u64));
	bpf_map__set_max_entries(map_named(walker, "rule_cache"),
				 config->max_depth ? cpus << BPF_CACHE_BITS : 1);
	return bpf_map__set_initial_value(map_named(walker, ".rodata.settings"), &settings,
					  sizeof(settings));
}

static int keep_link(struct bpf_walker *walker, int link)
{
	if (link >= 0)
		vector_push(&walker->links, link);
	return MIN(link, 0);
}

static int set_to_work(struct bpf_walker *walker, const struct bpf_walker_config *config)
{
	void *memory = mmap(NULL, config->arena_size, PROT_READ | PROT_WRITE, MAP_SHARED,
			    bpf_map__fd(map_named(walker, "arena")), 0);

	if (memory == MAP_FAILED)
		return -errno;
	arena_init(&walker->arena, memory, config->arena_size);
	walker->members = bpf_map__fd(map_named(walker, "members"));
	walker->published = bpf_map__fd(map_named(walker, "published"));
	walker->outputs = bpf_map__fd(map_named(walker, "outputs"));
	walker->on_sample = program_named(walker, "on_sample");

	int err = config->scope == SCOPE_CGROUP
			  ? bpf_map_update_elem(bpf_map__fd(map_named(walker, "cgroup")),
						&(u32){ 0 }, &config->cgroup_fd, BPF_ANY)
			  : 0;
	if (!err)
		err = keep_link(walker, bpf_raw_tracepoint_open("sched_process_fork",
								program_named(walker, "on_fork")));
	return err
		       ?: keep_link(walker,
				    bpf_raw_tracepoint_open("sched_process_exec",
							    program_named(walker, "on_exec")));
}

int bpf_walker_create(const struct bpf_walker_config *config, struct bpf_walker **ret,
		      struct error *error)
{
	if (bpf_walker_obstacle())
		return fail(error, -ENOTSUP, "%s", bpf_walker_obstacle());
	if (!getenv("LIBBPF_LOG_LEVEL"))
		libbpf_set_print(NULL);

	struct bpf_walker *walker = NEW(struct bpf_walker);
	walker->object =
		bpf_object__open_mem(walker_object, walker_object_end - walker_object, NULL);

	int err = walker->object ? configure(walker, config) : -errno;
	if (!err && !(err = bpf_object__load(walker->object)) &&
	    !(err = set_to_work(walker, config))) {
		*ret = walker;
		return 0;
	}
	bpf_walker_destroy(walker);
	if (err == -EPERM)
		return fail(error, err,
			    "was not allowed to load, as in a container or under lockdown");
	return fail(error, err,
		    "did not load (%s); it needs Linux 5.17, and LIBBPF_LOG_LEVEL=warn shows why",
		    strerror(-err));
}

void bpf_walker_destroy(struct bpf_walker *walker)
{
	if (!walker)
		return;
	vector_each(link, &walker->links)
		close(*link);
	vector_deinit(&walker->links);
	if (walker->arena.words)
		munmap(walker->arena.words, walker->arena.capacity * sizeof(u64));
	bpf_object__close(walker->object);
	free(walker);
}

int bpf_walker_watch(struct bpf_walker *walker, u32 event, int event_fd)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = event);

	return keep_link(walker,
			 bpf_link_create(walker->on_sample, event_fd, BPF_PERF_EVENT, &options));
}

int bpf_walker_send_through(struct bpf_walker *walker, u32 cpu, int event_fd)
{
	return bpf_map_update_elem(walker->outputs, &cpu, &event_fd, BPF_ANY);
}

int bpf_walker_admit(struct bpf_walker *walker, u32 pid, bool awaits_exec)
{
	int err = bpf_map_update_elem(walker->members, &pid,
				      &(struct bpf_member){ .awaits_exec = awaits_exec },
				      BPF_NOEXIST);

	return err == -EEXIST ? 0 : err;
}

bool bpf_walker_has_member(const struct bpf_walker *walker, u32 pid)
{
	struct bpf_member member;

	return bpf_map_lookup_elem(walker->members, &pid, &member) == 0;
}

struct arena *bpf_walker_arena(struct bpf_walker *walker)
{
	return &walker->arena;
}

void bpf_walker_publish(struct bpf_walker *walker, u32 pid, struct arena_place snapshot, u64 as_of)
{
	bpf_map_update_elem(walker->published, &pid,
			    &(struct bpf_publication){ as_of, .snapshot = snapshot }, BPF_ANY);
}

/* Not on exit, since a process has much to do after the kernel's last word on it. */
static void sweep_map(int map)
{
	AUTO_VECTOR id_vector pids = { 0 };
	u32 pid;

	// The listing starts over if its place is deleted, hence the bound.
	while (pids.count < BPF_MAX_PROCESSES &&
	       bpf_map_get_next_key(map, pids.count ? vector_last(&pids) : NULL, &pid) == 0)
		vector_push(&pids, pid);
	vector_each(gone, &pids)
		if (kill((pid_t)*gone, 0) && errno == ESRCH)
			bpf_map_delete_elem(map, gone);
}

u64 bpf_walker_sweep(struct bpf_walker *walker)
{
	sweep_map(walker->members);
	sweep_map(walker->published);
	return __atomic_load_n(&walker->arena.words[ARENA_MEMBERS_REFUSED], __ATOMIC_RELAXED);
}
