/* What the commands share: flags, messages and exit statuses. */
#pragma once

#include <popt.h>

#include "base/error.h"
#include "base/text.h"

#define EXIT_USAGE 2

/** From a step of a command: it has no status yet. */
#define GO_ON (-1)

struct command {
	const char *name;
	const char *summary;
	const char *usage; // what follows the name
	const char *examples;
	const struct poptOption *flags;
	int (*run)(int argc, const char **argv);
	bool launches; // its first word that is no flag begins a command
};

extern const struct command record_command, report_command, annotate_command, flamegraph_command,
	graph_command, html_command, diff_command, export_command, info_command, archive_command,
	trace_command, top_command, daemon_command, push_command, list_command, doctor_command;

/** Up to a NULL. */
extern const struct command *const commands[];

/** A flag's key is its letter, or for one without, a number from FIRST_KEY on. */
#define LETTER_OF(key) (char)((key) < 128 ? (key) : 0)
#define FLAG(name, key, help)                                              \
	{                                                                  \
		name, LETTER_OF(key), POPT_ARG_NONE, NULL, key, help, NULL \
	}
#define FLAG_WITH(name, key, value, help)                                     \
	{                                                                     \
		name, LETTER_OF(key), POPT_ARG_STRING, NULL, key, help, value \
	}
/** One that may be followed by "=VALUE". */
#define FLAG_MAYBE_WITH(name, key, help)                                             \
	{                                                                            \
		name, LETTER_OF(key), POPT_ARG_NONE, NULL, key, help, optional_value \
	}
extern const char optional_value[];

#define FLAG_GROUP(title, table)                                                 \
	{                                                                        \
		NULL, 0, POPT_ARG_INCLUDE_TABLE, (void *)(table), 0, title, NULL \
	}

enum {
	KEY_HELP = 128,
	KEY_USAGE,
	KEY_VERSION,
	FIRST_VIEW_KEY,
	FIRST_RECORDING_KEY = 192,
	FIRST_PUSH_KEY = 240,
	FIRST_KEY = 256,
};

extern const struct poptOption help_flags[];

/** A parsed command line. It owns the values that the flag handler is given. */
struct arguments {
	const struct command *command;
	poptContext popt;
	string_list values;
	const char **words; // what is no flag, up to a NULL
	size_t word_count;
};

/** Returns 0, or fills @error. @value is NULL for a flag without one. */
typedef int flag_handler(void *context, int key, const char *value, struct error *error);

/** Returns GO_ON, or the exit status after --help, --version or bad usage. */
int arguments_parse(struct arguments *arguments, const struct command *command, int argc,
		    const char **argv, flag_handler *handle, void *context);
void arguments_deinit(struct arguments *arguments);

/** Find @value, in any letter case, among @choices, which end with NULL. */
int cli_choose(const char *flag, const char *value, const char *const *choices, u32 *ret,
	       struct error *error);

/** The same for each item of a list with commas, adding to @ret. */
int cli_choose_each(const char *flag, const char *list, const char *const *choices, id_vector *ret,
		    struct error *error);

/** Store the value of a flag that makes no sense empty or twice. */
int cli_set_once(const char *flag, const char **slot, const char *value, struct error *error);

int cli_parse_frequency(const char *text, u64 *ret, struct error *error);
int cli_parse_percentage(const char *flag, const char *text, double *ret, struct error *error);

#define CHOICES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/** Each writes a line to stderr. All but the first return the exit status. */
void cli_say(const char *format, ...) PRINTF(1, 2);
int cli_fail(const struct error *error);
int cli_usage(const struct command *command, const char *format, ...) PRINTF(2, 3);
int cli_refuse(const struct command *command, const struct error *error);

/** Notes that go to stderr. */
extern const struct notes cli_notes;

/** The status of a command whose results are all in @out, which messages call @name. */
int cli_finish_output(FILE *out, const char *name);
