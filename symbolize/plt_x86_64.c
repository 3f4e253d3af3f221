#include "symbolize/plt.h"

#define JUMP_THROUGH_RIP 0x25ff
#define TWO_BYTE_NOP 0x9066

/* A stub has 16 bytes, or 8 when it is only the jump and padding. */
void plt_scan_x86_64(struct cursor code, u64 address, plt_stub_vector *stubs)
{
	for (u64 offset = 0; cursor_left(&code); offset++, cursor_take(&code, 1)) {
		struct cursor jump = code;

		if (cursor_u16(&jump) != JUMP_THROUGH_RIP)
			continue;

		s32 displacement = (s32)cursor_u32(&jump);
		u64 slot = address + offset + (jump.at - code.at) + displacement;
		u32 size = offset % 8 == 0 && cursor_u16(&jump) == TWO_BYTE_NOP ? 8 : 16;

		vector_push(stubs, { address + offset - offset % size, size, slot });
	}
}
