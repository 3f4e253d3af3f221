/* The part of bpf_walker.h that loads the programs and attaches them. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/linux.h"
#include "base/text.h"
#include "events/procfs.h"
#include "src/bpf/bpf_walker_state.h"
#include "src/bpf/kernel_btf.h"
#include "src/bpf/walker_object.h"
#include "src/unwind/arch.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"
#define MAX_KERNEL_BTF (64 * MIB)

// clang-format off
static const char *const core_maps[CORE_MAP_COUNT + 1] = {
	[CORE_SETTINGS] = ".rodata.settings",
	[CORE_ARENA] = "arena",
	[CORE_MEMBERS] = "members",
	[CORE_PUBLISHED] = "published",
	[CORE_CGROUP] = "cgroup",
	[CORE_PACES] = "paces",
	[CORE_THINNINGS] = "thinnings",
	[CORE_OUTPUTS] = "outputs",
	[CORE_URGENT_OUTPUTS] = "urgent_outputs",
	[CORE_RULE_CACHE] = "rule_cache",
	[CORE_SCRATCHES] = "scratches",
	[CORE_DEFINED_KEYS] = "defined_keys",
	[CORE_DEFINITIONS] = "definitions",
	[CORE_HIT_OUTPUTS] = "hit_outputs",
	[CORE_COPY_STATES] = "copy_states",
	[CORE_SENT_BLOCKS] = "sent_blocks",
	[CORE_SITES] = "sites",
	[CORE_COSTS] = "costs",
	[CORE_PROGRESS] = "progress",
	[CORE_STEPPED] = "stepped",
};
// clang-format on

static const char sample_program[] = "on_sample";
static const char *const core_programs[] = { sample_program, "on_fork", "on_exec", NULL };

// The programs in src/probe/overhead/windows.bpf.h, which time the threads that probes slow down.
static const char *const timing_programs[] = { "time_switch", "time_new_thread", NULL };

/*
 * The newest helpers that the programs call came with Linux 5.15. Distributions backport them, so
 * an older kernel is asked: its BTF names its helpers, and needs no privilege to read.
 */
static bool has_helpers(void)
{
	static const char *const newest[] = { "BPF_FUNC_get_attach_cookie",
					      "BPF_FUNC_task_pt_regs" };
	AUTO_VECTOR byte_buffer types = { 0 };

	if (linux_version() >= LINUX(5, 15, 0))
		return true;

	AUTO_CLOSE int fd = open(KERNEL_BTF, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || file_read_all(fd, MAX_KERNEL_BTF, &types))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(newest); i++)
		if (!memmem(types.items, types.count, newest[i], strlen(newest[i])))
			return false;
	return true;
}

const char *bpf_walker_obstacle(void)
{
	AUTO_FREE char *lockdown = kernel_file_text("/sys/kernel/security/lockdown");

	if (access(KERNEL_BTF, F_OK))
		return "needs a kernel with BTF (CONFIG_DEBUG_INFO_BTF)";
	if (!has_helpers())
		return "needs the BPF helpers of Linux 5.15, which this kernel lacks";
	if (linux_may_freeze_on_user_reads(linux_version()))
		return "could freeze this kernel, through a fault that Linux 6.1.36 and 6.3.10 "
		       "mend";
	if (lockdown && strstr(lockdown, "[confidentiality]"))
		return "cannot read the kernel's memory under lockdown=confidentiality";
	return NULL;
}

/* The descriptor of the program @name, or of its relay if it has one. -ENOENT if not loaded. */
static int program_fd(const struct bpf_walker *walker, const char *name)
{
	vector_each(relay, &walker->relays)
		if (string_equal(relay->name, name))
			return relay->fd;
	vector_each(program, &walker->programs)
		if (string_equal(bpf_program__name(*program), name))
			return bpf_program__fd(*program);
	return -ENOENT;
}

