/* Why perf_event_open said no, and what to do about it. */
#pragma once

#include "events/event_spec.h"

/**
 * Explain @err and return it. @spec is the event, or NULL if it was none of the user's.
 * @pid is the thread, 0 for ourselves, or -1 for a whole CPU.
 */
int refusal_explain(int err, const struct event_spec *spec, pid_t pid, struct error *error);
