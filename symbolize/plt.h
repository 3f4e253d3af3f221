/* Names PLT stubs by what they jump through, since every linker lays them out its own way. */
#pragma once

#include "symbolize/binary.h"
#include "symbolize/symbol_table.h"

/** Add NAME@plt for each stub. @table must be finished, and needs finishing again. */
void plt_add_symbols(struct binary *binary, struct symbol_table *table);

bool plt_is_section(const struct section *section);

struct plt_stub {
	u64 start;
	u32 size;
	u64 slot; // the GOT entry that it jumps through
};

typedef VECTOR(struct plt_stub) plt_stub_vector;

/** Add the stubs in @code, which lies at @address. */
void plt_scan_x86_64(struct cursor code, u64 address, plt_stub_vector *stubs);
void plt_scan_arm64(struct cursor code, u64 address, plt_stub_vector *stubs);
