/* Sends what a daemon's folder has gained, and keeps a mark there of how far it has come. */
#pragma once

#include "report/push.h"
#include "src/cli/viewing.h"

/** Returns the exit status. */
int push_resume(const struct view_request *request, const struct push_options *push);
