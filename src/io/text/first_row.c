/* Tells a header of numbers, such as years, from a first row of data. */
#include "io/text/sample.h"

#include <math.h>

enum { ROWS_BELOW = 20, FIRST_YEAR = 1700, LAST_YEAR = 2200 };

/* The numbers along a line, or down a column. */
typedef struct {
    int64_t count, whole, years; /* `whole` are written with digits alone */
    double first, last, step, widest_step;
    bool turns, uneven, repeats;
} series;

bool dc_is_year(const dc_sample_cell *cell) {
    return dc_is_digits(cell->text) && cell->value >= FIRST_YEAR && cell->value <= LAST_YEAR;
}

static void extend(series *run, const dc_sample_cell *cell) {
    const double step = cell->value - run->last;
    run->whole += dc_is_digits(cell->text);
    run->years += dc_is_year(cell);
    run->last = cell->value;
    if (!run->count++) {
        run->first = cell->value;
        return;
    }
    run->step = run->count == 2 ? step : run->step;
    run->widest_step = fmax(run->widest_step, fabs(step));
    run->repeats |= step == 0;
    run->turns |= !(step * run->step > 0);
    run->uneven |= run->turns || !(fabs(step - run->step) < 1e-6 * fabs(run->step));
}

static bool counts_from(series run, double first) {
    return run.count && run.whole == run.count && run.first == first &&
           (run.count == 1 || (!run.uneven && run.step == 1));
}

/* The rows below a record, in the columns where it has numbers. */
typedef struct {
    int64_t rows, numbers, whole;
    int64_t near;         /* numbers within a factor of two of the record's */
    bool one_way, even;   /* either of the next two rows is */
    bool same_step;       /* and with the record's step */
    bool years;           /* some row has nothing but years */
    series first_column;  /* without the record */
    series with_record;   /* the first column again */
    int64_t first_labels; /* words in it */
    bool same_label;      /* the first two are alike */
} below;

static series compare_row(const dc_reading *reading, dc_span top, dc_span line, below *seen) {
    const dc_layout *layout = &reading->layout;
    dc_tokens upper = dc_tokens_in(top, layout->dialect),
              lower = dc_tokens_in(line, layout->dialect);
    series run = {0};
    dc_sample_cell above, cell;
    for (int64_t at = 0; at < layout->columns && dc_next_cell(layout, &upper, &above) &&
                         dc_next_cell(layout, &lower, &cell);
         at++) {
        if (layout->holds_labels[at] || above.kind < DC_CELL_NUMBER || cell.kind < DC_CELL_NUMBER)
            continue;
        extend(&run, &cell);
        seen->near +=
            fabs(cell.value) <= 2 * fabs(above.value) && fabs(above.value) <= 2 * fabs(cell.value);
    }
    return run;
}

static series series_of(const dc_reading *reading, int64_t record) {
    const dc_span line = reading->records[record].text;
    return compare_row(reading, line, line, &(below){0});
}

static below look_below(const dc_reading *reading, int64_t record, series top) {
    const dc_span line = reading->records[record].text;
    const dc_sample_cell corner = dc_match_line(reading, line).first;
    below seen = {0};
    dc_span label = {NULL, 0};
    if (corner.kind >= DC_CELL_NUMBER)
        extend(&seen.with_record, &corner);
    const int64_t end = dc_min(reading->count, record + 1 + 5 * (int64_t)ROWS_BELOW);
    for (int64_t i = record + 1; i < end && seen.rows < ROWS_BELOW; i++) {
        const dc_span text = reading->records[i].text;
        const dc_match match = dc_match_line(reading, text);
        if (dc_kind_of_line(&reading->layout, text) != DC_LINE_CELLS || !match.fits || match.misses)
            continue;
        const series run = compare_row(reading, line, text, &seen);
        if (seen.rows++ < 2 && run.count == top.count) {
            seen.one_way |= !run.turns;
            seen.even |= !run.uneven;
            seen.same_step |= !run.uneven && run.step == top.step;
        }
        seen.numbers += run.count;
        seen.whole += run.whole;
        seen.years |= run.count && run.years == run.count;
        if (match.first.kind >= DC_CELL_NUMBER) {
            extend(&seen.first_column, &match.first);
            extend(&seen.with_record, &match.first);
        }
        seen.first_labels += match.first.kind == DC_CELL_WORD;
        seen.same_label |= seen.rows == 2 && dc_same_span(label, match.first.text);
        label = match.first.text;
    }
    return seen;
}

static bool has_fractions(const below *seen) {
    return seen->numbers && 4 * seen->whole < seen->numbers;
}

