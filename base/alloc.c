#include "base/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *must_have(void *memory)
{
	if (!memory) {
		fputs("opsample: out of memory; free some, or raise the limit (ulimit -v)\n",
		      stderr);
		_exit(EXIT_FAILURE);
	}
	return memory;
}

void *allocate(size_t count, size_t size)
{
	return must_have(calloc(count ?: 1, size));
}

void *reallocate(void *memory, size_t count, size_t size)
{
	return must_have(reallocarray(memory, count ?: 1, size));
}

char *string_copy(const char *text)
{
	return must_have(strdup(text));
}

char *string_copy_start(const char *text, size_t max_length)
{
	return must_have(strndup(text, max_length));
}

char *string_vformat(const char *format, va_list arguments)
{
	char *text;

	return must_have(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *string_format(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *text = string_vformat(format, arguments);
	va_end(arguments);
	return text;
}
