#include "src/cli/cli.h"

#include <stdarg.h>

#include "base/output_file.h"
#include "base/units.h"
#include "config.h"

const char optional_value[] = "";

const struct poptOption help_flags[] = {
	{ "help", 'h', POPT_ARG_NONE, NULL, KEY_HELP, "show this help", NULL },
	{ NULL, '?', POPT_ARG_NONE | POPT_ARGFLAG_DOC_HIDDEN, NULL, KEY_HELP, NULL, NULL },
	{ "usage", 'u', POPT_ARG_NONE, NULL, KEY_USAGE, "list the flags briefly", NULL },
	{ "version", 'v', POPT_ARG_NONE, NULL, KEY_VERSION, "show the version", NULL },
	POPT_TABLEEND,
};

static void say(const char *format, va_list arguments)
{
	char text[2048];

	vsnprintf(text, sizeof(text), format, arguments);

	AUTO_FREE char *safe = text_escape(text);
	fprintf(stderr, "opsample: %s\n", safe);
}

void cli_say(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(format, arguments);
	va_end(arguments);
}

int cli_fail(const struct error *error)
{
	cli_say("%s", error->text);
	if (*error->excerpt) {
		AUTO_FREE char *before = must_have(strndup(error->excerpt, error->column));
		AUTO_FREE char *safe_before = text_escape(before);
		AUTO_FREE char *safe = text_escape(error->excerpt);

		fprintf(stderr, "    %s\n    %*s^\n", safe, (int)strlen(safe_before), "");
	}
	return EXIT_FAILURE;
}

static int point_to_help(const struct command *command)
{
	fprintf(stderr, "See 'opsample %s --help'.\n", command->name);
	return EXIT_USAGE;
}

int cli_refuse(const struct command *command, const struct error *error)
{
	cli_fail(error);
	return point_to_help(command);
}

int cli_usage(const struct command *command, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(format, arguments);
	va_end(arguments);
	return point_to_help(command);
}

static void say_note(UNUSED void *context, const char *text)
{
	cli_say("%s", text);
}

const struct notes cli_notes = { .take = say_note };

int cli_finish_output(FILE *out, const char *name)
{
	struct error error;

	if (fflush(out) == 0 && !ferror(out))
		return EXIT_SUCCESS;
	output_file_explain(-(errno ?: EIO), name, &error);
	return cli_fail(&error);
}

int cli_choose(const char *flag, const char *value, const char *const *choices, u32 *ret,
	       struct error *error)
{
	SCOPED(string_list) string_list all = { 0 };
	struct nearest nearest = { .wanted = value };

	for (u32 i = 0; choices[i]; i++) {
		if (strcasecmp(value, choices[i]) == 0) {
			*ret = i;
			return 0;
		}
		nearest_offer(&nearest, choices[i]);
		vector_push(&all, string_copy(choices[i]));
	}

	AUTO_FREE char *list = string_list_join(&all, ", ");
	return fail(error, -EINVAL, "%s does not take '%s'; the nearest is '%s' (of %s)", flag,
		    value, nearest.best, list);
}

int cli_choose_each(const char *flag, const char *list, const char *const *choices, id_vector *ret,
		    struct error *error)
{
	SCOPED(string_list) string_list items = { 0 };
	u32 choice;

	string_list_split(&items, list, ",");
	vector_each(item, &items) {
		int err = cli_choose(flag, *item, choices, &choice, error);

		if (err)
			return err;
		vector_push(ret, choice);
	}
	return 0;
}

int cli_set_once(const char *flag, const char **slot, const char *value, struct error *error)
{
	if (!*value)
		return fail(error, -EINVAL, "%s was given an empty value", flag);
	if (*slot && !string_equal(*slot, value))
		return fail(error, -EINVAL, "%s is given twice, as '%s' and '%s'; keep one", flag,
			    *slot, value);
	*slot = value;
	return 0;
}

int cli_parse_frequency(const char *text, u64 *ret, struct error *error)
{
	if (parse_number(text, ret) || !*ret)
		return fail(error, -EINVAL,
			    "-F takes a whole number of samples a second, such as 99, not '%s'",
			    text);
	return 0;
}

int cli_parse_percentage(const char *flag, const char *text, double *ret, struct error *error)
{
	char *end;

	*ret = strtod(text, &end);
	if (end == text || (*end && !string_equal(end, "%")) || !(*ret >= 0 && *ret <= 100))
		return fail(error, -EINVAL,
			    "%s takes a percentage from 0 to 100, such as 0.5, not '%s'", flag,
			    text);
	return 0;
}

