#include "src/probe/overhead/trap_costs.h"

#include <fcntl.h>
#include <link.h>
#include <math.h>

#include "base/clock.h"
#include "events/tracefs.h"
#include "src/probe/stepping.h"

#define BATCHES 9
#define CALLS_PER_BATCH 16
#define YARDSTICKS_PER_BATCH 4
#define ADAPTATION 0.25		       // the weight of the latest measurement
#define ASSUMED_COST (4 * MICROSECOND) // the least that a trap is charged if measuring has failed

// The first instructions of the probed functions. Every kernel emulates a jump, and every kernel
// single-steps an arithmetic instruction.
#ifdef __x86_64__
#define EMULATED "jmp 1f\n1:"
#define STEPPED "xor %eax, %eax"
#else
#define EMULATED "b 1f\n1:"
#define STEPPED "eor x0, x0, x0"
#endif

#define DEFINE_SPECIMEN(name, instruction)                                         \
	__attribute__((visibility("hidden"))) void name(void);                     \
	__asm__(".pushsection .text\n.p2align 4\n.globl " #name "\n.hidden " #name \
		"\n.type " #name ", %function\n" #name ":\n" instruction "\nret\n.popsection")

DEFINE_SPECIMEN(specimen_emulated, EMULATED);
DEFINE_SPECIMEN(specimen_stepped, STEPPED);
DEFINE_SPECIMEN(specimen_returning, EMULATED);

void trap_costs_classify(struct trap_costs *costs, struct bpf_walker *bpf, const site_vector *sites)
{
	vector_each(site, sites) {
		u8 code[4] = { 0 };

		if (site->kind != SITE_UPROBE)
			continue;
		if (pread(site->place.fd, code, sizeof(code), (off_t)site->place.offset) <= 0 ||
		    (!stepping_is_emulated(code) &&
		     bpf_walker_mark_stepped(bpf, site_key(&site->action, site->place.offset))))
			costs->has_failed = true;
	}
}

/*
 * A dl_iterate_phdr() callback that turns the address at @context into an offset in opsample's
 * executable. The executable is the first object listed, so the iteration stops there.
 */
static int find_offset(struct dl_phdr_info *info, UNUSED size_t size, void *context)
{
	u64 *place = context, address = *place - info->dlpi_addr;

	for (const ElfW(Phdr) *segment = info->dlpi_phdr;
	     segment < info->dlpi_phdr + info->dlpi_phnum; segment++)
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			*place = address - segment->p_vaddr + segment->p_offset;
	return 1;
}

static struct uprobe_place place_of(int executable, void (*function)(void))
{
	struct uprobe_place place = { executable, .offset = (uintptr_t)function };

	dl_iterate_phdr(find_offset, &place.offset);
	return place;
}

static int keep_fd(struct trap_costs *costs, int fd)
{
	if (fd >= 0)
		vector_push(&costs->fds, fd);
	return fd;
}

/* The BPF program drops opsample's own hits, so any site number will do as the cookie. */
static int arm_in_this_thread(struct trap_costs *costs, u64 tracepoint, struct bpf_walker *bpf,
			      const char *program)
{
	int event = keep_fd(costs, tracepoint_open_in_this_thread(tracepoint));

	if (event < 0)
		return event;

	int link = keep_fd(costs, bpf_walker_attach(bpf, program, event, 0));
	return link < 0 ? link : 0;
}

void trap_costs_init(struct trap_costs *costs, struct uprobes *uprobes, struct bpf_walker *bpf,
		     const char *program, bool with_return)
{
	AUTO_CLOSE int executable = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	struct uprobe_place places[] = { place_of(executable, specimen_returning),
					 place_of(executable, specimen_emulated),
					 place_of(executable, specimen_stepped) };
	u64 tracepoint = 0;
	int err = uprobes_define(uprobes, places, ARRAY_SIZE(places), false, &tracepoint)
			  ?: arm_in_this_thread(costs, tracepoint, bpf, program);

	if (!err && with_return)
		err = uprobes_define(uprobes, places, 1, true, &tracepoint)
			      ?: arm_in_this_thread(costs, tracepoint, bpf, program);
	costs->arena = bpf_walker_arena(bpf);
	costs->has_failed |= err != 0;
}

void trap_costs_deinit(struct trap_costs *costs)
{
	vector_each(fd, &costs->fds)
		close(*fd);
	vector_deinit(&costs->fds);
}

static double time_of_yardstick(struct arena *arena)
{
	u64 sum = 0;

	for (size_t i = 0; i < YARDSTICKS_PER_BATCH; i++) {
		arena_store(arena, ARENA_YARDSTICK, YARDSTICK_WANTED);
		specimen_emulated();
		sum += arena_load(arena, ARENA_YARDSTICK);
	}
	return (double)sum / YARDSTICKS_PER_BATCH;
}

static int compare_costs(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

/*
 * The cost of one call of @function, in yardsticks. Taking the median of several batches leaves out
 * the batches that were preempted.
 */
static double cost_of_call(struct trap_costs *costs, void (*function)(void))
{
	double batches[BATCHES];

	for (size_t batch = 0; batch < BATCHES; batch++) {
		u64 start = monotonic_now();

		for (size_t i = 0; i < CALLS_PER_BATCH; i++)
			function();

		double time = (double)(monotonic_now() - start) / CALLS_PER_BATCH;

		costs->yardstick = fmax(time_of_yardstick(costs->arena), 1);
		// ARENA_YARDSTICK still holds YARDSTICK_WANTED if the BPF program has not run.
		costs->has_failed |= costs->yardstick == YARDSTICK_WANTED;
		batches[batch] = time / costs->yardstick;
	}
	qsort(batches, BATCHES, sizeof(*batches), compare_costs);
	return batches[BATCHES / 2];
}

static void update_averages(struct trap_costs *costs)
{
	double weight = costs->yardstick ? ADAPTATION : 1;
	double breakpoint = cost_of_call(costs, specimen_emulated);
	double latest[TRAP_KINDS] = {
		[TRAP_BREAKPOINT] = breakpoint,
		[TRAP_STEP] = fmax(cost_of_call(costs, specimen_stepped) - breakpoint, 0),
		[TRAP_RETURN] = fmax(cost_of_call(costs, specimen_returning) - breakpoint, 0),
	};

	for (enum trap_kind kind = 0; kind < TRAP_KINDS; kind++)
		costs->yardsticks[kind] += weight * (latest[kind] - costs->yardsticks[kind]);
}

void trap_costs_measure(struct trap_costs *costs)
{
	if (!costs->arena)
		return;
	update_averages(costs);
	for (enum trap_kind kind = 0; kind < TRAP_KINDS; kind++) {
		u64 cost = (u64)(costs->yardsticks[kind] * costs->yardstick);

		arena_store(costs->arena, ARENA_BREAKPOINT_COST + kind,
			    costs->has_failed ? MAX(cost, ASSUMED_COST) : cost);
	}
}