static int fail_missing(const char *name, struct error *error)
{
	return fail(error, -ENOENT, "has no program or map called '%s', which is a bug in opsample",
		    name);
}

static int select_program(struct bpf_walker *walker, const char *name, struct error *error)
{
	struct bpf_program *program = bpf_object__find_program_by_name(walker->object, name);

	if (!program)
		return fail_missing(name, error);
	bpf_program__set_autoload(program, true);
	vector_push(&walker->programs, program);
	return 0;
}

static int select_programs(struct bpf_walker *walker, const struct bpf_walker_config *config,
			   struct error *error)
{
	struct bpf_program *program;
	int err = 0;

	bpf_object__for_each_program(program, walker->object)
		bpf_program__set_autoload(program, false);
	for (const char *const *name = core_programs; *name; name++)
		err = err ?: select_program(walker, *name, error);
	for (const char *const *name = timing_programs; *name && config->measures_cost; name++)
		err = err ?: select_program(walker, *name, error);
	vector_each(name, &config->programs)
		err = err ?: select_program(walker, *name, error);
	return err;
}

/* Returns NULL and fills @error if the object has no such map. */
static struct bpf_map *select_map(struct bpf_walker *walker, const char *name, struct error *error)
{
	struct bpf_map *map = bpf_object__find_map_by_name(walker->object, name);

	if (map)
		bpf_map__set_autocreate(map, true);
	else
		fail_missing(name, error);
	return map;
}

/* libbpf makes a map of each section of constants. This one holds the plain `static const` data. */
static bool is_made_by_compiler(const struct bpf_map *map)
{
	const char *name = bpf_map__name(map);

	return string_ends_with(name, ".rodata") ||
	       STRING_AFTER_ANY(name, ".rodata.str", ".rodata.cst");
}

static int select_maps(struct bpf_walker *walker, const struct bpf_walker_config *config,
		       struct error *error)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, walker->object)
		bpf_map__set_autocreate(map, is_made_by_compiler(map));
	for (enum core_map id = 0; id < CORE_MAP_COUNT; id++)
		if (!(walker->maps[id] = select_map(walker, core_maps[id], error)))
			return -ENOENT;
	bpf_map__set_autocreate(walker->maps[CORE_SITES], config->has_sites);
	vector_each(name, &config->maps)
		if (!select_map(walker, *name, error))
			return -ENOENT;
	vector_each(constants, &config->constants) {
		if (!(map = select_map(walker, constants->section, error)))
			return -ENOENT;
		if (bpf_map__set_initial_value(map, constants->data, constants->size))
			return fail(error, -EINVAL,
				    "has another size for '%s', which is a bug in opsample",
				    constants->section);
	}
	return 0;
}

/* A map that the run does not use gets one entry, since loaded code may still refer to it. */
static void size_maps(struct bpf_walker *walker, const struct bpf_walker_config *config, u32 cpus)
{
	u32 slots = cpus * (config->has_hits ? BPF_SLOTS_WITH_HITS : 1);
	struct bpf_map **maps = walker->maps;

	bpf_map__set_max_entries(maps[CORE_ARENA], config->arena_size / sizeof(u64));
	bpf_map__set_max_entries(maps[CORE_PACES], MAX(config->event_count, 1));
	bpf_map__set_max_entries(maps[CORE_THINNINGS],
				 MAX(config->event_count * THINNING_SLOTS, 1));
	bpf_map__set_max_entries(maps[CORE_RULE_CACHE],
				 config->max_depth ? slots << BPF_CACHE_BITS : 1);
	bpf_map__set_max_entries(maps[CORE_SCRATCHES], slots);
	bpf_map__set_max_entries(maps[CORE_COPY_STATES], slots);
	bpf_map__set_max_entries(maps[CORE_SENT_BLOCKS],
				 config->has_hits ? cpus * BPF_COPY_BLOCKS : 1);
	if (!config->measures_cost) {
		bpf_map__set_max_entries(maps[CORE_PROGRESS], 1);
		bpf_map__set_max_entries(maps[CORE_STEPPED], 1);
	}
}

