/* Interprets DWARF call frame instructions, keeping only what an unwind_rule holds. */
#pragma once

#include "src/unwind/rule.h"
#include "symbolize/fde.h"

/** @rule holds from @address until the next call, or the end of the entry. */
typedef void cfi_row_handler(void *context, u64 address, const struct unwind_rule *rule);

/** Yield the rows of @fde in rising order. What is malformed becomes RULE_UNSUPPORTED. */
void cfi_interpret(const struct binary *binary, const struct cie *cie, const struct fde *fde,
		   cfi_row_handler *handle, void *context);
