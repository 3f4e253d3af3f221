#include "src/probe/stepping.h"

#include "base/linux.h"

/*
 * The kernel emulates the instructions that use the pc, and the no-op
 * (arch/arm64/kernel/probes/decode-insn.c).
 */
bool stepping_is_emulated(const u8 *code)
{
	static const struct {
		u32 mask, value;
	} kinds[] = {
		{ 0x7c000000, 0x14000000 }, // b, bl
		{ 0xff000010, 0x54000000 }, // b.cond
		{ 0x7c000000, 0x34000000 }, // cbz, cbnz, tbz, tbnz
		{ 0xff9ffc1f, 0xd61f0000 }, // br, blr, ret
		{ 0x1f000000, 0x10000000 }, // adr, adrp
		{ 0x3f000000, 0x18000000 }, // ldr of a literal
	};
	u32 instruction;

	memcpy(&instruction, code, sizeof(instruction));
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if ((instruction & kinds[i].mask) == kinds[i].value)
			return true;
	return instruction == 0xd503201f && linux_version() >= LINUX(6, 13, 0);
}

/*
 * The probe stays at the first instruction. Most functions begin by storing registers on the stack,
 * which arm64 does not emulate, and after which the stack is no longer as it was at the entry.
 */
u64 stepping_cheap_entry(UNUSED const struct binary *binary, u64 start, UNUSED u64 size)
{
	return start;
}