static int configure(struct bpf_walker *walker, const struct bpf_walker_config *config)
{
	struct bpf_settings settings = {
		.pc_mask = arch_pc_mask(),
		.pid_namespace = procfs_own_pid_namespace(),
		.scope = config->scope,
		.follows_children = config->follows_children,
		.max_depth = MIN(config->max_depth, BPF_MAX_FRAMES),
		.precise_events = config->precise_events,
		.keeps_copies = config->keeps_copies,
		.own_pid = getpid(),
		.has_hits = config->has_hits,
		.wants_hit_stacks = config->wants_hit_stacks,
		.measures_cost = config->measures_cost,
	};
	int cpus = libbpf_num_possible_cpus();

	// The kernel truncates a task's name, so a longer name could match other programs too. User
	// space finds those processes by itself.
	if (config->process_name && strlen(config->process_name) < BPF_NAME_SIZE)
		memcpy(settings.name, config->process_name, strlen(config->process_name));
	if (cpus < 0)
		return cpus;

	size_maps(walker, config, cpus);
	return bpf_map__set_initial_value(walker->maps[CORE_SETTINGS], &settings, sizeof(settings));
}

/* Whether the loaded @program has the walker in it, the only code to use the cache of rules. */
static bool walks_stacks(const struct bpf_walker *walker, const struct bpf_program *program)
{
	const struct bpf_insn *code = bpf_program__insns(program);

	for (size_t i = 0; i < bpf_program__insn_cnt(program); i++)
		if (code[i].code == (BPF_LD | BPF_IMM | BPF_DW) &&
		    code[i].src_reg == BPF_PSEUDO_MAP_FD &&
		    code[i].imm == map_fd(walker, CORE_RULE_CACHE))
			return true;
	return false;
}

static int make_relays(struct bpf_walker *walker)
{
	vector_each(program, &walker->programs) {
		struct relay relay;

		if (!walks_stacks(walker, *program))
			continue;

		int err = relay_init(&relay, *program);
		if (err)
			return err;
		vector_push(&walker->relays, relay);
	}
	return 0;
}

static int attach_to_tracepoints(struct bpf_walker *walker)
{
	vector_each(program, &walker->programs) {
		const char *name = string_after(bpf_program__section_name(*program), "raw_tp/");

		if (!name)
			continue;

		int link = bpf_raw_tracepoint_open(name,
						   program_fd(walker, bpf_program__name(*program)));
		if (link < 0)
			return link;
		vector_push(&walker->links, link);
	}
	return 0;
}

/* After the load: map the arena, fill in the cgroup, and attach to the raw tracepoints. */
static int finish_setup(struct bpf_walker *walker, const struct bpf_walker_config *config)
{
	void *memory = mmap(NULL, config->arena_size, PROT_READ | PROT_WRITE, MAP_SHARED,
			    map_fd(walker, CORE_ARENA), 0);

	if (memory == MAP_FAILED)
		return -errno;
	arena_init(&walker->arena, memory, config->arena_size);

	int err = 0;
	if (config->scope == SCOPE_CGROUP)
		err = bpf_map_update_elem(map_fd(walker, CORE_CGROUP), &(u32){ 0 },
					  &config->cgroup_fd, BPF_ANY);
	if (!err && config->max_depth && walker->loaded_runtimes != BPF_ALL_RUNTIMES)
		err = make_relays(walker);
	return err || config->is_trial ? err : attach_to_tracepoints(walker);
}

static int explain_failed_load(int err, struct error *error)
{
	if (err == -EPERM)
		return fail(error, err,
			    "was not allowed to load, as in a container or under lockdown");
	return fail(error, err, "did not load in this kernel (%s); LIBBPF_LOG_LEVEL=warn shows why",
		    strerror(-err));
}

