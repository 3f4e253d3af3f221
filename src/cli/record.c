#include "base/caller.h"
#include "base/units.h"
#include "src/cli/pictures.h"
#include "src/cli/progress.h"
#include "src/record/launch.h"

#define MIN_STACK_SIZE 64

enum {
	KEY_PROCESS = FIRST_KEY,
	KEY_CGROUP,
	KEY_DURATION,
	KEY_DELAY,
	KEY_DATA,
	KEY_UNWIND,
	KEY_STACK_SIZE,
	KEY_TABLE_MEMORY,
	KEY_USER_ONLY,
	KEY_KERNEL_ONLY,
	KEY_NO_VMLINUX,
	KEY_CPU,
	KEY_NO_CHILDREN,
	KEY_IMAGE,
	KEY_AS_USER,
	KEY_FLAMEGRAPH,
	KEY_GRAPH,
	KEY_HTML,
};

static const struct poptOption target_flags[] = {
	FLAG_WITH("pid", 'p', "PID[,PID]", "running processes, with their threads and descendants"),
	FLAG_WITH("process", KEY_PROCESS, "NAME", "every process of that name, now or later"),
	FLAG_WITH("cgroup", KEY_CGROUP, "PATH", "a control group and those below it"),
	FLAG("system-wide", 's', "the whole machine"),
	FLAG("no-children", KEY_NO_CHILDREN, "leave out the target's child processes"),
	FLAG_WITH("image", KEY_IMAGE, "PATHS|all", "keep only these applications"),
	FLAG_WITH("cpu", KEY_CPU, "LIST", "sample only these CPUs, such as 0-3,8"),
	FLAG("as-user", KEY_AS_USER, "under sudo, launch the command as the caller"),
	POPT_TABLEEND,
};

static const struct poptOption sampling_flags[] = {
	FLAG_WITH("events", 'e', "SPEC[,SPEC]",
		  "NAME[:COUNT[:UNITMASK[:KERNEL[:USER]]]]; CPU cycles by default"),
	FLAG_WITH("frequency", 'F', "HZ", "samples for each second of CPU (999)"),
	FLAG_WITH("duration", KEY_DURATION, "TIME", "stop after 10, 2.5s, 300ms, 5m..."),
	FLAG_WITH("delay", KEY_DELAY, "TIME", "wait before sampling"),
	FLAG("callgraph", 'g',
	     "record stacks, which is the default; --callgraph=DEPTH limits them (1024), and =0 "
	     "turns them off"),
	FLAG_WITH("unwind", KEY_UNWIND, "WALKER", "auto, bpf, copy or fp"),
	FLAG_WITH("table-memory", KEY_TABLE_MEMORY, "SIZE",
		  "for the unwind tables of 'bpf' (16M; 32M for a cgroup or the system)"),
	FLAG_WITH("stack-size", KEY_STACK_SIZE, "SIZE",
		  "bytes of stack that 'copy' takes with each sample (64k)"),
	FLAG("user-only", KEY_USER_ONLY, "leave out samples in the kernel"),
	FLAG("kernel-only", KEY_KERNEL_ONLY, "leave out samples in user space"),
	FLAG_WITH("vmlinux", 'k', "FILE",
		  "name the kernel's functions from this file, not from kallsyms"),
	FLAG("no-vmlinux", KEY_NO_VMLINUX, "count the kernel as one function"),
	POPT_TABLEEND,
};

static const struct poptOption output_flags[] = {
	FLAG_WITH("session-dir", 'd', "DIR", "write DIR/current.ops (./opsample_data)"),
	FLAG_WITH("data", KEY_DATA, "FILE", "write this file instead"),
	FLAG_WITH("flamegraph", KEY_FLAMEGRAPH, "FILE", "also draw a flame graph at the end"),
	FLAG_WITH("graph", KEY_GRAPH, "FILE", "also draw a call graph: DOT, SVG, PNG or PDF"),
	FLAG_WITH("html", KEY_HTML, "FILE", "also write the page with the heat map"),
	FLAG("append", 'a', "add to the recording that is there"),
	FLAG("separate-thread", 't', "make a column for each thread the default view"),
	FLAG("separate-cpu", 'c', "make a column for each CPU the default view"),
	FLAG("quiet", 'q', "print errors only"),
	FLAG_WITH("verbose", 'V', "LIST", "debug, record, convert, misc, sfile, arcs or all"),
	FLAG("lazy-conversion", 'l', "accepted for operf's sake; does nothing"),
	POPT_TABLEEND,
};

