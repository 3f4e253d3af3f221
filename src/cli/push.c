#include "base/file.h"
#include "base/units.h"
#include "profile/series.h"
#include "src/cli/pushing.h"
#include "src/cli/viewing.h"

#define ATTEMPTS 4
#define SLICE (60 * SECOND)
#define WRITING_DELAY (3 * SECOND) // after which the daemon has written a sample
#define AGE_MARGIN (120 * SECOND)

enum {
	KEY_NAME = FIRST_PUSH_KEY,
	KEY_LABEL,
	KEY_TENANT,
	KEY_CREDENTIALS,
	KEY_CA_FILE,
	KEY_NOW = FIRST_KEY,
	KEY_RESUME,
};

const struct poptOption push_flags[] = {
	FLAG_WITH("name", KEY_NAME, "SERVICE",
		  "what the server files the profiles under (opsample)"),
	FLAG_WITH("label", KEY_LABEL, "KEY=VALUE", "add a label; hostname is one already"),
	FLAG_WITH("tenant", KEY_TENANT, "ID", "for the header X-Scope-OrgID"),
	FLAG_WITH("credentials", KEY_CREDENTIALS, "FILE",
		  "USER:PASSWORD or a token; else from " PUSH_CREDENTIALS_VARIABLE),
	FLAG_WITH("ca-file", KEY_CA_FILE, "FILE", "trust these certificates"),
	POPT_TABLEEND,
};

static const struct poptOption flags[] = {
	FLAG("now", KEY_NOW, "date the profile now, since servers refuse old ones"),
	FLAG("resume", KEY_RESUME, "send what a daemon's folder has gained since the last time"),
	FLAG_GROUP(NULL, push_flags),
	CLOSING_VIEW_FLAGS,
};

struct request {
	struct view_request common;
	struct push_options push;
	bool is_dated_now, resumes;
};

/* What has been sent of a daemon's files: all before @from, and so many stacks from there to
 * @until. */
struct mark {
	int fd;
	u64 from, until, stacks_done;
	u64 first_file; // those before it are from before the clock was set back
};

static void request_deinit(struct request *request)
{
	view_request_deinit(&request->common);
	push_options_deinit(&request->push);
}

bool is_push_flag(int key)
{
	return key >= KEY_NAME && key <= KEY_CA_FILE;
}

