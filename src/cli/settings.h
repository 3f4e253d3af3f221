/* The daemon's settings: its flags, one to a line, in a file of its folder. */
#pragma once

#include "src/cli/cli.h"

/** Each adds words such as "--frequency=99". A missing file is an empty one. */
int settings_read(const char *folder, string_list *ret, struct error *error);
void settings_add(string_list *settings, const struct poptOption *flags, int key,
		  const char *value);

int settings_write(const char *folder, const string_list *settings, struct error *error);

/** When they were written, in nanoseconds since 1970. */
u64 settings_time(const char *folder);

/** @old, less the flags that @given repeats or rules out, and then @given. The caller frees it. */
string_list settings_merge(const string_list *old, const string_list *given);