static const struct poptOption flags[] = {
	FLAG_GROUP("What to record:", target_flags),
	FLAG_GROUP("How:", sampling_flags),
	FLAG_GROUP("Output:", output_flags),
	FLAG_GROUP("Help:", help_flags),
	POPT_TABLEEND,
};

struct request {
	struct record_options options;
	const char *flamegraph, *graph, *html;
	bool is_quiet;
	u32 trace_topics;
};

static void request_deinit(struct request *request)
{
	vector_deinit(&request->options.pids);
	vector_deinit(&request->options.events);
	vector_deinit(&request->options.cpus);
	string_list_deinit(&request->options.applications);
}

static int add_pid(struct request *request, const char *text, struct error *error)
{
	u64 pid;

	if (parse_number(text, &pid) || !pid || pid > INT32_MAX)
		return fail(error, -EINVAL, "'%s' is not a PID; to go by name, use --process NAME",
			    text);
	if (!id_vector_contains(&request->options.pids, pid))
		vector_push(&request->options.pids, pid);
	return 0;
}

static bool is_same_event(const struct event_spec *a, const struct event_spec *b)
{
	return string_equal(a->name, b->name) && a->config == b->config && a->period == b->period &&
	       a->counts_user == b->counts_user && a->counts_kernel == b->counts_kernel &&
	       a->precision == b->precision;
}

static int add_event(struct request *request, const char *text, struct error *error)
{
	event_spec_vector *events = &request->options.events;
	struct event_spec spec;
	int err = event_spec_parse(text, &spec, error);

	if (err)
		return err;
	vector_each(earlier, events) {
		if (is_same_event(earlier, &spec))
			return 0;
		// Views go by name, and would count each of these twice.
		if (string_equal(earlier->name, spec.name) && earlier->config == spec.config &&
		    ((earlier->counts_user && spec.counts_user) ||
		     (earlier->counts_kernel && spec.counts_kernel)))
			return fail(error, -EINVAL,
				    "event %s is given twice, in different ways; keep one",
				    spec.name);
	}
	vector_each(earlier, events) {
		if (string_equal(earlier->name, spec.name) && earlier->config == spec.config) {
			event_spec_name_by_mode(earlier);
			event_spec_name_by_mode(&spec);
		}
	}
	if (events->count == MAX_EVENTS)
		return fail(error, -E2BIG, "at most %d events can be recorded at once", MAX_EVENTS);
	vector_push(events, spec);
	return 0;
}

static int add_application(struct request *request, const char *path, UNUSED struct error *error)
{
	if (strcasecmp(path, "all") == 0)
		path = "*";
	vector_push(&request->options.applications,
		    (strchr(path, '/') ? realpath(path, NULL) : NULL) ?: string_copy(path));
	return 0;
}

static int add_trace_level(struct request *request, const char *name, struct error *error)
{
	static const u32 topics[] = {
		TRACE_EVENTS, TRACE_EVENTS, TRACE_EVENTS, TRACE_TASKS,
		TRACE_TASKS,  TRACE_STACKS, UINT32_MAX,
	};
	u32 level;
	int err = cli_choose("--verbose", name,
			     CHOICES("debug", "record", "misc", "convert", "sfile", "arcs", "all"),
			     &level, error);

	if (!err)
		request->trace_topics |= topics[level];
	return err;
}

static int add_each(struct request *request, const char *list,
		    int (*add)(struct request *, const char *, struct error *), struct error *error)
{
	SCOPED(string_list) string_list items = { 0 };
	int err = 0;

	// $(pgrep NAME) and $(pidof NAME) part their PIDs with blanks.
	string_list_split(&items, list, add == add_pid ? ", \n" : ",");
	if (!items.count)
		return fail(error, -EINVAL, "a flag was given an empty list");
	vector_each(item, &items)
		err = err ?: add(request, *item, error);
	return err;
}

static int set_depth(struct record_options *options, const char *text, struct error *error)
{
	u64 depth = DEFAULT_DEPTH;

	if (text && (parse_number(text, &depth) || depth > MAX_DEPTH))
		return fail(error, -EINVAL, "--callgraph= takes a depth from 0 to %d, not '%s'",
			    MAX_DEPTH, text);
	options->max_depth = depth;
	return 0;
}

static int set_stack_size(struct record_options *options, const char *text, struct error *error)
{
	u64 size;
	int err = parse_size(text, &size, error);

	if (!err && (size < MIN_STACK_SIZE || size > 64 * KIB))
		return fail(error, -EINVAL,
			    "--stack-size takes %d to 64k, the most that the kernel copies, not %s",
			    MIN_STACK_SIZE, text);
	if (!err)
		options->stack_size = MIN(roundup(size, sizeof(u64)), MAX_STACK_SIZE);
	return err;
}

