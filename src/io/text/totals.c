/* Finds a last row that totals the others, as a spreadsheet's or a cross table's does. */
#include "base/missing.h"
#include "io/text/blocks.h"

#include <inttypes.h>

enum { MOST_DECIMALS = 6 };

/* Of the rows above the last. The sums have an entry for each column. */
typedef struct {
    const dc_table *table;
    const bool *used;
    int64_t columns;
    dc_column_sink *sinks;
    double *last, *sum, *size, *lowest, *highest;
    int decimals; /* the most that a value has */
    int64_t rows; /* that have a value */
} totals;

static bool read_rows(const totals *totals, dc_range rows, double *values) {
    dc_table with_gaps = *totals->table;
    with_gaps.gaps = DC_GAPS_AS_MISSING;
    for (int64_t at = 0; at < totals->columns; at++)
        totals->sinks[at] =
            (dc_column_sink){totals->used[at] ? values + at : NULL, totals->columns};
    return !dc_table_read(&with_gaps, rows, NULL, totals->sinks, NULL, NULL, &(dc_error){0});
}

/* A bad cell makes it return false. It is refused when the rows are read for the job. */
static bool add_block(totals *totals, int64_t block) {
    const struct dc_table_block *before = &totals->table->before[block];
    const dc_range rows = {
        before->rows, dc_max(0, dc_min(before[1].rows, totals->table->rows - 1) - before->rows)};
    DC_SCOPED_ARENA(arena);
    double *values =
        dc_arena_alloc(&arena, rows.count * totals->columns, sizeof *values, &(dc_error){0});
    if (!values || !read_rows(totals, rows, values))
        return false;
    for (int64_t row = 0; row < rows.count; row++) {
        bool has_value = false;
        for (int64_t at = 0; at < totals->columns; at++) {
            const double value = values[row * totals->columns + at];
            if (!totals->used[at] || isnan(value))
                continue;
            has_value = true;
            totals->sum[at] += value;
            totals->size[at] += fabs(value);
            totals->lowest[at] = fmin(totals->lowest[at], value);
            totals->highest[at] = fmax(totals->highest[at], value);
            while (totals->decimals < MOST_DECIMALS &&
                   fabs(remainder(value * pow(10, totals->decimals), 1)) > 1e-6)
                totals->decimals++;
        }
        totals->rows += has_value;
    }
    return true;
}

/* Whether the first block leaves it possible. This spares nearly every long table a second pass: a
 * total is no smaller than a part of it, and lies beyond the single values. */
static bool may_be_total(const totals *totals) {
    bool beyond = false;
    for (int64_t at = 0; at < totals->columns; at++) {
        const double last = totals->last[at];
        if (!totals->used[at] || isnan(last))
            continue;
        if (fabs(totals->sum[at]) == totals->size[at] && fabs(last) < totals->size[at] / 2)
            return false;
        beyond |= last < totals->lowest[at] || last > totals->highest[at];
    }
    return beyond;
}

/* A spreadsheet rounds each value that it shows, and totals the exact ones. */
static bool is_total(const totals *totals) {
    const double rounding =
        totals->decimals ? pow(10, -totals->decimals) * sqrt((double)totals->rows) : 0;
    bool some = false;
    for (int64_t at = 0; at < totals->columns; at++) {
        const double last = totals->last[at];
        if (!totals->used[at] || (dc_is_missing(last) && (!at || totals->size[at] == 0)))
            continue;
        if (!(fabs(last - totals->sum[at]) <=
              fmin(rounding, 0.02 * totals->size[at]) + 1e-9 * totals->size[at]))
            return false;
        some |= last != 0;
    }
    return some && totals->rows >= 2;
}

/* Whether the table has labels, or the last row begins with a word or with nothing. */
static bool is_labelled(const totals *totals) {
    const dc_table *table = totals->table;
    const dc_layout *layout = &table->layout;
    bool labelled = dc_cell_guess(dc_span_of(layout->last_label.text), layout->dialect,
                                  &(double){0}) < DC_CELL_NUMBER;
    for (int64_t at = 0; at < totals->columns; at++)
        labelled |= layout->holds_labels[at];
    return labelled;
}

static bool sums_up(dc_team *team, totals *totals) {
    const dc_table *table = totals->table;
    const int64_t columns = totals->columns;
    if (!read_rows(totals, (dc_range){table->rows - 1, 1}, totals->last) || !add_block(totals, 0))
        return false;
    if (table->blocks == 1)
        return is_total(totals);
    if (table->before[1].rows > 100 && !may_be_total(totals))
        return false;
    if (team->rank) {
        memset(totals->sum, 0, 2 * (size_t)columns * sizeof *totals->sum);
        totals->rows = 0;
    }
    const dc_range own = dc_split_range((dc_range){1, table->blocks - 1}, team->size, team->rank);
    bool good = true;
    for (int64_t block = own.first; good && block < dc_range_end(own); block++)
        good = add_block(totals, block);
    dc_team_allreduce_reals(team, DC_SUM, totals->sum, 2 * columns);
    totals->rows = dc_team_allreduce_integer(team, DC_SUM, totals->rows);
    totals->decimals = (int)dc_team_allreduce_integer(team, DC_MAX, totals->decimals);
    return dc_team_allreduce_integer(team, DC_MIN, good && is_total(totals));
}

static dc_status check_last_row(dc_team *team, const dc_table *table, const bool *used) {
    const dc_layout *layout = &table->layout;
    const int64_t columns = layout->columns;
    totals totals = {table, used, columns};
    if (layout->last_row_settled || layout->picks_rows || table->rows < 2 || !is_labelled(&totals))
        return DC_OK;
    DC_SCOPED_ARENA(arena);
    totals.sinks = dc_arena_alloc(&arena, columns, sizeof *totals.sinks, &team->error);
    totals.last = dc_arena_alloc(&arena, 5 * columns, sizeof *totals.last, &team->error);
    if (dc_team_agree(team) || !totals.last || !totals.sinks)
        return team->error.status;
    totals.sum = totals.last + columns;
    totals.size = totals.sum + columns;
    totals.lowest = totals.size + columns;
    totals.highest = totals.lowest + columns;
    const dc_span label = dc_span_of(layout->last_label.text);
    const dc_span first_word = {label.text, (int64_t)strcspn(label.text, ":")};
    const bool note =
        first_word.length < label.length && dc_span_among(first_word, "source|sources|note|notes");
    if (!note && !layout->summary_rows && !sums_up(team, &totals))
        return DC_OK;
    const int64_t rows = dc_max(1, layout->summary_rows);
    return dc_refuse(&team->error,
                     "%s, line %" PRId64 ": the last %s; give --skip-footer %" PRId64
                     " to leave that out, or --skip-footer 0 to keep it",
                     table->text.input->path, table->before[table->blocks].lines - rows + 1,
                     note       ? "row looks like a note"
                     : rows > 1 ? "rows look like summaries of the others"
                                : "row looks like a total or a mean of the others",
                     layout->lines_below + rows);
}

dc_status dc_table_check_last_row(dc_team *team, const dc_table *table, const bool *used) {
    DC_TRY(check_last_row(team, table, used));
    const int64_t line = table->layout.total_line;
    if (line && line < table->before[table->blocks].lines && !table->layout.picks_rows)
        dc_team_say(team, DC_WARNING,
                    "%s, line %" PRId64 ": this row is called a total, and counts like the others",
                    table->text.input->path, line);
    return DC_OK;
}
