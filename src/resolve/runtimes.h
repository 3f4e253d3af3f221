/* What a user has to know of a language's runtime: the flag that it needs, or what cannot be shown.
 */
#pragma once

#include "src/resolve/tasks.h"

/** Tell @notes of @process, unless @told, which starts as 0, says that its runtime has had its
 * turn. */
void runtimes_advise(const struct live_process *process, u32 *told, const struct notes *notes);
