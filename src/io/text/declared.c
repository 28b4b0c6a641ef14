/* Tables that describe their own columns: astropy's ECSV, and IPAC's format. */
#include "io/text/astropy_header.h"
#include "io/text/sample.h"

#include <inttypes.h>

enum { IPAC_NAMES, IPAC_TYPES, IPAC_UNITS, IPAC_NULLS, IPAC_LINES };

static dc_span all_of(const dc_sample *sample) {
    return (dc_span){sample->block.next, sample->block.end - sample->block.next};
}

static bool is_ecsv(const dc_sample *sample) {
    return dc_span_begins(all_of(sample), "# %ECSV ");
}

/* Lines behind a backslash come first, then one to four between bars, and then rows without bars.
 * Returns the count of those between bars, or 0. */
static int find_ipac_header(const dc_sample *sample, dc_span header[IPAC_LINES], int64_t *number) {
    dc_lines lines = sample->block;
    int count = 0;
    *number = sample->first_line;
    for (dc_span line; dc_lines_next(&lines, &line);) {
        line = dc_span_trimmed(line);
        if (!count && (!line.length || *line.text == '\\'))
            ++*number;
        else if (count < IPAC_LINES && line.length > 2 && *line.text == '|' &&
                 line.text[line.length - 1] == '|')
            header[count++] = (dc_span){line.text + 1, line.length - 2};
        else
            return dc_span_has(line, '|') || !line.length ? 0 : count;
    }
    return 0;
}

void dc_follow_declared_format(dc_sample *sample) {
    dc_dialect *dialect = &sample->options.dialect;
    const bool ecsv = is_ecsv(sample);
    if (!ecsv && !find_ipac_header(sample, (dc_span[IPAC_LINES]){0}, &(int64_t){0}))
        return;
    if (!dialect->delimiter)
        dialect->delimiter =
            ecsv && dc_span_contains(all_of(sample), "# delimiter: ','") ? ',' : ' ';
    if (!dialect->decimal)
        dialect->decimal = '.';
    sample->options.header = sample->is_ecsv = ecsv;
    dialect->no_header = !ecsv;
}

static void take_ecsv_units(const dc_sample *sample, dc_layout *layout, dc_arena *arena,
                            dc_error *error) {
    dc_astropy_header header = {all_of(sample), .margin = 2};
    if (dc_astropy_has_masks(header.rest))
        dc_error_set(error, DC_REFUSED,
                     "%s keeps its masks in columns of their own; save it without "
                     "serialize_method, or as Parquet or FITS",
                     sample->path);
    int64_t count = 0;
    for (dc_span name, unit; dc_next_astropy_column(&header, &name, &unit); count++)
        if (count < layout->columns)
            layout->units[count] = dc_keep_token(unit, arena, error);
    if (count != layout->columns)
        dc_error_set(error, DC_REFUSED,
                     "%s declares %" PRId64 " columns, and its rows have %" PRId64, sample->path,
                     count, layout->columns);
}

static char **take_ipac_line(const dc_sample *sample, dc_span line, int64_t columns,
                             dc_arena *arena, dc_error *error) {
    char **cells = dc_column_strings(columns, arena, error);
    dc_tokens tokens = dc_tokens_in(line, (dc_dialect){'|', .comment = DC_NO_COMMENTS});
    int64_t count = 0;
    for (dc_span cell; cells && dc_tokens_next(&tokens, &cell); count++) {
        while (cell.length > 1 && *cell.text == '-' && !dc_token_real(cell, '.', &(double){0}))
            cell = (dc_span){cell.text + 1, cell.length - 1};
        while (cell.length && cell.text[cell.length - 1] == '-')
            cell.length--;
        if (count < columns)
            cells[count] = dc_keep_token(cell, arena, error);
    }
    if (count != columns)
        dc_error_set(
            error, DC_REFUSED,
            "%s declares %" PRId64 " columns, and its rows have %" PRId64
            " cells between spaces; if a cell is blank or holds a space, save the table as "
            "ECSV",
            sample->path, count, columns);
    return cells;
}

dc_status dc_take_declared_columns(const dc_sample *sample, dc_reading *reading, dc_arena *arena,
                                   dc_error *error) {
    dc_layout *layout = &reading->layout;
    if (sample->is_ecsv && layout->units)
        take_ecsv_units(sample, layout, arena, error);
    dc_span header[IPAC_LINES];
    int64_t line;
    const int count = find_ipac_header(sample, header, &line);
    if (!count)
        return error->status;
    char ***const kept[IPAC_LINES] = {&layout->names, NULL, &layout->units, &layout->nulls};
    for (int i = 0; i < count; i++)
        if (i != IPAC_TYPES)
            *kept[i] = take_ipac_line(sample, header[i], layout->columns, arena, error);
    layout->header_line = line;
    layout->units_line = count > IPAC_UNITS ? line + IPAC_UNITS : 0;
    layout->count.line = 0;
    for (int64_t i = reading->count - 1; i >= 0 && reading->records[i].line >= line + count; i--)
        reading->head.data = i;
    return error->status;
}
