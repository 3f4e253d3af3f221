/*
 * Tells whether a frame that is walked after its sample can still be believed.
 *
 * BPF notes a frame's check value at the moment of the sample. For a stack copy, that value is read
 * milliseconds later. If the JVM has freed the method or its code in between, another may lie at
 * the address. So a frame is believed only if the same method was seen there before the sample, or
 * if the JVM cannot have freed anything since the sample.
 */
#pragma once

#include "base/table.h"
#include "src/runtime/java/java_layout.h"
#include "src/runtime/runtime_process.h"

struct java_sighting {
	// A Method and its check value, an nmethod and its compile ID, or a stub and its name.
	u64 address, identity;
	u64 since; // it has been there from this time on
};

/** A number that changes before the JVM frees memory that a running method has used. */
struct java_sign {
	u64 value;
	u64 since; // when that value was first read
};

struct java_reuse {
	struct runtime_process *process;
	const struct java_layout *layout;
	u32 release;
	struct java_sign classes, code;
	u64 read_at; // when the signs were last read

	// Where the signs come from: counters' addresses and a thread's ID. Each is 0 until found.
	u64 unloaded_classes, safepoints, major_collections[2];
	u32 sweeper;
	u64 first_search, next_search;

	TABLE(struct java_sighting) sightings;
};

/** Begin to watch a JVM that has started. @process and @layout are borrowed. */
void java_reuse_init(struct java_reuse *reuse, struct runtime_process *process,
		     const struct java_layout *layout, u32 release, struct jit_walk *walk);

/** Accepts all zeroes. */
void java_reuse_deinit(struct java_reuse *reuse);

/**
 * Look again for the counters and the sweeper thread, which a starting JVM makes late. Call this
 * early: a sign says nothing about the samples from before it was first read.
 */
void java_reuse_find_signs(struct java_reuse *reuse, struct jit_walk *walk);

/** Whether a class may have been unloaded between the sample and now. */
bool java_reuse_may_have_unloaded(struct java_reuse *reuse, struct jit_walk *walk);

/** This is confirm() of struct jit_runtime. */
bool java_reuse_confirm(struct java_reuse *reuse, struct jit_walk *walk);
