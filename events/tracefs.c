#include "events/tracefs.h"

#include <linux/mount.h>
#include <sched.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "events/perf.h"
#include "events/pmu.h"

#define USUAL_PLACE "/sys/kernel/tracing"
#define KPROBE_TYPE PMU_FOLDER "/kprobe/type"
#define KPROBE_IS_RETURN 1
#define MAX_FILE_SIZE (16 * MIB)

/*
 * Mount tracefs without a mount point. No other process sees the mount, and it disappears when its
 * descriptor is closed.
 */
static int mount_detached(void)
{
	AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);

	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -errno;

	int root = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
	return root < 0 ? -errno : root;
}

int tracefs_open(struct error *error)
{
	int root = access(USUAL_PLACE "/events", R_OK)
			   ? mount_detached()
			   : open(USUAL_PLACE, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (root == -ENODEV)
		return fail(error, root,
			    "this kernel has no tracefs (CONFIG_FTRACE), which probes need; "
			    "sampling and --off-cpu work without it");
	if (root < 0)
		return fail(error, root,
			    "cannot reach tracefs, which probes need: %s; run as root, in a "
			    "container with CAP_SYS_ADMIN",
			    strerror(-root));
	return root;
}

static int read_text(int root, const char *path, byte_buffer *ret)
{
	AUTO_CLOSE int fd = openat(root, path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -errno : file_read_all(fd, MAX_FILE_SIZE, ret);
}

void tracefs_list(int root, string_list *ret)
{
	AUTO_VECTOR byte_buffer text = { 0 };

	read_text(root, "available_events", &text);
	string_list_split(ret, buffer_text(&text), "\n");
}

static u32 number_after(const char *line, const char *label)
{
	const char *at = strstr(line, label);

	return at ? strtoul(at + strlen(label), NULL, 10) : 0;
}

/* Parse a line such as "field:char comm[16]; offset:8; size:16; signed:0;". */
static struct tracepoint_field parse_field(char *line)
{
	struct tracepoint_field field = {
		.offset = number_after(line, "offset:"),
		.size = number_after(line, "size:"),
		.is_signed = number_after(line, "signed:"),
		.is_dynamic = strstr(line, "__data_loc"),
	};
	char *declaration = strsep(&line, ";");

	field.is_array = string_ends_with(declaration, "]") && strchr(declaration, '[');
	if (field.is_array)
		*strrchr(declaration, '[') = '\0';

	const char *name = declaration + strlen(declaration);
	while (name > declaration && !strchr(" *", name[-1]))
		name--;
	snprintf(field.name, sizeof(field.name), "%s", name);
	return field;
}

int tracepoint_init(struct tracepoint *tracepoint, int root, const char *category, const char *name)
{
	AUTO_FREE char *path = string_format("events/%s/%s/format", category, name);
	SCOPED(string_list) string_list lines = { 0 };
	AUTO_VECTOR byte_buffer text = { 0 };
	int err =
		strchr(category, '/') || strchr(name, '/') ? -ENOENT : read_text(root, path, &text);

	*tracepoint = (struct tracepoint){ .id = number_after(buffer_text(&text), "\nID: ") };
	string_list_split(&lines, buffer_text(&text), "\n");
	// Skip the common_ fields. BPF programs cannot read them: the kernel puts a pointer there.
	vector_each(line, &lines)
		if (string_after(*line, "field:") && !strstr(*line, " common_"))
			vector_push(&tracepoint->fields, parse_field(*line));
	return err;
}

void tracepoint_deinit(struct tracepoint *tracepoint)
{
	vector_deinit(&tracepoint->fields);
}

static struct perf_event_attr attr_of_tracepoint(u64 id)
{
	return (struct perf_event_attr){ .type = PERF_TYPE_TRACEPOINT,
					 .config = id,
					 .disabled = true };
}

static int open_tracepoint(u64 id, pid_t tid, bool ends_at_exec)
{
	struct perf_event_attr attr = attr_of_tracepoint(id);

	attr.inherit = tid > 0;
	if (ends_at_exec)
		perf_set_flag(&attr, PERF_REMOVED_ON_EXEC);
	if (tid <= 0)
		return perf_open(&attr, -1, sched_getcpu(), 0);

	/*
	 * When it switches between related tasks, the kernel may swap their inherited events. A
	 * task that exits can then remove another task's uprobes. From Linux 6.12 on,
	 * PERF_SAMPLE_READ prevents the swap. Older kernels reject that flag with inheritance, and
	 * there a process is safe only once events have been opened on it directly.
	 */
	attr.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;

	int fd = perf_open(&attr, tid, -1, 0);
	attr.sample_type = 0;
	return fd == -EINVAL ? perf_open(&attr, tid, -1, 0) : fd;
}

int tracepoint_open(u64 id, pid_t tid)
{
	return open_tracepoint(id, tid, false);
}

int tracepoint_open_until_exec(u64 id, pid_t tid)
{
	return open_tracepoint(id, tid, true);
}

int tracepoint_open_in_this_thread(u64 id)
{
	struct perf_event_attr attr = attr_of_tracepoint(id);

	return perf_open(&attr, 0, -1, 0);
}

bool kprobe_is_supported(void)
{
	return access(KPROBE_TYPE, F_OK) == 0;
}

int kprobe_open(const char *function, bool is_return)
{
	struct perf_event_attr attr = {
		.type = kernel_file_number(KPROBE_TYPE, 0),
		.config = is_return ? KPROBE_IS_RETURN : 0,
		.kprobe_func = (uintptr_t)function,
		.disabled = true,
	};

	return attr.type ? perf_open(&attr, -1, sched_getcpu(), 0) : -ENODEV;
}