int push_take_flag(struct push_options *options, int key, const char *value, struct error *error)
{
	switch (key) {
	case KEY_NAME:
		if (value[strspn(
			    value,
			    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-/")])
			return fail(error, -EINVAL,
				    "--name takes letters, digits and _.-/, not '%s'", value);
		return cli_set_once("--name", &options->name, value, error);
	case KEY_LABEL:
		vector_push(&options->labels, string_copy(value));
		if (options->labels.count > PUSH_MAX_LABELS)
			return fail(error, -E2BIG,
				    "a server takes at most %d labels besides its own; drop some",
				    PUSH_MAX_LABELS);
		return push_check_label(value, error);
	case KEY_TENANT:
		return cli_set_once("--tenant", &options->tenant, value, error);
	case KEY_CREDENTIALS:
		return cli_set_once("--credentials", &options->credentials_file, value, error);
	default:
		return cli_set_once("--ca-file", &options->ca_file, value, error);
	}
}

static int take_flag(void *context, int key, const char *value, struct error *error)
{
	struct request *request = context;

	request->is_dated_now |= key == KEY_NOW;
	request->resumes |= key == KEY_RESUME;
	return is_push_flag(key) ? push_take_flag(&request->push, key, value, error)
				 : view_request_take_flag(&request->common, key, value, error);
}

static int push_all(struct request *request)
{
	AUTO(view) struct view *view = NULL;
	struct error error;
	int status = view_request_load(&request->common, NULL, &view);

	if (status != GO_ON)
		return status;

	struct push_progress progress = { MAX(view->runs.items[0].run.began,
					      request->common.view.selection.since),
					  .duration = view_duration(view) };
	if (request->is_dated_now)
		progress.began = clock_now(CLOCK_REALTIME) -
				 MIN(progress.duration, PUSH_MAX_AGE - AGE_MARGIN);

	int err = push_view(view, &request->push, ATTEMPTS, &progress, &error);
	if (!err || progress.requests)
		cli_say("sent %" PRIu64 " of %u stacks in %u request%s", progress.stacks_done,
			view->tallies.count, progress.requests, progress.requests == 1 ? "" : "s");
	return err ? cli_fail(&error) : EXIT_SUCCESS;
}

static void mark_deinit(struct mark *mark)
{
	close_fd(&mark->fd);
}

/* In place and at one length, so that it works on a full disk too. */
static void save_mark(const struct mark *mark)
{
	lseek(mark->fd, 0, SEEK_SET);
	if (dprintf(mark->fd, "%020" PRIu64 " %020" PRIu64 " %020" PRIu64 " %020" PRIu64 "\n",
		    mark->from, mark->until, mark->stacks_done, mark->first_file) < 0)
		cli_say("cannot note what has been sent: %m; it may be sent again");
}

/* Waits for any other pusher. */
static int mark_init(struct mark *mark, const char *folder, struct error *error)
{
	AUTO_FREE char *path = string_format("%s/pushed", folder);
	AUTO_VECTOR byte_buffer text = { 0 };

	*mark = (struct mark){ .fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
					  S_IRUSR | S_IWUSR) };
	if (mark->fd < 0 || lockf(mark->fd, F_LOCK, 0))
		return output_file_explain(-errno, path, error);
	file_read_all(mark->fd, KIB, &text);

	char *at = buffer_text(&text);
	mark->from = strtoull(at, &at, 10);
	mark->until = strtoull(at, &at, 10);
	mark->stacks_done = strtoull(at, &at, 10);
	mark->first_file = strtoull(at, &at, 10);
	return 0;
}

static void move_mark(struct mark *mark, u64 from)
{
	*mark = (struct mark){ mark->fd, from, .first_file = mark->first_file };
}

static void fit_mark(struct mark *mark, const series *files, u64 end)
{
	u64 oldest = end - PUSH_MAX_AGE + AGE_MARGIN;

	if (mark->first_file > vector_last(files)->number) // after a reset
		mark->first_file = 0;
	if (mark->from > end) {
		mark->first_file = vector_last(files)->number;
		move_mark(mark, MIN(vector_last(files)->began, end));
	}
	if (mark->from && mark->from < oldest)
		cli_say("%" PRIu64
			" s of profiles have grown too old for the server, and are not sent",
			(oldest - mark->from) / SECOND);
	if (mark->from < oldest)
		move_mark(mark, oldest);
}

static void take_advance(void *context, const struct push_progress *progress)
{
	struct mark *mark = context;

	mark->stacks_done = progress->stacks_done;
	save_mark(mark);
}

static int push_slice(const struct request *request, series files, struct mark *mark)
{
	struct push_progress progress = { mark->from, mark->until - mark->from, mark->stacks_done,
					  .advanced = take_advance, .context = mark };
	SCOPED(string_list) string_list paths = { 0 };
	struct view_options options = request->common.view;
	AUTO(view) struct view *view = NULL;
	struct error error;

	while (files.count && files.items[0].number < mark->first_file)
		files = (series){ files.items + 1, .count = files.count - 1 };
	series_choose(&files, mark->from, mark->until, &paths);
	options.inputs = paths;
	options.is_series = options.may_be_empty = true;
	options.selection.since = mark->from;
	options.selection.until = mark->until;

	int err = view_create(&options, NULL, NULL, &view, &error);
	if (!err && view->tallies.count)
		err = push_view(view, &request->push, 1, &progress, &error);
	if (err)
		cli_fail(&error);
	return err && err != -EPROTO ? EXIT_FAILURE : GO_ON;
}

/* Slice by slice, so that the server gets each with its own time. One that it rejects is passed
 * over. */
static int push_news(const struct request *request)
{
	AUTO_FREE char *usual = series_default_folder();
	const char *folder = request->common.session_dir ?: usual;
	SCOPED(mark) struct mark mark = { .fd = -1 };
	struct error error;
	SCOPED(series) series files = { 0 };

	if (mark_init(&mark, folder, &error))
		return cli_fail(&error);

	u64 end = clock_now(CLOCK_REALTIME) - WRITING_DELAY;
	if (series_list(folder, &files) || !files.count) {
		cli_say("%s has no recordings of a daemon, so there is nothing to send", folder);
		return EXIT_SUCCESS;
	}
	fit_mark(&mark, &files, end);
	while (mark.from < end) {
		if (!mark.stacks_done)
			mark.until = MIN(mark.from + SLICE, end);
		if (push_slice(request, files, &mark) != GO_ON)
			return EXIT_FAILURE;
		move_mark(&mark, MAX(mark.until, mark.from + 1));
		save_mark(&mark);
	}
	return EXIT_SUCCESS;
}

static int run(int argc, const char **argv)
{
	SCOPED(request)
	struct request request = { .common.view = { .split = SPLIT_COMM,
						    .weighting = WEIGH_EVENTS,
						    .merged = BY_CPU | BY_TID | BY_TGID } };
	SCOPED(arguments) struct arguments arguments;
	struct error error;
	int status = arguments_parse(&arguments, &push_command, argc, argv, take_flag, &request);

	if (status != GO_ON)
		return status;
	if (!arguments.word_count)
		return cli_usage(&push_command, "give the server's URL; there is no default");
	if (push_check_url(request.push.url = arguments.words[0], &error))
		return cli_refuse(&push_command, &error);
	if ((status = view_request_select(&request.common, &push_command, arguments.words + 1,
					  arguments.word_count - 1)) != GO_ON)
		return status;
	return request.resumes ? push_news(&request) : push_all(&request);
}

const struct command push_command = {
	.name = "push",
	.summary = "send a profile to Grafana Pyroscope",
	.usage = "URL [FLAGS] [PROFILE SPECIFICATION]",
	.examples = "  opsample push http://localhost:4040 --name shop --label region=west\n"
		    "  opsample push https://profiles.example.com --credentials token.txt --since "
		    "10m\n",
	.flags = flags,
	.run = run,
};
