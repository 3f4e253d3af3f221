#include "events/procfs.h"

#include <signal.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/file.h"
#include "base/text.h"

#define PF_KTHREAD 0x00200000
#define PROC_PID_INIT_INO 0xeffffffc // the inode number of the first PID namespace

/* The indexes of fields in /proc/PID/stat, counted from the first field after the name. */
enum {
	STAT_STATE = 0,
	STAT_PARENT = 1,
	STAT_FLAGS = 6,
	STAT_USER_TIME = 11,
	STAT_KERNEL_TIME,
	STAT_CHILDREN_USER_TIME,
	STAT_CHILDREN_KERNEL_TIME,
	STAT_THREADS = 17,
	STAT_START = 19,
	STAT_STACK_START = 25,
	STAT_ARGUMENTS_START = 45,
	STAT_ARGUMENTS_END,
	STAT_ENVIRONMENT_START,
	STAT_ENVIRONMENT_END,
	STAT_FIELDS
};

static struct argument_area argument_area_of(const char *const *fields)
{
	bool is_before_environment =
		string_equal(fields[STAT_ARGUMENTS_END], fields[STAT_ENVIRONMENT_START]);
	struct argument_area area = {
		.start = strtoull(fields[STAT_ARGUMENTS_START], NULL, 10),
		.end = strtoull(fields[STAT_ARGUMENTS_END], NULL, 10),
		.limit = strtoull(fields[STAT_ENVIRONMENT_END], NULL, 10),
		.stack_start = strtoull(fields[STAT_STACK_START], NULL, 10),
	};

	if (!is_before_environment || area.limit < area.end)
		area.limit = area.end;
	return area.start < area.end ? area : (struct argument_area){ 0 };
}

static u64 time_of(const char *clock_ticks)
{
	return strtoull(clock_ticks, NULL, 10) * (SECOND / sysconf(_SC_CLK_TCK));
}

bool procfs_status(u32 pid, struct process_status *ret)
{
	AUTO_FREE char *text = kernel_file_text("/proc/%u/stat", pid);
	char *name = text ? strchr(text, '(') : NULL, *rest = text ? strrchr(text, ')') : NULL;
	const char *fields[STAT_FIELDS];

	if (!name || !rest || rest[1] != ' ')
		return false;
	*rest = '\0';
	rest += 2;
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		fields[i] = strsep(&rest, " ") ?: "";

	*ret = (struct process_status){
		.parent = strtoul(fields[STAT_PARENT], NULL, 10),
		.start_time = time_of(fields[STAT_START]),
		.own_times = { time_of(fields[STAT_USER_TIME]), time_of(fields[STAT_KERNEL_TIME]) },
		.children_times = { time_of(fields[STAT_CHILDREN_USER_TIME]),
				    time_of(fields[STAT_CHILDREN_KERNEL_TIME]) },
		.arguments = argument_area_of(fields),
		.is_kernel = strtoul(fields[STAT_FLAGS], NULL, 10) & PF_KTHREAD,
		.has_ended = strpbrk(fields[STAT_STATE], "ZX") &&
			     strtoul(fields[STAT_THREADS], NULL, 10) <= 1,
	};
	memcpy(ret->comm, name + 1, strnlen(name + 1, COMM_SIZE - 1));
	return true;
}

bool procfs_is_running(u32 pid)
{
	struct process_status status;

	// Most processes that are asked about are gone, and that is far cheaper to learn this way.
	if (kill((pid_t)pid, 0) && errno == ESRCH)
		return false;
	return procfs_status(pid, &status) && !status.has_ended;
}

bool procfs_thread_name(u32 pid, u32 tid, char ret[COMM_SIZE])
{
	AUTO_FREE char *name = kernel_file_text("/proc/%u/task/%u/comm", pid, tid);

	if (name)
		snprintf(ret, COMM_SIZE, "%s", name);
	return name;
}

/* The first or the last number of the field @name in @status, which may be NULL. */
static u64 status_number(const char *status, const char *name, bool is_last)
{
	AUTO_FREE char *label = string_format("\n%s:", name);
	const char *field = status ? strstr(status, label) : NULL;

	if (!field)
		return 0;
	field += strlen(label);

	const char *last = is_last ? memrchr(field, '\t', strcspn(field, "\n")) : NULL;

	return strtoull(last ?: field, NULL, 10);
}

u64 procfs_status_field(u32 tid, const char *name)
{
	AUTO_FREE char *status = kernel_file_text("/proc/%u/status", tid);

	return status_number(status, name, false);
}

u64 procfs_status_last_field(u32 tid, const char *name)
{
	AUTO_FREE char *status = kernel_file_text("/proc/%u/status", tid);

	return status_number(status, name, true);
}

u64 procfs_switches(u32 tid)
{
	AUTO_FREE char *status = kernel_file_text("/proc/%u/status", tid);

	return status_number(status, "voluntary_ctxt_switches", false) +
	       status_number(status, "nonvoluntary_ctxt_switches", false);
}

