/* A ring for each CPU, as large as locked memory allows, and the stream of them all. */
#pragma once

#include "base/error.h"
#include "events/stream.h"

struct ring_set_config {
	size_t size;	  // that is wanted for each
	size_t watermark; // at most
	int round_milliseconds;
	const struct sample_layout *layout;
};

struct ring_set {
	struct ring *rings; // has room for every CPU, since readers point into it
	size_t count, room;
	size_t size, watermark;
	struct stream *stream;
};

int ring_set_init(struct ring_set *set, const struct ring_set_config *config, const id_vector *cpus,
		  const struct notes *notes, struct error *error);

/** Accepts all zeroes. */
void ring_set_deinit(struct ring_set *set);

/** NULL if @cpu has none. */
struct ring *ring_set_find(const struct ring_set *set, u32 cpu);

/** Give one to each of @cpus that has none. */
int ring_set_extend(struct ring_set *set, const id_vector *cpus, struct error *error);
