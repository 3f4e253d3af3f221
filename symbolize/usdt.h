/* The probe points that a program's authors put in, as its .note.stapsdt lists them. */
#pragma once

#include "symbolize/binary.h"

/** The strings are borrowed from the binary. */
struct usdt_point {
	const char *provider, *name;
	const char *arguments; // operands of the assembler, each after its size and '@'
	u64 address;
	u64 semaphore; // the address of a counter that the program tests first, or 0
};

typedef VECTOR(struct usdt_point) usdt_point_vector;

void usdt_list(struct binary *binary, usdt_point_vector *ret);
