#include "symbolize/plt.h"

#define BTI_C 0xd503245f
#define IS_ADRP_X16(instruction) (((instruction)&0x9f00001f) == 0x90000010)
#define IS_LDR_X17_FROM_X16(instruction) (((instruction)&0xffc003ff) == 0xf9400211)

static u64 page_of_adrp(u32 adrp, u64 address)
{
	s64 high = (s32)(adrp << 8) >> 13;

	return (address & ~UINT64_C(0xfff)) + (high * 4 + (adrp >> 29 & 3)) * 4096;
}

/* A stub is "adrp x16; ldr x17, [x16, #offset]; add; br", after a landing pad if BTI is on. */
void plt_scan_arm64(struct cursor code, u64 address, plt_stub_vector *stubs)
{
	for (u32 before = 0, adrp; cursor_left(&code); before = adrp, address += 4) {
		adrp = cursor_u32(&code);

		struct cursor rest = code;
		u32 load = cursor_u32(&rest);
		u32 pad = before == BTI_C ? 4 : 0;

		if (IS_ADRP_X16(adrp) && IS_LDR_X17_FROM_X16(load))
			vector_push(stubs, { address - pad, 16 + pad,
					     page_of_adrp(adrp, address) +
						     (u64)(load >> 10 & 0xfff) * 8 });
	}
}