static dc_first_row judge_years(series top, const below *seen, bool labelled, bool worded) {
    if (seen->years)
        return top.count > 1 && !top.uneven && fabs(top.step) == 1 && !seen->same_step
                   ? DC_FIRST_IS_DOUBTFUL
                   : DC_FIRST_IS_DATA;
    if (worded ||
        (labelled && top.count > 1 && !top.turns && top.widest_step <= (top.count > 2 ? 50 : 10)))
        return DC_FIRST_IS_HEADER;
    return top.count > 1 || has_fractions(seen) || !seen->near ? DC_FIRST_IS_DOUBTFUL
                                                               : DC_FIRST_IS_DATA;
}

/* pandas names unnamed columns 0, 1, 2 and so on. A curve may begin with 0, or 0 1, too. */
static dc_first_row judge_numbered(series top, const below *seen, bool labelled, bool worded) {
    if (top.count > 1 && seen->same_step && !has_fractions(seen))
        return DC_FIRST_IS_DATA;
    if (worded || (labelled && top.count > 2 && has_fractions(seen)))
        return DC_FIRST_IS_HEADER;
    if (top.count > 2)
        return seen->even ? DC_FIRST_IS_DATA : DC_FIRST_IS_DOUBTFUL;
    const series time = seen->with_record;
    if (time.count > 3 && !time.turns && (top.count == 1 || !counts_from(time, 0)))
        return DC_FIRST_IS_DATA;
    return has_fractions(seen) ||
                   (seen->rows > 3 && !seen->near && (top.count > 1 || seen->whole < seen->numbers))
               ? DC_FIRST_IS_DOUBTFUL
               : DC_FIRST_IS_DATA;
}

/* Whether the numbers run like wavelengths or doses, and those of the next rows do not. */
static bool is_axis(series top, const below *seen, bool worded) {
    if (top.turns || top.count < 2)
        return false;
    const int64_t fewest = worded || fabs(top.last) >= 100 ? 3 : 4;
    if (seen->rows > !worded && !top.uneven && top.count >= fewest && !seen->even)
        return true;
    if (seen->rows > 1 && top.count >= 8 && !seen->one_way)
        return true;
    if (seen->rows > 2 && top.count > 2 &&
        (!seen->near || (top.whole < top.count && seen->whole == seen->numbers)) && top.first > 0)
        return true;
    return seen->rows > 1 && top.whole == top.count && has_fractions(seen) &&
           (top.count > 2 ? !seen->even : !seen->near && top.first > 0);
}

dc_first_row dc_judge_first_row(const dc_reading *reading, int64_t record) {
    const dc_match match = dc_match_line(reading, reading->records[record].text);
    const series top = series_of(reading, record);
    const below seen = look_below(reading, record, top);
    if (!seen.rows || !top.count)
        return DC_FIRST_IS_DATA;
    const bool corner = match.first.kind == DC_CELL_EMPTY, labelled = corner || match.labels;
    const bool worded = match.misses > 0, years = top.years == top.count;
    const bool indexed = seen.first_labels == seen.rows || counts_from(seen.first_column, 0) ||
                         counts_from(seen.first_column, 1);
    if (corner && counts_from(top, 0) &&
        (top.count > 2 || indexed || seen.first_column.whole == seen.rows))
        return DC_FIRST_IS_HEADER;
    if (corner && indexed && match.filled + 1 >= reading->layout.columns) {
        const bool regular = top.whole == top.count || (top.count > 2 && !top.uneven);
        return years || (top.count > 1 && !top.turns && regular) ? DC_FIRST_IS_HEADER
                                                                 : DC_FIRST_IS_DOUBTFUL;
    }
    if (match.filled + corner < reading->layout.columns)
        return DC_FIRST_IS_DATA; /* a header has no gaps */
    if (years)
        return judge_years(top, &seen, labelled, worded);
    if (counts_from(top, 0))
        return corner ? DC_FIRST_IS_DOUBTFUL : judge_numbered(top, &seen, labelled, worded);
    if (!is_axis(top, &seen, worded))
        return DC_FIRST_IS_DATA;
    return worded ? DC_FIRST_IS_HEADER : DC_FIRST_IS_DOUBTFUL;
}

dc_first_row dc_judge_row_names(const dc_reading *reading, int64_t record) {
    const below seen = look_below(reading, record, (series){0});
    const series numbers = seen.first_column;
    if (reading->layout.holds_labels[0])
        return seen.same_label ? DC_FIRST_IS_DOUBTFUL : DC_FIRST_IS_HEADER;
    if (counts_from(numbers, 1))
        return DC_FIRST_IS_HEADER;
    if (numbers.count > 1 && counts_from(numbers, 0))
        return DC_FIRST_IS_DOUBTFUL; /* an index of pandas, or steps below a title */
    /* The numbers of some rows, or of sorted ones. */
    const bool could_be = numbers.count && numbers.whole == numbers.count && !numbers.repeats &&
                          numbers.first > 0 && numbers.years < numbers.count &&
                          (numbers.uneven || numbers.count < 3 || fabs(numbers.step) == 1);
    return could_be ? DC_FIRST_IS_DOUBTFUL : DC_FIRST_IS_DATA;
}
