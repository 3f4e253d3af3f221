/*
 * Implements bpf_walker.h in a build --without-libbpf. bpf_walker_create() always fails, so the
 * functions that take a walker are never reached.
 */
#include "src/bpf/bpf_walker.h"

const char *bpf_walker_obstacle(void)
{
	return "is not in this build, which was made without libbpf 1.0 (the portable file, from "
	       "scripts/portable, has it)";
}

int bpf_walker_create(UNUSED const struct bpf_walker_config *config, UNUSED struct bpf_walker **ret,
		      struct error *error)
{
	return fail(error, -ENOTSUP, "%s", bpf_walker_obstacle());
}

void bpf_walker_destroy(UNUSED struct bpf_walker *walker)
{
}

int bpf_walker_add_runtimes(UNUSED struct bpf_walker *walker, UNUSED u32 runtimes,
			    UNUSED struct error *error)
{
	abort();
}

int bpf_walker_attach(UNUSED struct bpf_walker *walker, UNUSED const char *program,
		      UNUSED int event_fd, UNUSED u64 cookie)
{
	abort();
}

int bpf_walker_attach_to_samples(UNUSED struct bpf_walker *walker, UNUSED int event_fd,
				 UNUSED u32 event)
{
	abort();
}

void bpf_walker_set_pace(UNUSED struct bpf_walker *walker, UNUSED u32 event,
			 UNUSED const struct pace *pace)
{
	abort();
}

int bpf_walker_send_through(UNUSED struct bpf_walker *walker, UNUSED u32 cpu, UNUSED int event_fd,
			    UNUSED enum output_kind kind)
{
	abort();
}

int bpf_walker_set_site(UNUSED struct bpf_walker *walker, UNUSED u32 number,
			UNUSED const struct bpf_site *site)
{
	abort();
}

int bpf_walker_mark_stepped(UNUSED struct bpf_walker *walker, UNUSED u32 key)
{
	abort();
}

u64 bpf_walker_cost(UNUSED const struct bpf_walker *walker)
{
	abort();
}

struct bpf_progress *bpf_walker_read_progress(UNUSED const struct bpf_walker *walker,
					      UNUSED id_vector *keys)
{
	abort();
}

void bpf_walker_forget_progress(UNUSED struct bpf_walker *walker, UNUSED u32 key)
{
	abort();
}

int bpf_walker_iterate(UNUSED struct bpf_walker *walker, UNUSED const char *program,
		       UNUSED size_t limit, UNUSED byte_buffer *ret)
{
	abort();
}

int bpf_walker_admit(UNUSED struct bpf_walker *walker, UNUSED u32 pid, UNUSED bool awaits_exec)
{
	abort();
}

bool bpf_walker_has_member(UNUSED const struct bpf_walker *walker, UNUSED u32 pid)
{
	abort();
}

struct arena *bpf_walker_arena(UNUSED struct bpf_walker *walker)
{
	abort();
}

void bpf_walker_publish(UNUSED struct bpf_walker *walker, UNUSED u32 pid,
			UNUSED struct arena_place snapshot, UNUSED u64 as_of)
{
	abort();
}

void bpf_walker_take_definitions(UNUSED struct bpf_walker *walker, UNUSED definition_taker *take,
				 UNUSED void *context)
{
	abort();
}

u64 bpf_walker_sweep(UNUSED struct bpf_walker *walker)
{
	abort();
}

int bpf_walker_check_parts(UNUSED const struct bpf_part *parts, UNUSED size_t count,
			   struct error *error)
{
	return fail(error, -ENOTSUP, "%s", bpf_walker_obstacle());
}