static int set_table_memory(struct record_options *options, const char *text, struct error *error)
{
	int err = parse_size(text, &options->table_memory, error);

	if (!err && (options->table_memory < 64 * KIB || options->table_memory > 2048 * MIB))
		return fail(error, -EINVAL, "--table-memory takes 64k to 2G, not %s", text);
	options->table_memory = roundup(options->table_memory, 64 * KIB); // whole pages of any size
	return err;
}

static int set_walker(struct record_options *options, const char *name, struct error *error)
{
	static const enum walker walkers[] = { WALKER_NONE, WALKER_BPF, WALKER_COPY, WALKER_FP };
	u32 choice = 0;
	int err =
		cli_choose("--unwind", name, CHOICES("auto", "bpf", "copy", "fp"), &choice, error);

	options->walker = walkers[choice];
	return err;
}

static void take_switch(struct request *request, int key)
{
	struct record_options *options = &request->options;

	options->system_wide |= key == 's';
	options->append |= key == 'a';
	options->run_flags |= key == 't' ? RUN_BY_THREAD : key == 'c' ? RUN_BY_CPU : 0;
	options->user_only |= key == KEY_USER_ONLY;
	options->kernel_only |= key == KEY_KERNEL_ONLY;
	options->no_vmlinux |= key == KEY_NO_VMLINUX;
	options->no_children |= key == KEY_NO_CHILDREN;
	options->as_user |= key == KEY_AS_USER;
	request->is_quiet |= key == 'q';
}

static int take_flag(void *context, int key, const char *value, struct error *error)
{
	struct request *request = context;
	struct record_options *options = &request->options;

	switch (key) {
	case 'p':
		return add_each(request, value, add_pid, error);
	case 'e':
		return add_each(request, value, add_event, error);
	case KEY_IMAGE:
		return add_each(request, value, add_application, error);
	case 'V':
		return add_each(request, value, add_trace_level, error);
	case 'g':
		return set_depth(options, value, error);
	case KEY_UNWIND:
		return set_walker(options, value, error);
	case KEY_STACK_SIZE:
		return set_stack_size(options, value, error);
	case KEY_TABLE_MEMORY:
		return set_table_memory(options, value, error);
	case KEY_DURATION:
		return parse_duration(value, &options->duration, error);
	case KEY_DELAY:
		return parse_duration(value, &options->delay, error);
	case 'F':
		return cli_parse_frequency(value, &options->frequency, error);
	case KEY_CPU:
		if (parse_ranges(value, &options->cpus))
			return fail(error, -EINVAL, "--cpu takes a list such as 0-3,8, not '%s'",
				    value);
		return 0;
	case KEY_PROCESS:
		return cli_set_once("--process", &options->process_name, value, error);
	case KEY_CGROUP:
		return cli_set_once("--cgroup", &options->cgroup, value, error);
	case KEY_DATA:
		return cli_set_once("--data", &options->data_file, value, error);
	case 'd':
		return cli_set_once("--session-dir", &options->session_dir, value, error);
	case KEY_FLAMEGRAPH:
		return cli_set_once("--flamegraph", &request->flamegraph, value, error);
	case KEY_GRAPH:
		return cli_set_once("--graph", &request->graph, value, error);
	case KEY_HTML:
		return cli_set_once("--html", &request->html, value, error);
	case 'k':
		return cli_set_once("--vmlinux", &options->vmlinux, value, error);
	default:
		take_switch(request, key);
		return 0;
	}
}

/* What is wrong with the flags as a whole, or NULL. */
static const char *conflict_in(const struct record_options *options)
{
	int targets = !!options->command + !!options->pids.count + !!options->process_name +
		      !!options->cgroup + options->system_wide;
	u64 number;

	if (!targets)
		return "nothing to record; give a command, --pid, --process, --cgroup or "
		       "--system-wide";
	if (targets > 1 && options->command && parse_number(options->command[0], &number) == 0)
		return "a number stands by itself; write --callgraph=DEPTH with '=', and --pid 1,2 "
		       "with a comma";
	if (targets > 1)
		return "give just one of a command, --pid, --process, --cgroup and --system-wide";
	if (options->user_only && options->kernel_only)
		return "--user-only and --kernel-only together leave nothing; drop one";
	if (options->vmlinux && options->no_vmlinux)
		return "--vmlinux and --no-vmlinux contradict each other; drop one";
	if (options->data_file && options->session_dir)
		return "--data and --session-dir both say where to write; drop one";
	if (options->data_file && string_equal(options->data_file, "-"))
		return "a recording is written to a file, not to the standard output; name one";
	if (options->as_user && !options->command)
		return "--as-user is for a launched command; drop it";
	if (options->no_children && (options->cgroup || options->system_wide))
		return "--no-children is for a command, --pid or --process; drop it";
	return NULL;
}

