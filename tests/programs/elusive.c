/*
 * Work that the kernel gives few samples for. Each mode then spends half a second in plain_work().
 *
 *   elusive children		half a second in child_work(), in 1,000 processes
 *   elusive threads		the same in 1,000 threads
 *   elusive map [SECONDS]	half a second, or SECONDS, of updates of a private BPF map
 *   elusive naps		no hidden work: 1,000 short bursts, and BPF calls that hide nothing
 *
 * It then prints the milliseconds that it and its children have run: in user mode, and in all.
 */
#include <linux/bpf.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "busy.h"
#include "start_file.h"

#define PART_SECONDS 0.5
#define PIECES 1000
#define BATCH 200

OWN_FRAME static void *child_work(void *result)
{
	FOR_SECONDS(PART_SECONDS / PIECES)
	COUNT_TO(50000);
	return result;
}

OWN_FRAME static void plain_work(void)
{
	FOR_SECONDS(PART_SECONDS)
	COUNT_TO(500000);
}

static void run_child(void)
{
	if (!fork()) {
		child_work(NULL);
		_exit(0);
	}
	wait(NULL);
}

static void run_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, child_work, NULL);
	pthread_join(thread, NULL);
}

/*
 * The calls fail, and so touch no map. They are a small part of the work, because a machine may run
 * BPF programs of its own in every bpf() call, and those do hide some time.
 */
static void work_and_nap(void)
{
	static union bpf_attr no_map = { .map_fd = -1 };

	FOR_SECONDS(PART_SECONDS / PIECES)
	{
		COUNT_TO(50000);
		for (int i = 0; i < 10; i++)
			syscall(SYS_bpf, BPF_MAP_UPDATE_ELEM, &no_map, sizeof(no_map));
	}
	usleep(100);
}

/* In batches with long keys, most of the time goes to the map and little to the system call. */
OWN_FRAME static void update_map(double seconds)
{
	static char keys[BATCH][512], values[BATCH][8];
	static union bpf_attr create = { .map_type = BPF_MAP_TYPE_HASH,
					 .key_size = sizeof(*keys),
					 .value_size = sizeof(*values),
					 .max_entries = 4 };
	static union bpf_attr update;

	update.batch.map_fd = syscall(SYS_bpf, BPF_MAP_CREATE, &create, sizeof(create));
	update.batch.keys = (unsigned long)keys;
	update.batch.values = (unsigned long)values;
	FOR_SECONDS(seconds)
	{
		update.batch.count = BATCH;
		if (syscall(SYS_bpf, BPF_MAP_UPDATE_BATCH, &update, sizeof(update)))
			exit(1);
	}
}

static long milliseconds_of(struct timeval time)
{
	return time.tv_sec * 1000 + time.tv_usec / 1000;
}

static void print_times(void)
{
	struct rusage own, children;

	getrusage(RUSAGE_SELF, &own);
	getrusage(RUSAGE_CHILDREN, &children);

	long user = milliseconds_of(own.ru_utime) + milliseconds_of(children.ru_utime);
	long kernel = milliseconds_of(own.ru_stime) + milliseconds_of(children.ru_stime);

	printf("%ld %ld\n", user, user + kernel);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	await_start();
	for (int i = 0; i < PIECES; i++) {
		if (!strcmp(argv[1], "children"))
			run_child();
		else if (!strcmp(argv[1], "threads"))
			run_thread();
		else if (!strcmp(argv[1], "naps"))
			work_and_nap();
	}
	if (!strcmp(argv[1], "map"))
		update_map(argc > 2 ? strtod(argv[2], NULL) : PART_SECONDS);
	plain_work();
	print_times();
	return 0;
}
