/* Turns run-time addresses into the profile's images, functions, locations and stacks. */
#pragma once

#include "src/resolve/space.h"
#include "symbolize/kernel.h"

struct namer;

/** All three are borrowed. */
struct namer *namer_create(struct profile *profile, struct files *files, struct kernel *kernel);
void namer_destroy(struct namer *namer);

/** The profile was cleared. */
void namer_forget(struct namer *namer);

/** The stack in which @caller goes on to @marked_pc of @space (see PC_EXACT). */
u32 namer_push_user(struct namer *namer, u32 caller, const struct space *space, u64 marked_pc);

/** The same for all of @chain, in which only the innermost is the sampled address. */
u32 namer_push_kernel(struct namer *namer, u32 caller, struct addresses chain);

/** The same for code of which nothing is known but what to call it. */
u32 namer_push_unknown(struct namer *namer, u32 caller, const char *name);
