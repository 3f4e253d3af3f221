#include "src/record/daemon.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/units.h"
#include "src/cli/pushing.h"
#include "src/cli/recording_flags.h"
#include "src/cli/settings.h"

#define DAEMON_FREQUENCY 49
#define DEFAULT_PUSH_INTERVAL (60 * SECOND)
#define MIN_MAX_SIZE (64 * KIB)
#define MAX_LOG_SIZE MIB
#define START_ATTEMPTS 100
#define START_PAUSE_MICROSECONDS 100000

enum {
	KEY_FOREGROUND = FIRST_KEY,
	KEY_DEFAULTS,
	KEY_MAX_SIZE,
	KEY_MAX_AGE,
	KEY_PUSH,
	KEY_PUSH_INTERVAL,
};

static const struct poptOption flags[] = {
	FLAG_WITH("session-dir", 'd', "DIR", "the daemon's folder (/var/lib/opsample for root)"),
	FLAG("foreground", KEY_FOREGROUND, "start without leaving the terminal, as for systemd"),
	FLAG("defaults", KEY_DEFAULTS, "start without the settings of earlier starts"),
	FLAG_WITH("max-size", KEY_MAX_SIZE, "SIZE", "of all its files together (1G)"),
	FLAG_WITH("max-age", KEY_MAX_AGE, "TIME", "for which they are kept (7d)"),
	FLAG("separate-thread", 't', "make a column for each thread the default view"),
	FLAG("separate-cpu", 'c', "make a column for each CPU the default view"),
	FLAG_GROUP("What to record; without any, the whole machine:", target_flags),
	FLAG_GROUP("How; -F is 49 here:", sampling_flags),
	FLAG_GROUP("In place of CPU time:", source_flags),
	FLAG_WITH("push", KEY_PUSH, "URL", "also send the profiles there; none to stop"),
	FLAG_WITH("push-interval", KEY_PUSH_INTERVAL, "TIME", "how often (60s)"),
	FLAG_GROUP("For --push:", push_flags),
	FLAG_GROUP("Help:", help_flags),
	POPT_TABLEEND,
};

struct request {
	struct record_request common;
	struct daemon_settings settings;
	struct push_options push;
	const char *folder;
	bool is_foreground, wants_defaults;
	string_list words;	// the flags that are settings
	string_list push_words; // and those of them that are for the pusher

	struct arguments arguments;
	string_list argv;
	char *description;
};

static void request_init(struct request *request)
{
	*request = (struct request){ .common = RECORD_REQUEST,
				     .settings = { .rotation = { .max_size = ROTATION_DEFAULT_SIZE,
								 .max_age = ROTATION_DEFAULT_AGE },
						   .push_interval = DEFAULT_PUSH_INTERVAL } };
	request->common.options.frequency = DAEMON_FREQUENCY;
	request->settings.options = &request->common.options;
}

static void request_deinit(struct request *request)
{
	record_request_deinit(&request->common);
	push_options_deinit(&request->push);
	string_list_deinit(&request->words);
	string_list_deinit(&request->push_words);
	arguments_deinit(&request->arguments);
	string_list_deinit(&request->argv);
	free(request->description);
}

static int at_least(const char *flag, u64 value, u64 least, const char *least_text,
		    struct error *error)
{
	return value < least ? fail(error, -EINVAL, "%s takes %s or more", flag, least_text) : 0;
}

static int take_setting(struct request *request, int key, const char *value, struct error *error)
{
	struct daemon_settings *settings = &request->settings;

	switch (key) {
	case KEY_MAX_SIZE:
		return parse_size(value, &settings->rotation.max_size, error)
			       ?: at_least("--max-size", settings->rotation.max_size, MIN_MAX_SIZE,
					   "64k", error);
	case KEY_MAX_AGE:
		return parse_duration(value, &settings->rotation.max_age, error)
			       ?: at_least("--max-age", settings->rotation.max_age, SECOND, "1s",
					   error);
	case KEY_PUSH_INTERVAL:
		return parse_duration(value, &settings->push_interval, error)
			       ?: at_least("--push-interval", settings->push_interval, SECOND, "1s",
					   error);
	case KEY_PUSH:
		request->push.url = strcasecmp(value, "none") == 0 ? NULL : value;
		return request->push.url ? push_check_url(value, error) : 0;
	case 't':
	case 'c':
		request->common.options.run_flags |= key == 't' ? RUN_BY_THREAD : RUN_BY_CPU;
		return 0;
	default:
		if (!is_push_flag(key))
			return record_request_take_flag(&request->common, key, value, error);
		settings_add(&request->push_words, flags, key, value);
		return push_take_flag(&request->push, key, value, error);
	}
}

