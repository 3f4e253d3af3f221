/* Files that are built into the program. */
#pragma once

/** Define NAME and NAME_end around the bytes of @path. A NUL follows, so text is a string. */
#define EMBED(name, path)                                                                  \
	extern const char name[], name##_end[];                                            \
	__asm__(".pushsection .rodata\n"                                                   \
		".balign 8\n"                                                              \
		".globl " #name ", " #name "_end\n" #name ": .incbin \"" path "\"\n" #name \
		"_end: .byte 0\n"                                                          \
		".popsection\n")
