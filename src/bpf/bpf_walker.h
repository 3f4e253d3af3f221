/*
 * Loads walker.bpf.c, attaches its programs and gives access to its maps. Closing our descriptors
 * removes all of it from the kernel.
 *
 * The object holds the core (the stack walker, and the accounting of probes) and the kernel half of
 * every event source. A program or map is loaded only if the core or the configuration names it,
 * and a name that the object lacks is an error.
 *
 * Only the walkers of the runtimes that are asked for are loaded. To add one later, the programs
 * that walk stacks are loaded again, with the same maps, and take over through relays (relay.h).
 */
#pragma once

#include "base/error.h"
#include "events/output_kind.h"
#include "events/pace_shared.h"
#include "src/bpf/arena.h"
#include "src/bpf/hit_shared.h"
#include "src/bpf/interpreter_shared.h"

#define BPF_ALL_RUNTIMES (~0U)

/** A list of names of programs or maps, which ends with a NULL. */
#define BPF_NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/** What an event source has in the object. */
struct bpf_part {
	/*
	 * The programs on raw tracepoints are attached in this order, after those of the core and
	 * of earlier sources. Programs on the same tracepoint run in the order of attachment.
	 */
	const char *const *programs;
	const char *const *maps;
	const char *settings_section; // such as ".rodata.waits", or NULL
	size_t settings_size;
};

typedef VECTOR(const char *) bpf_name_vector;

/** The contents of a section of constants. */
struct bpf_constants {
	const char *section;
	void *data; // owned
	size_t size;
};

struct bpf_walker_config {
	enum bpf_scope scope;
	int cgroup_fd;
	bool follows_children;
	const char *process_name; // or NULL
	u32 max_depth;		  // 0 to filter samples without walking their stacks
	u32 runtimes; // a bit for each enum runtime_id whose walker is to be loaded at once
	u32 event_count;
	u64 precise_events; // a bit for each, by its index
	bool keeps_copies;  // see struct bpf_settings
	size_t arena_size;
	bool is_trial; // only test whether the programs load, and attach none

	// For the event sources.
	bool has_hits, wants_hit_stacks;
	bool has_sites, measures_cost; // of probes
	bpf_name_vector programs, maps;
	VECTOR(struct bpf_constants) constants;
};

static inline void bpf_walker_config_deinit(struct bpf_walker_config *config)
{
	vector_deinit(&config->programs);
	vector_deinit(&config->maps);
	vector_each(constants, &config->constants)
		free(constants->data);
	vector_deinit(&config->constants);
}

struct bpf_walker;

/** Returns why the walker cannot load here, as far as is known without trying, or NULL. */
const char *bpf_walker_obstacle(void);

/** On failure @error says why, in words that fit after "the BPF walker". */
int bpf_walker_create(const struct bpf_walker_config *config, struct bpf_walker **ret,
		      struct error *error);
void bpf_walker_destroy(struct bpf_walker *walker);

/**
 * Load the walkers of those @runtimes that have not been tried yet, a bit for each. That takes tens
 * of milliseconds. On failure all else goes on working, and @error is as for bpf_walker_create().
 */
int bpf_walker_add_runtimes(struct bpf_walker *walker, u32 runtimes, struct error *error);

/**
 * Run the program named @program on each hit of the perf event @event_fd. Returns the link's
 * descriptor, which the caller closes, or a negative errno.
 */
int bpf_walker_attach(struct bpf_walker *walker, const char *program, int event_fd, u64 cookie);

/** Like bpf_walker_attach(), for on_sample(). @event is the index of the run's event. */
int bpf_walker_attach_to_samples(struct bpf_walker *walker, int event_fd, u32 event);

/** on_sample() drops every sample of @event until this has been called. */
void bpf_walker_set_pace(struct bpf_walker *walker, u32 event, const struct pace *pace);

/** Send this @kind of the records of @cpu to the perf event @event_fd. */
int bpf_walker_send_through(struct bpf_walker *walker, u32 cpu, int event_fd,
			    enum output_kind kind);

int bpf_walker_set_site(struct bpf_walker *walker, u32 number, const struct bpf_site *site);

/** A trap at the instruction with this site_key() costs a TRAP_STEP too. */
int bpf_walker_mark_stepped(struct bpf_walker *walker, u32 key);

/** The nanoseconds that probes have cost the target so far, on all CPUs together. */
u64 bpf_walker_cost(const struct bpf_walker *walker);

/**
 * Returns the progress of each thread that windows.bpf.h times, and puts the threads' keys into
 * @keys in the same order. The caller frees the result.
 */
struct bpf_progress *bpf_walker_read_progress(const struct bpf_walker *walker, id_vector *keys);
void bpf_walker_forget_progress(struct bpf_walker *walker, u32 key);

/** Run the iterator named @program, and replace @ret with its output, of at most @limit bytes. */
int bpf_walker_iterate(struct bpf_walker *walker, const char *program, size_t limit,
		       byte_buffer *ret);

/** Keep the samples of @pid from now on, or with @awaits_exec, from its next exec. */
int bpf_walker_admit(struct bpf_walker *walker, u32 pid, bool awaits_exec);
bool bpf_walker_has_member(const struct bpf_walker *walker, u32 pid);

struct arena *bpf_walker_arena(struct bpf_walker *walker);

/** Make BPF walk the stacks of @pid with @snapshot, which holds its mappings at the time @as_of. */
void bpf_walker_publish(struct bpf_walker *walker, u32 pid, struct arena_place snapshot, u64 as_of);

/** @definition has @size bytes, and is borrowed. */
typedef void definition_taker(void *context, const struct definition *definition, size_t size);

/** Pass on the definitions of interpreted functions that BPF has sent since the last call. */
void bpf_walker_take_definitions(struct bpf_walker *walker, definition_taker *take, void *context);

/** Forget the processes that are gone. Returns how many have been refused for lack of room. */
u64 bpf_walker_sweep(struct bpf_walker *walker);

/**
 * Check, without loading anything, that each program and map in the object belongs to the core or
 * to exactly one of the @count @parts, and that all which they name is there. Returns -ENOTSUP in a
 * build without libbpf.
 */
int bpf_walker_check_parts(const struct bpf_part *parts, size_t count, struct error *error);