static int take_flag(void *context, int key, const char *value, struct error *error)
{
	struct request *request = context;

	request->is_foreground |= key == KEY_FOREGROUND;
	request->wants_defaults |= key == KEY_DEFAULTS;
	if (key == 'd')
		return cli_set_once("--session-dir", &request->folder, value, error);
	if (key == KEY_FOREGROUND || key == KEY_DEFAULTS)
		return 0;
	settings_add(&request->words, flags, key, value);
	return take_setting(request, key, value, error);
}

static char *describe(const struct request *request, const char *folder)
{
	const struct record_options *options = &request->common.options;
	AUTO_FREE char *target = record_describe_target(options);
	AUTO_FREE char *images = string_list_join(&options->applications, ",");
	const char *lines[][2] = {
		{ "Session-dir", folder },
		{ "Target", target },
		{ "vmlinux file", options->vmlinux
					  ?: options->no_vmlinux ? "none"
								 : "none, names from kallsyms" },
		{ "Image filter", *images && !string_equal(images, "*") ? images : "none" },
		{ "Push", request->push.url ?: "none" },
	};
	char *text = NULL;
	FILE *out = must_have(open_memstream(&text, &(size_t){ 0 }));

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		fprintf(out, "%s: ", lines[i][0]);
		text_print(out, lines[i][1]);
		fputc('\n', out);
	}
	fprintf(out, "Call-graph depth: %u\nFrequency: %" PRIu64 " Hz\n", options->max_depth,
		options->frequency);
	fclose(out);
	return text;
}

static void add_push_command(struct request *request, const char *folder)
{
	string_list *words = &request->push_words, command = { 0 };

	string_list_split(&command, "/proc/self/exe push --resume --session-dir", " ");
	vector_push(&command, string_copy(folder));
	vector_push(&command, string_copy(request->push.url));
	vector_each(word, words)
		vector_push(&command, TAKE(*word));
	vector_push(&command, NULL);
	string_list_deinit(words);
	*words = command;
	request->settings.push_command = (const char *const *)words->items;
}

/* Fill a new @request from @settings. Returns GO_ON or the exit status. */
static int load(struct request *request, const char *folder, const string_list *settings)
{
	struct record_options *options = &request->common.options;

	request_init(request);
	vector_push(&request->argv, string_copy("opsample daemon start"));
	vector_each(word, settings)
		vector_push(&request->argv, string_copy(*word));
	options->command_line = string_list_join(&request->argv, " ");
	vector_push(&request->argv, (char *)options->command_line);

	// The parser puts a name of its own in the first place.
	char *first = request->argv.items[0];
	int status = arguments_parse(&request->arguments, &daemon_command, (int)settings->count + 1,
				     (const char **)request->argv.items, take_flag, request);

	request->argv.items[0] = first;
	if (status != GO_ON)
		return status;
	if (options->tracing.leaks)
		return cli_usage(&daemon_command,
				 "--leaks needs the whole run in one file; use 'opsample --leaks'");
	options->system_wide |= !record_target_count(options);
	request->settings.rotation.folder = folder;
	request->settings.description = request->description = describe(request, folder);
	if (request->push.url)
		add_push_command(request, folder);
	return record_request_check(&request->common, &daemon_command);
}

static int load_stored(struct request *request, const char *folder)
{
	SCOPED(string_list) string_list settings = { 0 };
	struct error error;
	int err = settings_read(folder, &settings, &error),
	    status = load(request, folder, &settings);

	return err ? cli_fail(&error) : status;
}

static void log_note(void *is_own_log, const char *text)
{
	char stamp[32];
	struct stat status;
	struct tm local;

	if (fstat(STDERR_FILENO, &status) == 0 && S_ISREG(status.st_mode) &&
	    (size_t)status.st_size > MAX_LOG_SIZE && is_own_log && ftruncate(STDERR_FILENO, 0))
		return;
	strftime(stamp, sizeof(stamp), "%F %T", localtime_r(&(time_t){ time(NULL) }, &local));
	cli_say("%s: %s", stamp, text);
}

static void leave_terminal(const struct control *control)
{
	AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	AUTO_CLOSE int log =
		openat(control->folder, "log",
		       O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);

	dup2(nothing, STDIN_FILENO);
	dup2(nothing, STDOUT_FILENO);
	dup2(log < 0 ? nothing : log, STDERR_FILENO);
}

