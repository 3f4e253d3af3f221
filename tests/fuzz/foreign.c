/* perf.data and the text of other tools, which differ only in their seeds. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
	fuzz_views(bytes, size);
	return 0;
}
