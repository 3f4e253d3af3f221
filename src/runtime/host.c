#include "src/runtime/host.h"

#define RUNTIME_ROW(id, runtime) [RUNTIME_##id] = &(runtime),
const struct runtime *const all_runtimes[RUNTIME_COUNT] = { EACH_RUNTIME(RUNTIME_ROW) };

/* Pass on the first note of each kind. What follows a colon is only an example of the kind. */
static void note_once(void *context, const char *text)
{
	struct runtimes *runtimes = context;
	const char *example = strstr(text, ": ");
	u64 hash = hash_bytes(text, example ? (size_t)(example - text) : strlen(text));

	if (address_vector_contains(&runtimes->given_notes, hash))
		return;
	vector_push(&runtimes->given_notes, hash);
	note(runtimes->notes, "%s", text);
}

struct runtimes *runtimes_create(struct runtime_config config, const struct notes *notes)
{
	struct runtimes *runtimes = NEW(struct runtimes);

	*runtimes = (struct runtimes){ config, notes, .notes_once = { note_once, runtimes },
				       .hosts.base = MAP_OF(struct host_entry, key), .round = 1 };
	return runtimes;
}

static void host_destroy(struct host *host)
{
	for (size_t i = 0; i < RUNTIME_COUNT; i++)
		if (host->states[i])
			all_runtimes[i]->destroy(host->states[i]);
	runtime_process_deinit(&host->process);
	table_clear(&host->awaited.base);
	free(host);
}

void runtimes_destroy(struct runtimes *runtimes)
{
	if (!runtimes)
		return;
	table_each(entry, &runtimes->hosts)
		host_destroy(entry->host);
	table_clear(&runtimes->hosts.base);
	vector_deinit(&runtimes->given_notes);
	definitions_deinit(&runtimes->definitions);
	free(runtimes->walk);
	vector_deinit(&runtimes->name.function);
	vector_deinit(&runtimes->name.file);
	vector_deinit(&runtimes->frames);
	jit_session_deinit(&runtimes->jit);
	free(runtimes);
}

void runtimes_serve(struct runtimes *runtimes, struct bpf_walker *walker)
{
	definitions_init(&runtimes->definitions, walker, runtimes->config.memory_limit / 2);
}

void runtimes_begin_batch(struct runtimes *runtimes)
{
	runtimes->round++;
	runtimes->has_read_target = false;
	if (runtimes->has_interpreters && runtimes->definitions.walker)
		definitions_collect(&runtimes->definitions);
}

bool runtimes_have_read_target(const struct runtimes *runtimes)
{
	return runtimes->has_read_target;
}

struct host *host_find(const struct runtimes *runtimes, struct process_key key)
{
	const struct host_entry *entry = table_find(&runtimes->hosts.base, &key);

	return entry ? entry->host : NULL;
}

struct host *host_of(struct runtimes *runtimes, struct process_key key)
{
	struct host_entry *entry = table_get(&runtimes->hosts.base, &key);

	if (!entry->host) {
		entry->host = NEW(struct host);
		entry->host->awaited.base = MAP_OF(struct awaited_name, ticket);
		runtime_process_init(&entry->host->process, key, &runtimes->config,
				     &runtimes->notes_once);
	}
	return entry->host;
}

void runtimes_sweep(struct runtimes *runtimes, const struct runtimes_client *client)
{
	for (u32 i = runtimes->hosts.count; i--;) {
		struct host_entry *entry = &runtimes->hosts.rows[i];
		bool is_followed = client->is_followed(client->context, entry->key);

		host_deliver_names(runtimes, entry->host, !is_followed, client);
		if (is_followed)
			continue;
		host_destroy(entry->host);
		table_remove(&runtimes->hosts.base, entry);
	}
}
