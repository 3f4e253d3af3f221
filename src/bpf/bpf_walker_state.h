/* The inside of struct bpf_walker, for bpf_walker_load.c and bpf_walker_maps.c only. */
#pragma once

#include <bpf/libbpf.h>

#include "src/bpf/bpf_walker.h"
#include "src/bpf/relay.h"

/** The maps of the core, as opposed to the event sources'. bpf_walker_load.c has their names. */
enum core_map {
	CORE_SETTINGS,
	CORE_ARENA,
	CORE_MEMBERS,
	CORE_PUBLISHED,
	CORE_CGROUP,
	CORE_PACES,
	CORE_THINNINGS,
	CORE_OUTPUTS,
	CORE_URGENT_OUTPUTS,
	CORE_RULE_CACHE,
	CORE_SCRATCHES,
	CORE_DEFINED_KEYS,
	CORE_DEFINITIONS,
	CORE_HIT_OUTPUTS,
	CORE_COPY_STATES,
	CORE_SENT_BLOCKS,
	CORE_SITES,
	CORE_COSTS,
	CORE_PROGRESS,
	CORE_STEPPED,
	CORE_MAP_COUNT,
};

struct bpf_walker {
	struct bpf_object *object;
	struct bpf_map *maps[CORE_MAP_COUNT];
	VECTOR(struct bpf_program *) programs; // those that are loaded, in the order of attachment
	VECTOR(int) links;
	struct arena arena;

	int kernel_types; // a file from kernel_btf_extract()
	u32 loaded_runtimes, tried_runtimes;
	// One for each program that walks stacks. Empty if every runtime was loaded at the start.
	VECTOR(struct relay) relays;

	struct ring_buffer *definitions; // NULL until it is first read
	definition_taker *take_definition;
	void *taker_context;
};

static inline int map_fd(const struct bpf_walker *walker, enum core_map map)
{
	return bpf_map__fd(walker->maps[map]);
}