/* Be the daemon. Whoever is at @client, unless that is -1, hears whether it has begun. */
static int serve(const char *folder, int client)
{
	struct daemon daemon = { CONTROL_NONE,
				 { log_note, client < 0 ? NULL : &daemon },
				 .client = client };
	struct error error;
	int result = control_init(&daemon.control, folder, &error) ?: control_listen(&daemon.control, &error) ?: 1;

	if (result > 0 && client >= 0)
		leave_terminal(&daemon.control);
	while (result > 0) {
		SCOPED(request) struct request request;

		result = load_stored(&request, folder) == GO_ON
				 ? daemon_run(&daemon, &request.settings, &error)
				 : fail(&error, -EINVAL,
					"the settings in %s are wrong; start with --defaults",
					folder);
	}
	if (result && daemon.client < 0)
		cli_fail(&error);
	if (result)
		control_answer(&daemon.client, false, result == -EBUSY ? "" : error.text);
	daemon_deinit(&daemon);
	return result ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* Returns 0 once it records, or -EBUSY if another has come first. */
static int start_in_background(const char *folder, struct error *error)
{
	AUTO_FREE char *answer = NULL;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail(error, -errno, "cannot start the daemon: %m; check 'ulimit -n'");

	AUTO_CLOSE int ours = ends[0];
	if (fork() == 0) {
		// It must hold nothing of its starter's: no pipe, no terminal and no mount.
		int client = dup3(ends[1], STDERR_FILENO + 1, O_CLOEXEC) < 0 ? ends[1]
									     : STDERR_FILENO + 1;

		file_close_all_but((int[]){ STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, client },
				   4);
		setsid();
		_exit(chdir("/") ? EXIT_FAILURE : serve(folder, client));
	}
	close(ends[1]);

	int err = control_await(ours, &answer, error);
	return err && !*error->text ? -EBUSY : err;
}

/* A PID from the settings may since have gone to anybody, as after a reboot. */
static int check_stored_pids(const struct request *merged, const struct request *given,
			     const char *folder, struct error *error)
{
	u64 boot = clock_now(CLOCK_REALTIME) - clock_now(CLOCK_BOOTTIME);
	struct process_status status;

	vector_each(pid, &merged->common.options.pids)
		if (!given->common.options.pids.count &&
		    (!procfs_status(*pid, &status) ||
		     boot + status.start_time > settings_time(folder) + SECOND))
			return fail(error, -ESRCH,
				    "process %u of the last start has ended; give a target again, "
				    "or --defaults",
				    *pid);
	return 0;
}

/* Have the daemon that runs take the settings, or start one. */
static int set_going(const char *folder, bool *was_running, struct error *error)
{
	int err = -EBUSY;

	for (int i = 0; i < START_ATTEMPTS && err == -EBUSY; i++) {
		AUTO_FREE char *answer = NULL;

		usleep(i ? START_PAUSE_MICROSECONDS : 0);
		*was_running = (err = control_send(folder, ORDER_START, &answer, error)) != -ESRCH;
		if (!*was_running)
			err = start_in_background(folder, error);
	}
	return err == -EBUSY
		       ? fail(error, err,
			      "a process holds the lock in %s and does not answer; end it", folder)
		       : err;
}

static bool is_same_list(const string_list *a, const string_list *b)
{
	vector_each(word, a)
		if (!string_list_contains(b, *word))
			return false;
	return a->count == b->count;
}

/* Returns GO_ON if it is not running with these settings already. */
static int check_running(const struct request *given, const char *folder, bool is_changed)
{
	AUTO_FREE char *status = NULL;
	struct error error;

	if (control_send(folder, ORDER_STATUS, &status, &error))
		return GO_ON;
	if (!given->is_foreground && (is_changed || !string_after(status, "Daemon running")))
		return GO_ON;
	cli_say("a daemon is already running in %s%s", folder,
		given->is_foreground ? "; stop it first" : ", with these settings");
	return given->is_foreground ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int start(const struct request *given, const char *folder)
{
	AUTO_CLOSE int turn = control_wait_for_turn(folder);
	SCOPED(string_list) string_list old = { 0 };
	struct error error;
	int err = settings_read(folder, &old, &error);

	if (err && !given->wants_defaults)
		return cli_fail(&error);

	SCOPED(string_list)
	string_list settings =
		settings_merge(given->wants_defaults ? &(string_list){ 0 } : &old, &given->words);
	SCOPED(request) struct request merged;
	bool is_changed = err || !is_same_list(&old, &settings), was_running;
	int status = load(&merged, folder, &settings);

	if (status != GO_ON || (status = check_running(given, folder, is_changed)) != GO_ON)
		return status;
	// With nothing to change, a full disk is no reason not to start.
	if (check_stored_pids(&merged, given, folder, &error) ||
	    (merged.push.url && push_check(&merged.push, &error)) ||
	    ((is_changed || given->common.options.pids.count) &&
	     settings_write(folder, &settings, &error)))
		return cli_fail(&error);
	if (given->is_foreground) {
		close_fd(&turn);
		return serve(folder, -1);
	}
	if (set_going(folder, &was_running, &error) == 0) {
		cli_say("%s; 'opsample report --symbols --since 10m' reads %s",
			was_running ? "the daemon has these settings now"
				    : "the daemon has started",
			folder);
		if (was_running && merged.push.url && !merged.push.credentials_file &&
		    getenv(PUSH_CREDENTIALS_VARIABLE))
			cli_say("it keeps the environment that it began with, so new credentials "
				"there need a restart");
		return EXIT_SUCCESS;
	}
	cli_fail(&error);
	if (is_changed && settings_write(folder, &old, &error) == 0 && was_running &&
	    set_going(folder, &was_running, &error) == 0)
		cli_say("the daemon goes on with its earlier settings");
	return EXIT_FAILURE;
}

static int print_stopped(const char *folder)
{
	SCOPED(request) struct request stored;
	int status = load_stored(&stored, folder);

	if (status != GO_ON)
		return status;

	AUTO_FREE char *files = daemon_describe_files(&stored.settings.rotation);
	printf("Daemon not running\n%s%s", stored.description, files);
	return cli_finish_output(stdout, "the output");
}

static int give_order(const char *folder, enum order order)
{
	AUTO_FREE char *answer = NULL;
	struct error error;
	int err = control_send(folder, order, &answer, &error);

	if (err == -ESRCH && order == ORDER_STATUS)
		return print_stopped(folder);
	if (err == -ESRCH && order == ORDER_RESET)
		rotation_remove_all(folder);
	else if (err == -ESRCH && order == ORDER_STOP)
		cli_say("no daemon is running in %s", folder);
	else if (err)
		return cli_fail(&error);
	fputs(answer ?: "", stdout);
	return cli_finish_output(stdout, "the output");
}

static int run(int argc, const char **argv)
{
	static const enum order orders[] = { ORDER_START,  ORDER_PAUSE, ORDER_FLUSH,
					     ORDER_STATUS, ORDER_RESET, ORDER_STOP };
	SCOPED(request) struct request given;
	struct error error;
	u32 verb;

	request_init(&given);

	int status =
		arguments_parse(&given.arguments, &daemon_command, argc, argv, take_flag, &given);
	if (status != GO_ON)
		return status;
	if (given.arguments.word_count != 1)
		return cli_usage(&daemon_command,
				 "give one of start, pause, flush, status, reset and stop");
	if (cli_choose("daemon", given.arguments.words[0],
		       CHOICES("start", "pause", "flush", "status", "reset", "stop"), &verb,
		       &error))
		return cli_refuse(&daemon_command, &error);
	if (orders[verb] != ORDER_START &&
	    (given.words.count || given.is_foreground || given.wants_defaults))
		return cli_usage(&daemon_command,
				 "settings are given with start, also to a daemon that runs");

	// What is always on belongs to whom it runs as, not to who happened to start it.
	unsetenv("SUDO_UID");

	AUTO_FREE char *named = given.folder ? string_copy(given.folder) : series_default_folder();
	if (orders[verb] == ORDER_START && control_prepare_folder(named, &error))
		return cli_fail(&error);

	AUTO_FREE char *folder = realpath(named, NULL) ?: TAKE(named);
	return orders[verb] == ORDER_START ? start(&given, folder)
					   : give_order(folder, orders[verb]);
}

const struct command daemon_command = {
	.name = "daemon",
	.summary = "record all the time, within limits on disk",
	.usage = "start|pause|flush|status|reset|stop [FLAGS]",
	.examples = "  sudo opsample daemon start --max-size 2G --max-age 14d\n"
		    "  sudo opsample report --symbols --since 10m\n"
		    "  sudo opsample html --since '2026-03-01 03:00' --until '2026-03-01 03:05' -o "
		    "night.html\n",
	.flags = flags,
	.run = run,
};
