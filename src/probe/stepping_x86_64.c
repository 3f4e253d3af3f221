#include "src/probe/stepping.h"

#include "base/linux.h"
#include "symbolize/x86_64_decode.h"

#define FS_PREFIX 0x64		// for a thread-local variable
#define REX_R 0x4		// adds 8 to the register in the middle of the ModRM byte
#define REX_B 0x1		// and to the one at its end, or in the opcode
#define LAST_SCRATCH_REGISTER 1 // %rax is 0 and %rcx is 1

/*
 * The kernel emulates relative jumps and calls, pushes of a register, and no-ops
 * (arch/x86/kernel/uprobes.c).
 */
bool stepping_is_emulated(const u8 *code)
{
	const u8 *unprefixed = code + (code[0] == 0x66);

	if (unprefixed[0] == 0x0f && unprefixed[1] == 0x1f)
		return linux_version() >= LINUX(6, 16, 0);
	if (code[0] == 0x0f)
		return (code[1] & 0xf0) == 0x80;
	if (code[0] == 0x41)
		return (code[1] & 0xf8) == 0x50;
	return code[0] == 0x90 || code[0] == 0xe8 || code[0] == 0xe9 || code[0] == 0xeb ||
	       (code[0] & 0xf0) == 0x70 || (code[0] & 0xf8) == 0x50;
}

/* Whether @instruction is endbr64, a comparison, or a move to %rax or %rcx. */
static bool keeps_arguments(struct cursor instruction)
{
	static const u8 endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };
	u8 bytes[4] = { 0 };

	memcpy(bytes, instruction.at, MIN(sizeof(bytes), cursor_left(&instruction)));
	if (memcmp(bytes, endbr64, sizeof(endbr64)) == 0)
		return true;

	const u8 *at = bytes + (bytes[0] == FS_PREFIX);
	u8 rex = (*at & 0xf0) == 0x40 ? *at++ : 0;
	u8 opcode = at[0], modrm = at[1], middle = modrm >> 3 & 7;

	switch (opcode) {
	case 0x38 ... 0x3d: // cmp
	case 0x84 ... 0x85: // test
		return true;
	case 0x80 ... 0x83: // arithmetic with a constant, of which the eighth kind is cmp
		return middle == 7;
	case 0x89: // mov from a register
		return !(rex & REX_B) && modrm >> 6 == 3 && (modrm & 7) <= LAST_SCRATCH_REGISTER;
	case 0x8b: // mov to a register
	case 0x8d: // lea
		return !(rex & REX_R) && middle <= LAST_SCRATCH_REGISTER;
	case 0xb8 ... 0xb8 + LAST_SCRATCH_REGISTER: // mov of a constant
		return !(rex & REX_B);
	default:
		return false;
	}
}

/* Whether some jump in @code leads to one of its first @length bytes, other than the very first. */
static bool jumps_into_start(struct cursor code, size_t length)
{
	const u8 *start = code.at;

	while (cursor_left(&code)) {
		struct instruction instruction = x86_64_decode(&code);
		s64 target = code.at - start + instruction.operand;

		if ((instruction.effect == EFFECT_JUMP || instruction.effect == EFFECT_BRANCH) &&
		    target > 0 && target < (s64)length)
			return true;
	}
	return false;
}

size_t stepping_cheap_entry(struct cursor code)
{
	for (struct cursor rest = code; cursor_left(&rest) >= 4;) {
		const u8 *at = rest.at;
		size_t offset = at - code.at;
		enum effect effect = x86_64_decode(&rest).effect;

		// Other emulated instructions will not do, because other probes may be on them: a
		// jump can end a call, and a no-op can be a USDT probe.
		if ((effect == EFFECT_PUSH || effect == EFFECT_BRANCH) && stepping_is_emulated(at))
			return offset && !jumps_into_start(code, offset + 1) ? offset : 0;
		if (!keeps_arguments(cursor_over(at, rest.at - at)))
			break;
	}
	return 0;
}
