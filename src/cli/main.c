#include "src/cli/cli.h"

const struct command *const commands[] = {
	&record_command,
	&report_command,
	&annotate_command,
	&flamegraph_command,
	&graph_command,
	&html_command,
	&diff_command,
	&export_command,
	&info_command,
	&archive_command,
	&trace_command,
	&top_command,
	&daemon_command,
	&push_command,
	&list_command,
	&doctor_command,
	NULL,
};

int main(int argc, const char **argv)
{
	for (size_t i = 0; argc > 1 && commands[i]; i++)
		if (string_equal(argv[1], commands[i]->name))
			return commands[i]->run(argc - 1, argv + 1);
	return record_command.run(argc, argv);
}
