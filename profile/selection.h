/* Which samples a view keeps: opreport's profile specification, and our additions to it. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "profile/profile.h"

enum selection_tag {
	TAG_ANY_IMAGE, // a bare path
	TAG_IMAGE,
	TAG_LIB_IMAGE,
	TAG_IMAGE_EXCLUDE,
	TAG_LIB_IMAGE_EXCLUDE,
	TAG_EVENT,
	TAG_COUNT,
	TAG_UNIT_MASK,
	TAG_CPU,
	TAG_TGID,
	TAG_TID,
	TAG_COMM,
	TAG_CGROUP,
	TAG_TIME,
	TAG_STATE,
	TAG_SESSION,
	TAG_SESSION_EXCLUDE,
	TAG_ARCHIVE,
	TAGS,
};

struct range {
	u64 first, last;
};

/** One word, of whose values one must match. */
struct criterion {
	enum selection_tag tag;
	string_list texts;
	VECTOR(struct range) ranges; // for the tags that take numbers or times
};

/** A sample must meet every criterion. All zeroes keeps everything. */
struct selection {
	VECTOR(struct criterion) criteria;
	string_list sessions, excluded_sessions, archives; // which recordings to read
	u64 since, until;				   // nanoseconds since 1970, or 0
	string_list words;				   // as they were typed
};

void selection_deinit(struct selection *selection);

/** Add a word such as "tid:7,8" or "/usr/bin/perl". */
int selection_add(struct selection *selection, const char *word, struct error *error);

void selection_forget_recordings(struct selection *selection);

/** How much of @duration nanoseconds from @began is kept. Both moments count from 1970. */
u64 selection_duration(const struct selection *selection, u64 began, u64 duration, u64 origin);

/** Applies a selection to one profile, remembering what it found out about each row. */
struct selector {
	const struct selection *selection;
	const struct profile *profile;
	const char *vmlinux; // another name for the kernel's image, or NULL
	id_vector events, threads, images, states;
};

void selector_deinit(struct selector *selector);

/** @time is the sample's, and @origin that from which time:FROM-TO counts, both since 1970. */
bool selector_keeps(struct selector *selector, const struct sample *sample, u64 time, u64 origin);