/* Write the small copy of the kernel's BTF. If that fails, as under 'ulimit -f', use the whole. */
static int fill_kernel_types(const struct bpf_walker *walker)
{
	if (walker->kernel_types < 0 ||
	    kernel_btf_extract(bpf_object__btf(walker->object), walker->kernel_types) == 0)
		return 0;

	AUTO_CLOSE int original = open(KERNEL_BTF, O_RDONLY | O_CLOEXEC);

	return original < 0 || dup3(original, walker->kernel_types, O_CLOEXEC) < 0 ? -errno : 0;
}

static int load(struct bpf_walker *walker, const struct bpf_walker_config *config,
		struct error *error)
{
	walker->kernel_types = memfd_create("kernel types", MFD_CLOEXEC);
	walker->object = walker_object_open(walker->loaded_runtimes, walker->kernel_types);
	if (!walker->object)
		return explain_failed_load(-errno, error);

	int err = select_programs(walker, config, error) ?: select_maps(walker, config, error);
	if (err)
		return err;
	err = configure(walker, config);
	err = err ?: fill_kernel_types(walker);
	err = err ?: bpf_object__load(walker->object);
	err = err ?: finish_setup(walker, config);
	return err ? explain_failed_load(err, error) : 0;
}

static int create(const struct bpf_walker_config *config, u32 runtimes, struct bpf_walker **ret,
		  struct error *error)
{
	struct bpf_walker *walker = NEW(struct bpf_walker);

	walker->loaded_runtimes = walker->tried_runtimes = runtimes;

	int err = load(walker, config, error);

	if (err)
		bpf_walker_destroy(walker);
	else
		*ret = walker;
	return err;
}

int bpf_walker_create(const struct bpf_walker_config *config, struct bpf_walker **ret,
		      struct error *error)
{
	if (bpf_walker_obstacle())
		return fail(error, -ENOTSUP, "%s", bpf_walker_obstacle());

	int err = create(config, config->runtimes, ret, error);

	// A verifier that rejects one runtime's walker must not cost us the others. Each is tried
	// by itself when it is met.
	if (err && err != -EPERM && config->runtimes)
		err = create(config, 0, ret, error);
	return err;
}

/* Make @object, which is not loaded yet, use the maps of @walker. */
static int share_maps(const struct bpf_walker *walker, struct bpf_object *object)
{
	struct bpf_map *ours = NULL, *theirs = NULL;
	int err = 0;

	while ((ours = bpf_object__next_map(walker->object, ours))) {
		theirs = bpf_object__next_map(object, theirs);
		if (!bpf_map__autocreate(ours))
			bpf_map__set_autocreate(theirs, false);
		else if (!is_made_by_compiler(ours))
			err = err ?: bpf_map__reuse_fd(theirs, bpf_map__fd(ours));
	}
	return err;
}

/* Load the programs that walk stacks from @object, and have them replace those that run now. */
static int replace_programs(struct bpf_walker *walker, struct bpf_object *object)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object)
		bpf_program__set_autoload(program, false);
	vector_each(relay, &walker->relays)
		bpf_program__set_autoload(bpf_object__find_program_by_name(object, relay->name),
					  true);

	int err = share_maps(walker, object) ?: bpf_object__load(object);

	vector_each(relay, &walker->relays) {
		program = bpf_object__find_program_by_name(object, relay->name);
		err = err ?: relay_switch(relay, program);
	}
	return err;
}

int bpf_walker_add_runtimes(struct bpf_walker *walker, u32 runtimes, struct error *error)
{
	runtimes &= ~walker->tried_runtimes;
	if (!runtimes || !walker->relays.count)
		return 0;
	walker->tried_runtimes |= runtimes;

	struct bpf_object *object =
		walker_object_open(walker->loaded_runtimes | runtimes, walker->kernel_types);
	int err = object ? replace_programs(walker, object) : -errno;

	bpf_object__close(object);
	if (err)
		return explain_failed_load(err, error);
	walker->loaded_runtimes |= runtimes;
	return 0;
}

