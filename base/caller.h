/* Under sudo, acting for the user who typed the command. Without sudo these do nothing. */
#pragma once

#include "base/vector.h"

struct caller_rights {
	bool assumed;
	VECTOR(gid_t) own_groups;
};

/** Until the end of the scope, this thread opens and creates files with the caller's rights. */
#define WITH_CALLER_RIGHTS \
	SCOPED(caller_rights) UNUSED struct caller_rights rights_ = caller_rights_assume()

struct caller_rights caller_rights_assume(void);
void caller_rights_deinit(struct caller_rights *rights);

bool caller_used_sudo(void);

/** Become the caller for good, with their groups, HOME, USER and LOGNAME. */
int caller_become(void);
