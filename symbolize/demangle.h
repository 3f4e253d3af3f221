/* C++ and Rust names as their authors wrote them. */
#pragma once

#include "base/base.h"

enum demangling {
	DEMANGLE_NORMAL,
	DEMANGLE_NONE,
	DEMANGLE_SMART, // also leaves out the standard library's default template arguments
};

/** @name itself if it is not mangled. The caller frees the result. */
char *demangle(const char *name, enum demangling style);
