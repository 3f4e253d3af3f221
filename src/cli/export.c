#include "src/cli/viewing.h"

enum {
	KEY_FORMAT = FIRST_KEY,
};

static const struct poptOption flags[] = {
	FLAG_WITH("format", KEY_FORMAT, "FORMAT", "folded"),
	FLAG_GROUP(NULL, output_file_flags),
	FLAG_GROUP("As in every view:", view_flags),
	FLAG_GROUP("Help:", help_flags),
	POPT_TABLEEND,
};

struct request {
	struct view_request common;
	bool has_format;
};

static void request_deinit(struct request *request)
{
	view_request_deinit(&request->common);
}

static int take_flag(void *context, int key, const char *value, struct error *error)
{
	struct request *request = context;
	u32 format;

	if (key != KEY_FORMAT)
		return view_request_take_flag(&request->common, key, value, error);
	request->has_format = true;
	return cli_choose("--format", value, CHOICES("folded"), &format, error);
}

static int run(int argc, const char **argv)
{
	SCOPED(request)
	struct request request = { .common.view = { .split = SPLIT_COMM,
						    .is_single_column = true } };
	SCOPED(arguments) struct arguments arguments;
	AUTO(view) struct view *view = NULL;
	struct view_output output;
	struct error error;
	int status = arguments_parse(&arguments, &export_command, argc, argv, take_flag, &request);

	if (status == GO_ON && !request.has_format)
		return cli_usage(&export_command, "say which format to write: --format folded");
	if (status != GO_ON ||
	    (status = view_request_begin(&request.common, &arguments, &view, &output)) != GO_ON)
		return status;

	// The format has no place for the unit, and its readers take the values for samples.
	if (!string_equal(view->columns.rows->unit, "samples"))
		cli_say("the values are %s, not samples", view->columns.rows->unit);
	report_folded(output.stream, view, &request.common.report);
	return view_output_close(&output, 0, &error);
}

const struct command export_command = {
	.name = "export",
	.summary = "write the stacks for other tools",
	.usage = "--format FORMAT [FLAGS] [PROFILE SPECIFICATION]",
	.examples =
		"  opsample export --format folded | flamegraph.pl > cpu.svg\n"
		"  opsample export --format folded --frames user --split thread -o stacks.txt\n",
	.flags = flags,
	.run = run,
};
