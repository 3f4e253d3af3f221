/* The right names for a mistyped one. */
#pragma once

#include "base/vector.h"

/** Finds the nearest. Set @wanted, offer the names, read @best. */
struct nearest {
	const char *wanted;
	const char *best;
	size_t distance;
};

void nearest_offer(struct nearest *nearest, const char *name);

struct near_match {
	char *name;
	size_t distance;
};

/** The same for a few names. Those that hold the wanted one count as near. Set @wanted. */
struct near_matches {
	const char *wanted;
	VECTOR(struct near_match) matches; // nearest first
	char *text;
};

void near_matches_deinit(struct near_matches *near);
void near_matches_offer(struct near_matches *near, const char *name);

/** As a list with commas, borrowed. */
const char *near_matches_text(struct near_matches *near);
