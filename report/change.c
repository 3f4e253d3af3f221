/* opreport's differential profile: each function's share, and how much that has changed. */
#include <math.h>

#include "report/layout.h"

#define WIDTH_CHANGE 10
#define NO_ROW UINT32_MAX

/* Builds differ in their addresses and paths, so functions are matched by name. */
struct match {
	string_id name; // in the comparison's own pool
	u32 old_row, new_row;
};

struct comparison {
	struct rows old, new;
	struct string_pool names;
	TABLE(struct match) matches;
	bool has_several_owners;
	struct cost *running; // for --accumulated
};

static void comparison_deinit(struct comparison *comparison)
{
	rows_deinit(&comparison->old);
	rows_deinit(&comparison->new);
	string_pool_deinit(&comparison->names);
	table_clear(&comparison->matches.base);
	free(comparison->running);
}

static int check_columns(const struct view *old, const struct view *new, struct error *error)
{
	bool are_alike = old->columns.count == new->columns.count;

	for (u32 i = 0; are_alike && i < old->columns.count; i++)
		are_alike = string_equal(view_text(old, old->columns.rows[i].event_name),
					 view_text(new, new->columns.rows[i].event_name));
	if (are_alike)
		return 0;
	return fail(error, -EINVAL,
		    "the two profiles have different columns; choose an event that both have with "
		    "event:NAME, or --merge");
}

static struct match *match_of(struct comparison *comparison, const struct rows *rows, u32 row)
{
	const struct view *view = rows->view;
	string_id owner = rows->rows.rows[row].owner, image = rows_image_path(rows, row);
	AUTO_FREE char *name = string_format(
		"%s\n%s\n%s",
		comparison->has_several_owners ? path_base(view_text(view, owner)) : "",
		image == owner ? "" : path_base(view_text(view, image)),
		view_text(view, rows_frame(rows, row)->name));
	struct match key = { string_pool_add(&comparison->names, name), NO_ROW, NO_ROW };

	return table_find(&comparison->matches.base, &key)
		       ?: table_row(&comparison->matches.base,
				    table_put(&comparison->matches.base, &key));
}

/* Static functions may share a name, and then count as one. */
static void add_side(struct comparison *comparison, struct rows *rows)
{
	vector_each(row, &rows->shown) {
		struct match *match = match_of(comparison, rows, *row);
		u32 *side = rows == &comparison->old ? &match->old_row : &match->new_row;

		if (*side == NO_ROW)
			*side = *row;
		for (size_t column = 0; *side != *row && column < rows->self.columns; column++)
			cost_add(&cost_grid_row(&rows->self, *side)[column],
				 cost_grid_row(&rows->self, *row)[column]);
	}
}

static double share_of(struct rows *rows, u32 row, size_t column)
{
	return row == NO_ROW ? 0
			     : percent_of(cost_grid_row(&rows->self, row)[column].weight,
					  rows->bases[column].weight);
}

static double change_of(struct comparison *comparison, const struct match *match, size_t column)
{
	double old = share_of(&comparison->old, match->old_row, column);
	double new = share_of(&comparison->new, match->new_row, column);

	return old > 0 ? percent_of(new - old, old) : new > 0 ? INFINITY : 0;
}

static void print_change(struct layout *layout, double change)
{
	if (isinf(change))
		layout_cell(layout, WIDTH_CHANGE, "+++");
	else if (change == 0)
		layout_cell(layout, WIDTH_CHANGE, "%7d", 0);
	else
		layout_cell(layout, WIDTH_CHANGE, fabs(change) <= 0.001 ? "%+7.1e" : "%+7.4f",
			    change);
}

static void print_match(struct layout *layout, struct comparison *comparison,
			const struct match *match)
{
	bool has_vanished = match->new_row == NO_ROW;
	struct rows *rows = has_vanished ? &comparison->old : &comparison->new;
	u32 row = has_vanished ? match->old_row : match->new_row;

	layout->rows = rows;
	layout_address(layout, rows_address(rows, row));
	for (size_t column = 0; column < rows->self.columns; column++) {
		struct cost cost = cost_grid_row(&rows->self, row)[column];

		if (!has_vanished) {
			layout_cost(layout, cost, rows->bases[column],
				    &comparison->running[column]);
			print_change(layout, change_of(comparison, match, column));
			continue;
		}
		layout_no_share(layout, cost.samples);
		layout_cell(layout, WIDTH_CHANGE, "---");
	}
	layout_names(layout, row, "");
}

static struct row_of shown_row(struct comparison *comparison, u32 id)
{
	const struct match *match = &comparison->matches.rows[id];

	if (match->new_row == NO_ROW)
		return (struct row_of){ &comparison->old, &comparison->old.self, match->old_row };
	return (struct row_of){ &comparison->new, &comparison->new.self, match->new_row };
}

static int compare_matches(const void *left, const void *right, void *comparison)
{
	return rows_compare(shown_row(comparison, *(const u32 *)left),
			    shown_row(comparison, *(const u32 *)right));
}

static void print_comparison(FILE *out, struct comparison *comparison,
			     const struct report_options *options)
{
	struct layout layout = layout_begin(out, &comparison->new, &comparison->new.shown);
	struct layout of_old = layout_begin(out, &comparison->old, &comparison->old.shown);
	u64 printed = 0;

	layout.shows_image |= of_old.shows_image;
	layout.shows_owner |= of_old.shows_owner;
	layout.address_digits = MAX(layout.address_digits, of_old.address_digits);
	comparison->has_several_owners = layout.shows_owner;
	add_side(comparison, &comparison->new);
	add_side(comparison, &comparison->old);

	if (layout_begin_titles(&layout)) {
		for (size_t column = 0; column < comparison->new.self.columns; column++) {
			layout_cost_titles(&layout);
			layout_cell(&layout, WIDTH_CHANGE, "diff %%");
		}
		layout_end_titles(&layout);
	}

	AUTO_VECTOR id_vector order = id_vector_counting(comparison->matches.count);
	vector_sort_with(&order, compare_matches, comparison);
	vector_each(id, &order) {
		const struct match *match = &comparison->matches.rows[*id];
		double largest = 0;

		for (size_t column = 0; column < comparison->new.self.columns; column++)
			largest = fmax(largest, fabs(change_of(comparison, match, column)));
		if (largest >= options->threshold && (!options->top || printed++ < options->top))
			print_match(&layout, comparison, match);
	}
}

int report_change(FILE *out, struct view *old, struct view *new,
		  const struct report_options *options, struct error *error)
{
	SCOPED(comparison)
	struct comparison comparison = { .matches.base = MAP_OF(struct match, name) };
	struct report_options unfiltered = *options; // here both go by the change

	unfiltered.threshold = 0;
	unfiltered.top = 0;
	comparison.running = allocate(new->columns.count, sizeof(struct cost));
	string_pool_init(&comparison.names);
	rows_init(&comparison.old, old, &unfiltered, ROWS_SAMPLED);
	rows_init(&comparison.new, new, &unfiltered, ROWS_SAMPLED);

	int err = check_columns(old, new, error);
	if (err)
		return err;
	// A listed symbol may well be on one side alone.
	err = rows_choose(&comparison.old, &comparison.old.self, error);
	if (rows_choose(&comparison.new, &comparison.new.self, error) && err)
		return err;
	print_comparison(out, &comparison, options);
	return 0;
}