u64 procfs_thread_activity(u32 pid, u32 tid)
{
	AUTO_FREE char *text = kernel_file_text("/proc/%u/task/%u/schedstat", pid, tid);
	u64 sum = 0;
	char *next = text;

	// The file holds the thread's time on a CPU, its time in a run queue, and its turns.
	for (int i = 0; text && i < 3; i++)
		sum += strtoull(next, &next, 10);
	return sum;
}

bool procfs_was_given(u32 pid, const char *text, bool if_unknown)
{
	AUTO_FREE char *command_line = string_format("/proc/%u/cmdline", pid);
	AUTO_FREE char *environment = string_format("/proc/%u/environ", pid);
	AUTO_VECTOR byte_buffer given = { 0 };

	kernel_file_read(command_line, &given);
	kernel_file_read(environment, &given);
	return given.count ? memmem(given.items, given.count, text, strlen(text)) != NULL
			   : if_unknown;
}

u64 procfs_own_pid_namespace(void)
{
	struct stat status;

	if (stat("/proc/self/ns/pid", &status) || status.st_ino == PROC_PID_INIT_INO)
		return 0;
	return status.st_ino;
}

void procfs_processes(id_vector *ret)
{
	folder_list_numbers("/proc", ret);
}

void procfs_threads(u32 pid, id_vector *ret)
{
	AUTO_FREE char *folder = string_format("/proc/%u/task", pid);

	folder_list_numbers(folder, ret);
}

void procfs_trim_deleted(char *path)
{
	if (string_ends_with(path, PROCFS_DELETED))
		path[strlen(path) - strlen(PROCFS_DELETED)] = '\0';
}

char *procfs_executable(u32 pid)
{
	AUTO_FREE char *link = string_format("/proc/%u/exe", pid);
	char path[PATH_MAX] = "";

	if (readlink(link, path, sizeof(path) - 1) <= 0)
		return NULL;
	procfs_trim_deleted(path);
	return string_copy(path);
}

char *procfs_title_of_bytes(const void *bytes, size_t size)
{
	char title[MAX_TITLE];

	size = MIN(size, sizeof(title));
	for (size_t i = 0; i < size; i++)
		title[i] = ((const char *)bytes)[i] ?: ' ';
	while (size && title[size - 1] == ' ')
		size--;
	return size ? string_copy_start(title, size) : NULL;
}

char *procfs_title(u32 pid)
{
	AUTO_FREE char *path = string_format("/proc/%u/cmdline", pid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	char title[MAX_TITLE];
	ssize_t size = fd < 0 ? 0 : read(fd, title, sizeof(title));

	return procfs_title_of_bytes(title, MAX(size, 0));
}

char *procfs_cgroup(u32 pid)
{
	AUTO_FREE char *text = kernel_file_text("/proc/%u/cgroup", pid);
	const char *unified = NULL;

	// If a cgroup v1 hierarchy has the perf_event controller, --cgroup refers to that
	// hierarchy, so prefer it to v2.
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		strsep(&line, ":");

		const char *controllers = strsep(&line, ":");
		if (line && strstr(controllers, "perf_event"))
			return string_copy(line);
		if (line && !*controllers)
			unified = line;
	}
	return unified ? string_copy(unified) : NULL;
}

/* Parse a line of /proc/PID/maps: START-END rwxp OFFSET MAJOR:MINOR INODE PATH */
static bool parse_mapping(char *line, struct mmap_record *ret)
{
	ret->start = strtoull(line, &line, 16);
	ret->size = *line == '-' ? strtoull(line + 1, &line, 16) - ret->start : 0;
	if (strnlen(line, 6) < 6)
		return false;
	ret->is_data = line[3] != 'x';
	ret->is_shared = line[4] == 's';
	ret->offset = strtoull(line + 5, &line, 16);

	u32 major = strtoul(line, &line, 16);
	ret->device = makedev(major, *line == ':' ? strtoul(line + 1, &line, 16) : 0);
	ret->inode = strtoull(line, &line, 10);
	ret->inode_generation = 0;
	ret->path = line + strspn(line, " ");
	return true;
}

int procfs_maps_read(u32 pid, struct procfs_maps *ret)
{
	struct mmap_record mapping = { 0 };

	*ret = (struct procfs_maps){ .text = kernel_file_text("/proc/%u/maps", pid) };
	if (!ret->text)
		return -errno;
	for (char *rest = ret->text, *line; (line = strsep(&rest, "\n"));)
		if (parse_mapping(line, &mapping))
			vector_push(&ret->mappings, mapping);
	return 0;
}

void procfs_maps_deinit(struct procfs_maps *maps)
{
	vector_deinit(&maps->mappings);
	free(maps->text);
}

int procfs_mappings(u32 pid, void (*take)(void *context, const struct mmap_record *mapping),
		    void *context)
{
	SCOPED(procfs_maps) struct procfs_maps maps;
	int err = procfs_maps_read(pid, &maps);

	vector_each(mapping, &maps.mappings)
		if (!mapping->is_data)
			take(context, mapping);
	return err;
}

int procfs_open_root(u32 pid)
{
	AUTO_FREE char *path = string_format("/proc/%u/root", pid);

	return file_open_folder(AT_FDCWD, path);
}
