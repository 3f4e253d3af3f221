/* Libraries that few commands need, and that would slow the start of all if they were linked. */
#pragma once

#include <dlfcn.h>

/** A member of a struct of a library's functions, and its initializer. */
#define LIBRARY_FUNCTION(name) typeof(name) *name // NOLINT(bugprone-macro-parentheses)
#define LIBRARY_IMPORT(library, name) .name = dlsym(library, #name)

#define STRING_OF(macro) STRING_OF_TOKEN(macro)
#define STRING_OF_TOKEN(token) #token

/** NULL if it is not installed. It stays loaded. */
static inline void *library_open(const char *soname)
{
	return dlopen(soname, RTLD_LAZY | RTLD_LOCAL);
}