void bpf_walker_destroy(struct bpf_walker *walker)
{
	if (!walker)
		return;
	vector_each(link, &walker->links)
		close(*link);
	vector_deinit(&walker->links);
	vector_each(relay, &walker->relays)
		relay_deinit(relay);
	vector_deinit(&walker->relays);
	close_fd(&walker->kernel_types);
	vector_deinit(&walker->programs);
	if (walker->arena.words)
		munmap(walker->arena.words, walker->arena.capacity * sizeof(u64));
	ring_buffer__free(walker->definitions);
	bpf_object__close(walker->object);
	free(walker);
}

int bpf_walker_attach(struct bpf_walker *walker, const char *program, int event_fd, u64 cookie)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);
	int fd = program_fd(walker, program);

	return fd < 0 ? fd : bpf_link_create(fd, event_fd, BPF_PERF_EVENT, &options);
}

int bpf_walker_attach_to_samples(struct bpf_walker *walker, int event_fd, u32 event)
{
	return bpf_walker_attach(walker, sample_program, event_fd, event);
}

int bpf_walker_iterate(struct bpf_walker *walker, const char *program, size_t limit,
		       byte_buffer *ret)
{
	int fd = program_fd(walker, program), err;
	AUTO_CLOSE int link = fd < 0 ? fd : bpf_link_create(fd, 0, BPF_TRACE_ITER, NULL);
	AUTO_CLOSE int output = link < 0 ? link : bpf_iter_create(link);

	ret->count = 0;
	if (output < 0)
		return output;
	// A read ends with EAGAIN once the iterator has passed very many tasks without output.
	do
		err = file_read_all(output, limit, ret);
	while (err == -EAGAIN);
	return err;
}

static void add_names(bpf_name_vector *all, const char *const *names)
{
	for (; names && *names; names++)
		vector_push(all, *names);
}

/* Take @name, which is in the object, out of the @claims. A second claim of it stays there. */
static int settle_claim(bpf_name_vector *claims, const char *name, struct error *error)
{
	for (size_t i = 0; i < claims->count; i++) {
		if (string_equal(claims->items[i], name)) {
			vector_remove(claims, i, 1);
			return 0;
		}
	}
	return fail(error, -EINVAL, "neither the core nor an event source lists '%s'", name);
}

int bpf_walker_check_parts(const struct bpf_part *parts, size_t count, struct error *error)
{
	AUTO_VECTOR bpf_name_vector programs = { 0 };
	AUTO_VECTOR bpf_name_vector maps = { 0 };
	struct bpf_object *object = walker_object_open(BPF_ALL_RUNTIMES, -1);
	struct bpf_program *program;
	struct bpf_map *map;
	int err = 0;

	if (!object)
		return fail(error, -EINVAL, "libbpf cannot open the walker's object");
	add_names(&programs, core_programs);
	add_names(&programs, timing_programs);
	add_names(&maps, core_maps);
	for (size_t i = 0; i < count; i++) {
		add_names(&programs, parts[i].programs);
		add_names(&maps, parts[i].maps);
		add_names(&maps, BPF_NAMES(parts[i].settings_section));
	}
	bpf_object__for_each_program(program, object)
		err = err ?: settle_claim(&programs, bpf_program__name(program), error);
	bpf_object__for_each_map(map, object)
		if (!is_made_by_compiler(map))
			err = err ?: settle_claim(&maps, bpf_map__name(map), error);
	bpf_object__close(object);
	if (!err && (programs.count || maps.count))
		return fail(error, -ENOENT, "'%s' is listed twice, or is not in the object",
			    programs.count ? programs.items[0] : maps.items[0]);
	return err;
}
