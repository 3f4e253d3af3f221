/* What users type: an event, a probe or a profile specification. */
#include "events/event_spec.h"
#include "profile/selection.h"
#include "src/probe/probe.h"
#include "tests/fuzz/fuzz.h"

static char *name_address(UNUSED void *context, UNUSED u64 address, UNUSED bool is_kernel)
{
	return string_copy("main");
}

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
	AUTO_FREE char *text = string_copy_start((const char *)bytes, size);
	SCOPED(probe_vector) probe_vector probes = { 0 };
	SCOPED(selection) struct selection selection = { 0 };
	struct probe_values values = { .numbers = { INT64_MIN, -1, 0, 64 },
				       .strings = { "%n" },
				       .name_address = name_address };
	struct event_spec event;
	struct error error;

	if (!event_spec_parse(text, &event, &error)) {
		event_spec_set_period(&event, 999, 3000000000);
		must_hold(event.period);
	}
	if (!probe_add(&probes, text, &error) && probe_accepts(probes.items, &values))
		free(probe_format(probes.items, &values));
	selection_add(&selection, text, &error);
	return 0;
}
