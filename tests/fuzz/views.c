#include "base/file.h"
#include "events/perf_data.h"
#include "report/export.h"
#include "report/flamegraph.h"
#include "report/html.h"
#include "report/info.h"
#include "src/resolve/replay.h"
#include "tests/fuzz/fuzz.h"

static const struct importer perf_importer = { perf_data_is, replay_perf_data };

static void write_tables(FILE *out, const struct view_options *options)
{
	AUTO(view) struct view *view = NULL;
	AUTO(html) struct html *html = html_create(&view);
	struct visitor listener = html_listener(html);
	struct report_options report = { 0 };
	struct error error;
	u64 samples = 0;

	if (view_create(options, &listener, NULL, &view, &error))
		return;
	table_each(tally, &view->tallies)
		samples += tally->cost.samples;
	must_hold(samples == view->statistics.samples);

	info_print(out, view);
	info_print_json(out, view);
	report_summary(out, view, &report);
	report_symbols(out, view, &report, &error);
	report_callgraph(out, view, &report, &error);
	report_inclusive(out, view, &report, &error);
	report_json(out, view, &report, JSON_CALLS, &error);
	html_write(out, html, NULL);
}

static void write_stacks(FILE *out, const struct view_options *options)
{
	AUTO(view) struct view *view = NULL;
	struct report_options report = { 0 };
	struct error error;

	if (view_create(options, NULL, NULL, &view, &error))
		return;
	report_stacks(out, view, &report);
	export_folded(out, view, &report);
	export_dtrace(out, view, &report);
	export_pprof(out, view, &report);
	flamegraph_write(out, view, NULL, &(struct flamegraph_options){ 0 });
}

void fuzz_views(const u8 *bytes, size_t size)
{
	static FILE *out;
	AUTO_CLOSE int fd = file_from_memory(bytes, size);
	AUTO_FREE char *path = string_format("/proc/self/fd/%d", fd);
	struct view_options options = { .inputs = { .items = &path, .count = 1 },
					.importer = &perf_importer,
					.split = SPLIT_COMM };

	out = out ?: fopen("/dev/null", "we");
	write_tables(out, &options);
	options.is_single_column = options.keeps_wakers = true;
	options.merged = BY_PLACE;
	write_stacks(out, &options);
}