static void suggest_command(const char *mistyped)
{
	struct nearest nearest = { .wanted = mistyped };

	for (size_t i = 0; commands[i]; i++)
		nearest_offer(&nearest, commands[i]->name);
	if (nearest.distance <= 2)
		cli_say("did you mean 'opsample %s'?", nearest.best);
}

/* Better now than after an hour of recording. */
static int check_writable(const char *path, struct error *error)
{
	SCOPED(output_file) struct output_file trial = OUTPUT_FILE_NONE;

	return path && !string_equal(path, "-") ? output_file_create(&trial, path, error) : 0;
}

static void aim(struct view_request *view, const struct record_options *options,
		const char *output_path)
{
	view->session_dir = options->session_dir;
	view->output_path = output_path;
	view->is_quiet = true; // the summary has told of the losses
	if (options->data_file)
		vector_push(&view->view.inputs, string_copy(options->data_file));
}

static bool draw_pictures(const struct request *request)
{
	SCOPED(view_request) struct view_request flames = FLAMEGRAPH_REQUEST;
	SCOPED(view_request) struct view_request calls = graph_request();
	SCOPED(view_request) struct view_request page = HTML_REQUEST;
	int failures = 0;

	aim(&flames, &request->options, request->flamegraph);
	aim(&calls, &request->options, request->graph);
	aim(&page, &request->options, request->html);
	if (request->flamegraph)
		failures += draw_flamegraph(&flames, &(struct flamegraph_options){ 0 }, NULL);
	if (request->graph)
		failures += draw_graph(&calls);
	if (request->html)
		failures += draw_html(&page, NULL);
	return !failures;
}

static int record(struct request *request)
{
	const struct record_options *options = &request->options;
	struct progress progress = { options, .is_quiet = request->is_quiet };
	struct record_observer observer = progress_observer(&progress, request->trace_topics);
	int command_status = EXIT_OWN_FAILURE;
	struct error error;

	if (options->as_user && !caller_used_sudo())
		note(&observer.notes, "--as-user has nothing to do without sudo");

	int err = check_writable(request->flamegraph, &error)
			  ?: check_writable(request->graph, &error) ?: check_writable(request->html, &error);
	if (!err)
		err = recorder_run(options, &observer, &command_status, &error);
	progress_clear(&progress);
	if (err)
		cli_fail(&error);
	if (err && options->command && command_status == EXIT_NOT_FOUND)
		suggest_command(options->command[0]);

	bool is_done = !err && draw_pictures(request);
	if (!options->command)
		return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
	return is_done || command_status ? command_status : EXIT_OWN_FAILURE;
}

static int run(int argc, const char **argv)
{
	SCOPED(request)
	struct request request = {
		.options = { .frequency = DEFAULT_FREQUENCY, .max_depth = DEFAULT_DEPTH },
	};
	SCOPED(arguments) struct arguments arguments;
	int status = arguments_parse(&arguments, &record_command, argc, argv, take_flag, &request);

	if (status != GO_ON)
		return status;

	AUTO_FREE char *command_line =
		string_list_join(&(string_list){ (char **)argv, .count = argc }, " ");
	request.options.command = *arguments.words ? arguments.words : NULL;
	request.options.command_line = command_line;

	const char *conflict = conflict_in(&request.options);
	return conflict ? cli_usage(&record_command, "%s", conflict) : record(&request);
}

const struct command record_command = {
	.name = "record",
	.summary = "sample a program, kernel included, with whole stacks",
	.usage = "[FLAGS] (--pid PID | --process NAME | --cgroup PATH | -s | [--] COMMAND...)",
	.examples = "  opsample --pid 4242 --callgraph               until Ctrl-C\n"
		    "  opsample --process nginx --duration 30 -F 99\n"
		    "  opsample -e CPU_CLK_UNHALTED,LLC_MISSES:10000 -- ./shop --port 8080\n"
		    "  opsample report --symbols                     then look at it\n",
	.flags = flags,
	.run = run,
};
