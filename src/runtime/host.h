/* What the files behind runtimes.h share: each process, with the runtimes that were found in it. */
#pragma once

#include "src/runtime/definitions.h"
#include "src/runtime/jit_session.h"
#include "src/runtime/runtime_list.h"
#include "src/runtime/runtimes.h"

struct awaited_name {
	u32 ticket, is_return;
	u64 address, time;
};

/* The latest mapping that a runtime was offered. */
struct offer {
	bool was_made;
	u64 bias;
	struct code_range shared_code;
};

struct host {
	struct runtime_process process;
	void *states[RUNTIME_COUNT];
	struct offer offers[RUNTIME_COUNT];
	u32 checked_round; // the value of runtimes.round at the latest runtimes_check()

	// The runtime that names the process's generated code, and its state. NULL until there is
	// such code.
	const struct runtime *namer;
	void *namer_state;
	u32 round; // the value of runtimes.round when the namer was last refreshed
	bool has_new_names;
	TABLE(struct awaited_name) awaited;
};

struct host_entry {
	struct process_key key;
	struct host *host;
};

struct runtimes {
	struct runtime_config config;
	const struct notes *notes;
	struct notes notes_once;
	address_vector given_notes; // their hashes
	TABLE(struct host_entry) hosts;
	u32 round;
	bool has_read_target; // see runtimes_have_read_target()

	struct definitions definitions; // all zeroes without the BPF walker
	bool has_interpreters;
	bool has_checks;	       // a runtime that has a check() has been found
	struct interpreter_walk *walk; // working memory; NULL until it is needed
	struct interpreted_name name;
	managed_frame_vector frames;

	bool has_jits;
	struct jit_session jit;
};

/** The host of @key, or NULL. */
struct host *host_find(const struct runtimes *runtimes, struct process_key key);

/** Like host_find(), but adds a host that is missing. */
struct host *host_of(struct runtimes *runtimes, struct process_key key);

/**
 * Give @client the names that have arrived late. @is_last says that there will be no other chance.
 */
void host_deliver_names(struct runtimes *runtimes, struct host *host, bool is_last,
			const struct runtimes_client *client);
