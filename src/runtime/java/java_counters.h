/* Finds a JVM's performance counters, which jstat reads too. -XX:-UsePerfData turns them off. */
#pragma once

#include "src/runtime/java/java_layout.h"

/** The address of the 64-bit counter called @name, or 0 if the JVM has no such counter. */
u64 java_counter_find(const struct java_layout *layout, struct jit_walk *walk, const char *name);
