/*
 * forge < DESCRIPTION > RECORDING: writes a recording with exactly known contents.
 *
 * Each line has these fields, parted by '|', and then its frames from the root on:
 *
 *	samples|event|period|cpu|pid|tid|application|image|function|start|offset|image|...
 *
 * Numbers may be hexadecimal. Samples are a millisecond apart.
 */
#include "base/text.h"
#include "profile/writer.h"

static const char *field(char **line)
{
	return strsep(line, "|\n") ?: "";
}

static u64 number(char **line)
{
	return strtoull(field(line), NULL, 0);
}

static u32 read_stack(struct profile *profile, char **line)
{
	u32 stack = ID_NONE;

	for (const char *path; *(path = field(line));) {
		u32 image = profile_add(profile, images, profile_string(profile, path),
					.kind = string_equal(path, "/proc/kallsyms") ? IMAGE_KERNEL
										     : IMAGE_FILE,
					.names = NAMES_ALL);
		string_id name = profile_string(profile, field(line));
		u32 function = profile_add(profile, functions, image, name, number(line));
		u32 location = profile_add(profile, locations, function, .offset = number(line));

		stack = profile_add(profile, stacks, stack, location);
	}
	return stack;
}

static struct sample read_sample(struct profile *profile, char **line)
{
	struct sample sample = { .walker = WALKER_COPY };
	string_id event = profile_string(profile, field(line));

	sample.event = profile_add(profile, events, event, profile_string(profile, "Forged"),
				   profile_string(profile, "No unit mask"),
				   profile_string(profile, "events"), .period = number(line));
	sample.cpu = number(line);

	u32 pid = number(line), tid = number(line);
	const char *application = field(line);
	u32 process = profile_add(profile, processes, pid,
				  .executable = profile_string(profile, application));

	sample.thread = profile_add(profile, threads, process, tid,
				    profile_string(profile, path_base(application)));
	sample.stack = read_stack(profile, line);
	return sample;
}

int main(void)
{
	SCOPED(profile) struct profile profile;
	AUTO_FREE char *text = NULL;
	size_t capacity = 0;
	u64 time = 0;

	profile_init(&profile);

	AUTO(writer) struct writer *writer = writer_create(STDOUT_FILENO, &profile, true);
	writer_begin_segment(writer, &(struct run){ .began = 1767225600 * SECOND, // 2026, in UTC
						    .cpu_model = profile_string(&profile, "Abacus"),
						    .cpu_khz = 2400000 });
	while (getline(&text, &capacity, stdin) > 0) {
		char *line = text;
		u64 count = number(&line);
		struct sample sample = read_sample(&profile, &line);

		for (; count--; time += MILLISECOND / MICROSECOND) {
			sample.time = time;
			writer_add_sample(writer, &sample);
			if (writer_is_full(writer) && writer_flush(writer))
				return EXIT_FAILURE;
		}
	}
	return writer_end_segment(writer) ? EXIT_FAILURE : EXIT_SUCCESS;
}