static void print_help(const struct arguments *arguments)
{
	const struct command *command = arguments->command;

	printf("opsample %s: %s\n\n", command->name, command->summary);
	poptPrintHelp(arguments->popt, stdout, 0);
	if (command == &record_command) {
		puts("\nOther commands, each with its own --help:");
		for (size_t i = 1; commands[i]; i++)
			printf("  %-10s %s\n", commands[i]->name, commands[i]->summary);
	}
	printf("\nExamples:\n%s", command->examples);
}

static int answer_help_flag(const struct arguments *arguments, int key)
{
	if (key == KEY_HELP)
		print_help(arguments);
	else if (key == KEY_USAGE)
		poptPrintUsage(arguments->popt, stdout, 0);
	else
		puts(PACKAGE_STRING);
	return cli_finish_output(stdout, "the output");
}

static void offer_flags(const struct poptOption *flags, struct nearest *nearest)
{
	for (; flags->longName || flags->shortName || flags->arg; flags++) {
		if (flags->argInfo == POPT_ARG_INCLUDE_TABLE)
			offer_flags(flags->arg, nearest);
		else if (flags->longName)
			nearest_offer(nearest, flags->longName);
	}
}

static int refuse_flag(const struct arguments *arguments, int problem)
{
	const char *word = poptBadOption(arguments->popt, 0);
	const char *name = string_after(word, "--") ?: "";
	AUTO_FREE char *wanted = must_have(strndup(name, strcspn(name, "=")));
	struct nearest nearest = { .wanted = wanted };

	if (problem != POPT_ERROR_BADOPT || !*wanted)
		return cli_usage(arguments->command, "%s: %s", word, poptStrerror(problem));
	offer_flags(arguments->command->flags, &nearest);
	return cli_usage(arguments->command, "unknown flag --%s; the nearest is --%s", wanted,
			 nearest.best);
}

/*
 * popt would take the next word for an optional value, even the command to launch. So such a flag
 * is declared without one, and popt's complaint about "=VALUE" is where its value comes from.
 */
static int key_with_value(const struct poptOption *flags, const char *word)
{
	int key = 0;

	for (; !key && (flags->longName || flags->shortName || flags->arg); flags++) {
		const char *rest = string_after(word, "--") && flags->longName
					   ? string_after(word + 2, flags->longName)
					   : NULL;

		if (flags->argInfo == POPT_ARG_INCLUDE_TABLE)
			key = key_with_value(flags->arg, word);
		else if (flags->argDescrip == optional_value &&
			 (rest ? *rest == '=' : word[1] == flags->shortName && word[2] == '='))
			key = flags->val;
	}
	return key;
}

int arguments_parse(struct arguments *arguments, const struct command *command, int argc,
		    const char **argv, flag_handler *handle, void *context)
{
	static const char *no_words[] = { NULL };
	AUTO_FREE char *usage = string_format(command == &record_command ? "[%s] %s" : "%s %s",
					      command->name, command->usage);
	struct error error;

	argv[0] = "opsample";
	*arguments = (struct arguments){
		command, .popt = must_have(poptGetContext(
				 NULL, argc, argv, command->flags,
				 POPT_CONTEXT_NO_EXEC |
					 (command->launches ? POPT_CONTEXT_POSIXMEHARDER : 0)))
	};
	poptSetOtherOptionHelp(arguments->popt, usage);

	for (int key; (key = poptGetNextOpt(arguments->popt)) != -1;) {
		char *taken = key < 0 ? NULL : poptGetOptArg(arguments->popt);
		const char *word = key < 0 ? poptBadOption(arguments->popt, 0) : NULL;
		int problem = key;

		if (taken)
			vector_push(&arguments->values, taken);
		if (word && !(key = strchr(word, '=') ? key_with_value(command->flags, word) : 0))
			return refuse_flag(arguments, problem);
		if (key >= KEY_HELP && key <= KEY_VERSION)
			return answer_help_flag(arguments, key);
		if (handle(context, key, word ? strchr(word, '=') + 1 : taken, &error))
			return cli_refuse(command, &error);
	}
	arguments->words = poptGetArgs(arguments->popt) ?: no_words;
	while (arguments->words[arguments->word_count])
		arguments->word_count++;
	return GO_ON;
}

void arguments_deinit(struct arguments *arguments)
{
	poptFreeContext(arguments->popt);
	string_list_deinit(&arguments->values);
}
