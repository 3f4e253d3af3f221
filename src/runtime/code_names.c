/* The part of runtimes.h that names generated code by its address, at once or later. */
#include "events/procfs.h"
#include "src/runtime/host.h"

static void recognise_runtimes(void *context, const struct mmap_record *mapping)
{
	struct host *host = context;

	for (size_t i = RUNTIME_COUNT; i--;) {
		if (!all_runtimes[i]->name_code)
			continue;
		if (!host->states[i] && !all_runtimes[i]->marker)
			host->states[i] = all_runtimes[i]->recognise(
				&host->process, &(struct runtime_mapping){ .path = mapping->path });
		if (host->states[i]) {
			host->namer = all_runtimes[i];
			host->namer_state = host->states[i];
		}
	}
}

static void refresh(struct runtimes *runtimes, struct host *host, bool is_last)
{
	host->round = runtimes->round;
	host->has_new_names |= host->namer->refresh(host->namer_state, is_last);
}

static struct host *host_with_code(struct runtimes *runtimes, struct process_key key)
{
	struct host *host = host_of(runtimes, key);

	if (host->namer)
		return host;
	runtime_process_open_folders(&host->process);
	// Generated code alone gives the process a namer, even if it has gone from /proc.
	recognise_runtimes(host, &(struct mmap_record){ .path = "" });
	if (!runtimes->config.is_replay) {
		procfs_mappings(key.pid, recognise_runtimes, host);
		return host;
	}
	// A replay never forgets a process, so it cannot afford to keep their folders open.
	refresh(runtimes, host, false);
	runtime_process_deinit(&host->process);
	return host;
}

void runtimes_notice(struct runtimes *runtimes, struct process_key process,
		     const struct mmap_record *mapping)
{
	recognise_runtimes(host_with_code(runtimes, process), mapping);
}

enum naming runtimes_name_code(struct runtimes *runtimes, struct process_key process, u64 address,
			       u64 time, struct code_name *ret)
{
	struct host *host = host_with_code(runtimes, process);

	runtimes->has_read_target = true;
	if (host->round != runtimes->round)
		refresh(runtimes, host, false);

	enum naming naming = host->namer->name_code(host->namer_state, address, time, ret);

	return naming == NAME_MAY_COME && runtimes->config.is_replay ? NAME_UNKNOWN : naming;
}

void runtimes_await_name(struct runtimes *runtimes, struct process_key process, u64 address,
			 bool is_return, u64 time, u32 ticket)
{
	struct host *host = host_with_code(runtimes, process);

	if (!table_find(&host->awaited.base, &ticket))
		table_put(&host->awaited.base,
			  &(struct awaited_name){ ticket, is_return, address, time });
}

void runtimes_cancel_tickets(struct runtimes *runtimes)
{
	table_each(entry, &runtimes->hosts)
		table_clear(&entry->host->awaited.base);
}

void host_deliver_names(struct runtimes *runtimes, struct host *host, bool is_last,
			const struct runtimes_client *client)
{
	if (host->awaited.count)
		refresh(runtimes, host, is_last);
	for (u32 i = host->has_new_names ? host->awaited.count : 0; i--;) {
		struct awaited_name *awaited = &host->awaited.rows[i];
		struct code_name name;

		if (host->namer->name_code(host->namer_state, awaited->address, awaited->time,
					   &name) != NAME_FOUND)
			continue;
		client->take_late_name(client->context, awaited->ticket, &name,
				       awaited->address + awaited->is_return - name.start);
		table_remove(&host->awaited.base, awaited);
	}
	host->has_new_names = false;
}

void runtimes_finish(struct runtimes *runtimes, const struct runtimes_client *client)
{
	table_each(entry, &runtimes->hosts)
		host_deliver_names(runtimes, entry->host, true, client);
}
