/* A row for each function, and with --details for each address in it. */
#include "report/layout.h"

#define WIDTH_RUNNING_COUNT 14
#define WIDTH_RUNNING_PERCENT 11

/* @running is the sum of the rows above, for --accumulated. */
static void print_costs(struct layout *layout, const struct cost *costs, const struct cost *bases,
			struct cost *running)
{
	char percent[PERCENT_SIZE];

	for (size_t column = 0; column < layout->rows->self.columns; column++) {
		struct cost cost = costs[column], base = bases[column];

		if (!layout->rows->options->accumulated) {
			layout_cost(layout, cost, base);
			continue;
		}
		cost_add(&running[column], cost);
		layout_cell(layout, WIDTH_COUNT, "%" PRIu64, cost.samples);
		layout_cell(layout, WIDTH_RUNNING_COUNT, "%" PRIu64, running[column].samples);
		layout_cell(layout, WIDTH_PERCENT, "%s",
			    layout_percent(percent, percent_of(cost.weight, base.weight)));
		layout_cell(
			layout, WIDTH_RUNNING_PERCENT, "%s",
			layout_percent(percent, percent_of(running[column].weight, base.weight)));
	}
}

static void print_titles(struct layout *layout)
{
	if (!layout_begin_titles(layout))
		return;
	for (size_t column = 0; column < layout->rows->self.columns; column++) {
		if (!layout->rows->options->accumulated) {
			layout_cost_titles(layout);
			continue;
		}
		layout_cell(layout, WIDTH_COUNT, "samples");
		layout_cell(layout, WIDTH_RUNNING_COUNT, "cum. samples");
		layout_cell(layout, WIDTH_PERCENT, "%%");
		layout_cell(layout, WIDTH_RUNNING_PERCENT, "cum. %%");
	}
	layout_end_titles(layout);
}

static void print_details(struct layout *layout, struct rows *rows, const id_vector *sorted,
			  u32 row)
{
	const struct profile *profile = &rows->view->profile;
	const struct cost *bases =
		rows->options->global_percent ? rows->bases : cost_grid_row(&rows->self, row);
	AUTO_FREE struct cost *running = allocate(rows->self.columns, sizeof(*running));

	for (size_t i = rows_first_address(rows, sorted, row);
	     i < sorted->count && rows->addresses.rows[sorted->items[i]].row == row; i++) {
		u32 id = rows->addresses.rows[sorted->items[i]].location;

		layout->padding = 2;
		layout_address(layout, profile_address_at(profile, id));
		print_costs(layout, cost_grid_row(&rows->address_costs, sorted->items[i]), bases,
			    running);
		if (rows->options->debug_info)
			layout_source(layout, sources_line_at(rows->view->sources, id));
		layout_end_line(layout);
	}
}

int report_symbols(FILE *out, struct view *view, const struct report_options *options,
		   struct error *error)
{
	AUTO_FREE struct cost *running = allocate(view->columns.count, sizeof(*running));
	SCOPED(rows) struct rows rows;

	rows_init(&rows, view, options, ROWS_SAMPLED);

	int err = rows_choose(&rows, &rows.self, error);
	if (err)
		return err;

	AUTO_VECTOR id_vector addresses = rows_sorted_addresses(&rows);
	struct layout layout = layout_begin(out, &rows, &rows.shown);

	print_titles(&layout);
	vector_each(row, &rows.shown) {
		layout_address(&layout, rows_address(&rows, *row));
		print_costs(&layout, cost_grid_row(&rows.self, *row), rows.bases, running);
		layout_names(&layout, *row, "");
		if (options->details)
			print_details(&layout, &rows, &addresses, *row);
	}
	return 0;
}
