/* What this machine lets us do. It changes nothing. */
#pragma once

#include "base/vector.h"

struct finding {
	const char *subject;
	bool is_essential;
	char *state;
	char *fix; // NULL if all is well
};

typedef VECTOR(struct finding) findings;

void checkup_run(findings *ret);
void findings_deinit(findings *list);
