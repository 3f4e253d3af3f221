#include "src/probe/stepping.h"

#include "base/linux.h"
#include "base/table.h"
#include "symbolize/x86_64_decode.h"

// Past these limits, a function is probed at its first byte.
#define MAX_FUNCTION_SIZE (64 * KIB)
#define MAX_TARGETS 2048  // of the jumps in it, and in the code that those lead to
#define MAX_RUN (4 * KIB) // of code outside it, up to where execution cannot fall through

#define FS_PREFIX 0x64		// for a thread-local variable
#define REX_R 0x4		// adds 8 to the reg field of the ModRM byte
#define REX_B 0x1		// adds 8 to its r/m field, or to the register in the opcode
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
	u8 opcode = at[0], modrm = at[1], reg = modrm >> 3 & 7;

	switch (opcode) {
	case 0x38 ... 0x3d: // cmp
	case 0x84 ... 0x85: // test
		return true;
	case 0x80 ... 0x83: // arithmetic with a constant; it is cmp if the reg field is 7
		return reg == 7;
	case 0x89: // mov from a register
		return !(rex & REX_B) && modrm >> 6 == 3 && (modrm & 7) <= LAST_SCRATCH_REGISTER;
	case 0x8b: // mov to a register
	case 0x8d: // lea
		return !(rex & REX_R) && reg <= LAST_SCRATCH_REGISTER;
	case 0xb8 ... 0xb8 + LAST_SCRATCH_REGISTER: // mov of a constant
		return !(rex & REX_B);
	default:
		return false;
	}
}

/* The offset of the first push or branch in @code, or 0 if something before it is not harmless. */
static size_t skip_harmless(struct cursor code)
{
	for (struct cursor rest = code; cursor_left(&rest) >= 4;) {
		const u8 *at = rest.at;
		enum effect effect = x86_64_decode(&rest).effect;

		// Other emulated instructions will not do, because other probes may be on them. A
		// jump may be a tail call, which has an exit probe, and a no-op may be a USDT
		// probe.
		if ((effect == EFFECT_PUSH || effect == EFFECT_BRANCH) && stepping_is_emulated(at))
			return at - code.at;
		if (!keeps_arguments(cursor_over(at, rest.at - at)))
			break;
	}
	return 0;
}

typedef TABLE(u64) address_set;

/*
 * Add the targets of the jumps in @code, which is at @address. With @stops_early, go only as far as
 * execution can fall through. Returns whether it stopped for that reason.
 */
static bool add_targets(struct cursor code, u64 address, bool stops_early, address_set *targets)
{
	const u8 *first = code.at;

	while (cursor_left(&code)) {
		struct instruction instruction = x86_64_decode(&code);
		enum effect effect = instruction.effect;
		u64 target = address + (code.at - first) + instruction.operand;

		if (effect == EFFECT_JUMP || effect == EFFECT_BRANCH)
			table_intern(&targets->base, &target);
		if (stops_early && (effect == EFFECT_JUMP || effect == EFFECT_JUMP_INDIRECT ||
				    effect == EFFECT_RETURN || effect == EFFECT_STOP))
			return true;
	}
	return false;
}

/* Like add_targets(), for the code at @address. Returns false if its end was not found. */
static bool follow_jump(const struct binary *binary, u64 address, address_set *targets)
{
	const GElf_Phdr *segment = binary_code_segment(binary, address);
	u8 code[MAX_RUN];
	size_t size = segment ? MIN(MAX_RUN, segment->p_vaddr + segment->p_filesz - address) : 0;

	return binary_read(binary, address, code, size) &&
	       add_targets(cursor_over(code, size), address, true, targets);
}

/*
 * Whether the function @code at @start may jump back to one of the @skipped bytes after its first.
 * Jumps out of it are followed, because the compiler moves unlikely blocks elsewhere.
 */
static bool may_jump_back(const struct binary *binary, struct cursor code, u64 start,
			  size_t skipped)
{
	AUTO_TABLE address_set targets = { SET_OF(u64) };

	add_targets(code, start, false, &targets);
	for (u32 i = 0; i < targets.count; i++) {
		u64 target = targets.rows[i], offset = target - start;

		if (i == MAX_TARGETS || (offset && offset <= skipped))
			return true;
		if (offset >= cursor_left(&code) && !follow_jump(binary, target, &targets))
			return true;
	}
	return false;
}

u64 stepping_cheap_entry(const struct binary *binary, u64 start, u64 size)
{
	if (!size || size > MAX_FUNCTION_SIZE)
		return start;

	AUTO_FREE u8 *bytes = allocate(size, 1);
	struct cursor code = cursor_over(bytes, size);
	size_t skipped = binary_read(binary, start, bytes, size) ? skip_harmless(code) : 0;

	return skipped && !may_jump_back(binary, code, start, skipped) ? start + skipped : start;
}
