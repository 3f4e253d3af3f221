/*
 * The unwind rules of one file, by address: about four bytes a row.
 *
 * Addresses are cut into pages of 64 KiB, and every page starts with a row of its own, so a
 * look-up is one index and a short binary search. The three arrays are what BPF gets, as they are.
 */
#pragma once

#include "src/unwind/rule.h"
#include "symbolize/fde.h"

struct unwind_table {
	u64 base;	 // the address of the first page
	id_vector pages; // the first row of each, and one past the last
	id_vector rows;
	VECTOR(struct unwind_rule) rules; // number 0 is RULE_NONE
};

struct unwind_table *unwind_table_create(struct binary *binary, const struct fde_list *fdes);
void unwind_table_destroy(struct unwind_table *table);
DEFINE_AUTO(unwind_table)

/** Never NULL. */
const struct unwind_rule *unwind_table_find(const struct unwind_table *table, u64 address);

size_t unwind_table_memory(const struct unwind_table *table);
