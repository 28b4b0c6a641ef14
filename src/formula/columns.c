#include "formula/columns.h"

#include "formula/scanner.h"
#include "io/arrays/part.h"
#include "io/arrays/table_array.h"

#include <inttypes.h>

enum { MOST_LISTED = 12 };

dc_status dc_open_formula_table(dc_team *team, dc_array *table, dc_array_request request) {
    request.skips_words = true;
    request.text.gaps = DC_GAPS_AS_MISSING;
    dc_profile_enter(&team->profile, DC_PHASE_READ);
    DC_TRY(dc_array_open(team, table, request));
    if (table->shape.dimensions < 1 || table->shape.dimensions > 2)
        return dc_refuse(&team->error, "%s has the shape %s; a table has a row for each sample",
                         table->name, dc_say_shape(&table->shape).text);
    return DC_OK;
}

/* `matches` counts the columns of that name. */
static int64_t find_column(const dc_array *table, dc_span name, int *matches) {
    int64_t found = -1, column = 0;
    for (const char *at = table->names; at && *at; at = strchr(at, '\n') + 1, column++)
        if (dc_same_span((dc_span){at, (int64_t)strcspn(at, "\n")}, name)) {
            found = column;
            ++*matches;
        }
    if (!table->names)
        found = dc_numbered(dc_say_excerpt(name.text, name.length).text, "c");
    return found < table->columns ? found : -1;
}

static bool was_left_out(const dc_array *array, const char *name) {
    const dc_table *table = dc_array_table(array);
    for (int64_t i = 0; table && table->layout.names && i < table->layout.columns; i++)
        if (!strcmp(table->layout.names[i], name))
            return true;
    const dc_array_part *part = array->parts;
    for (int64_t i = 0; part->column && i < part->shape.extent[1]; i++)
        if (!strcmp(part->column[i].name, name))
            return true;
    return false;
}

int64_t dc_column_of(const dc_array *table, const dc_symbol *symbol, dc_error *error) {
    int matches = 0;
    const int64_t column = find_column(table, dc_span_of(symbol->name), &matches);
    if (matches > 1)
        dc_refuse_at(
            error, symbol->text, symbol->place,
            "%s has %d columns of this name; keep one, as with --exclude-columns at:%" PRId64,
            table->name, matches, column);
    if (column < 0 && was_left_out(table, symbol->name))
        dc_refuse_at(
            error, symbol->text, symbol->place,
            "this column of %s was left out, as text, as an index or by a list; --columns takes an "
            "index, and names a cell that is no number",
            table->name);
    return column;
}

bool dc_has_column(const dc_array *table, const char *name) {
    return find_column(table, dc_span_of(name), &(int){0}) >= 0;
}

dc_word dc_unit_of(const dc_array *table, int64_t column) {
    return table->units ? dc_say_column(table->units, column) : (dc_word){""};
}

void dc_warn_of_hidden_columns(dc_team *team, const dc_array *table, const dc_named *named,
                               int count) {
    for (int i = 0; i < count; i++)
        if (find_column(table, named[i].name, &(int){0}) >= 0)
            dc_team_say(team, DC_WARNING,
                        "%s has the value that was given, and is not the column of %s",
                        dc_say_excerpt(named[i].name.text, named[i].name.length).text, table->name);
}

void dc_append_columns(char *text, size_t size, const dc_array *table) {
    dc_append(text, size, "the columns of %.200s are ", table->name);
    if (!table->names)
        dc_append(text, size, "c0 to c%" PRId64, table->columns - 1);
    const char *at = table->names;
    for (int i = 0; at && *at && i < MOST_LISTED; i++, at = strchr(at, '\n') + 1) {
        const dc_word name = dc_say_excerpt(at, (int64_t)strcspn(at, "\n"));
        const dc_token token = dc_scan(name.text, 0, &(dc_error){0});
        const char *quote =
            token.kind == DC_TOKEN_NAME && dc_token_is(&token, name.text) ? "" : "`";
        dc_append(text, size, "%s%s%s%s", i ? ", " : "", quote, name.text, quote);
    }
    if (at && *at)
        dc_append(text, size, " and more");
}

static bool is_among(int64_t column, const int64_t *columns, int count) {
    while (count && columns[count - 1] != column)
        count--;
    return count;
}

dc_range dc_run_of_columns(const int64_t *columns, int count, int k) {
    dc_range run = {columns[k], 0};
    if (!is_among(columns[k] - 1, columns, count) && !is_among(columns[k], columns, k))
        while (is_among(dc_range_end(run), columns, count))
            run.count++;
    return run;
}

dc_status dc_read_columns(const dc_array *table, dc_range rows, const int64_t *columns, int count,
                          double *const *to, double *scratch, dc_error *error) {
    for (int k = 0; k < count; k++) {
        const dc_range run = dc_run_of_columns(columns, count, k);
        if (!run.count)
            continue;
        DC_TRY(dc_view_read((dc_view){table}, (dc_rectangle){rows, run},
                            (dc_rows){scratch, run.count, DC_DOUBLE}, error));
        for (int other = 0; other < count; other++) {
            if (!dc_range_holds(run, columns[other]))
                continue;
            const double *from = scratch + (columns[other] - run.first);
            for (int64_t row = 0; row < rows.count; row++)
                to[other][row] = from[row * run.count];
        }
    }
    return DC_OK;
}
