/* The arguments of a USDT probe. */
#include "src/probe/operands.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
	AUTO_FREE char *text = string_copy_start((const char *)bytes, size);
	u32 count = operand_count(text);
	struct bpf_value value;

	for (u32 number = 0; number < MIN(count, BPF_MAX_VALUES); number++)
		must_hold(operand_of_usdt(text, number, NULL, 0x1000, &value) || value.size <= 8);
	must_hold(operand_of_usdt(text, count, NULL, 0x1000, &value) == -ENOENT);
	return 0;
}
