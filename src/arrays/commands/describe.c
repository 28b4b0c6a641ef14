#include "arrays/commands/arrays.h"
#include "arrays/quartiles.h"
#include "io/arrays/table_array.h"
#include "run/record.h"
#include "run/summary.h"

#include <inttypes.h>

enum { MOST_COLUMNS = 100000, WIDEST_NAME = 32 };

static const char *const figures[] = {"mean", "sd", "min", "q1", "median", "q3", "max"};

static json_t *describe_column(const dc_column_summary *summary, const char *name, int64_t rows) {
    const double *stats = summary->stats, *quartiles = summary->quartiles;
    const double values[DC_COUNT(figures)] = {
        stats[DC_STAT_MEAN], stats[DC_STAT_SD], stats[DC_STAT_MIN], quartiles[0],
        quartiles[1],        quartiles[2],      stats[DC_STAT_MAX]};
    json_t *column =
        json_pack("{s:o, s:I, s:I}", "name", dc_json_text(name), "count",
                  (json_int_t)summary->count, "missing", (json_int_t)(rows - summary->count));
    for (int i = 0; i < DC_COUNT(figures); i++)
        dc_json_set_real(column, figures[i], values[i]);
    return column;
}

static json_t *describe_columns(const dc_array *array, const dc_column_summary *summaries) {
    json_auto_t *names = dc_json_names(array->names);
    json_t *columns = json_array();
    for (int64_t i = 0; i < array->columns; i++) {
        const char *name = json_string_value(json_array_get(names, (size_t)i));
        json_array_append_new(columns,
                              describe_column(&summaries[i],
                                              name ? name : dc_word_printf("%" PRId64, i).text,
                                              array->rows));
    }
    return columns;
}

static json_t *json_mark(char mark) {
    return mark ? dc_json_text((char[]){mark, '\0'}) : json_null();
}

static json_t *json_line(int64_t line) {
    return line ? json_integer(line) : json_null();
}

static json_t *describe_reading(const dc_array *array, const dc_table *table) {
    const dc_layout *layout = &table->layout;
    json_t *left_out = json_array();
    for (int64_t i = 0; i < layout->columns; i++)
        if (!dc_array_uses(array, i))
            json_array_append_new(left_out, dc_json_text(layout->names && *layout->names[i]
                                                             ? layout->names[i]
                                                             : dc_word_printf("%" PRId64, i).text));
    return json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:I, s:I, s:I, s:o}", "delimiter",
        json_mark((char)(layout->columns > 1 ? layout->dialect.delimiter : 0)), "decimal",
        json_mark(layout->dialect.decimal), "thousands", json_mark(layout->dialect.thousands),
        "header_line", json_line(layout->header_line), "units_line", json_line(layout->units_line),
        "first_line", (json_int_t)layout->first_line, "skipped_above", (json_int_t)layout->titles,
        "skipped_below", (json_int_t)layout->notes, "left_out", left_out);
}

static dc_status describe(dc_arrays *arrays) {
    dc_job *job = arrays->job;
    dc_team *team = job->team;
    const dc_array *array = arrays->input;
    arrays->gaps = DC_GAPS_AS_MISSING;
    arrays->skips_words = true;
    DC_TRY(dc_arrays_open(arrays, 0));
    if (array->shape.dimensions > 2 || array->columns > MOST_COLUMNS)
        return dc_refuse(&team->error,
                         "%s has the shape %s, and describe takes a table of up to %d columns; "
                         "reduce takes any array",
                         array->name, dc_say_shape(&array->shape).text, MOST_COLUMNS);
    dc_result_shape(job, &array->shape);
    if (dc_array_table(array))
        json_object_set_new(job->result, "read_as", describe_reading(array, dc_array_table(array)));
    job->cpu_only = true;
    DC_TRY(dc_arrays_prepare(arrays, &array->shape, "quartiles are found there"));
    dc_quartiles quartiles = {array, dc_job_has(job, &dc_opt_drop_missing), job->device.isa};
    dc_plan_quartiles(&quartiles, arrays->budget);
    const int64_t bytes = array->rows * array->columns * dc_real_bytes(array->precision);
    const int64_t tiles = dc_ceil_div(dc_ceil_div(array->rows, team->size), quartiles.tile_rows) *
                          dc_ceil_div(array->columns, quartiles.group_columns);
    DC_TRY(dc_arrays_begin(arrays, (dc_array_plan){quartiles.need, tiles, quartiles.tile_rows,
                                                   quartiles.group_columns, bytes}));
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    dc_column_summary *summaries =
        dc_arena_alloc(&job->arena, array->columns, sizeof *summaries, &team->error);
    DC_TRY(dc_team_agree(team));
    dc_profile_enter(&team->profile, DC_PHASE_COMPUTE);
    DC_TRY(dc_find_quartiles(team, &quartiles, summaries, &arrays->tally));
    json_object_set_new(job->result, "columns", describe_columns(array, summaries));
    return dc_arrays_end(arrays, (double)bytes, "bytes/s");
}

static dc_status run(dc_job *job) {
    return dc_run_on_arrays(job, describe);
}

static void print_line(const char *title, const json_t *reading, const char *key) {
    if (json_is_integer(json_object_get(reading, key)))
        printf("%-20s line %.0f\n", title, dc_number_at(reading, key));
}

static void print_reading(const json_t *reading) {
    const char *delimiter = dc_text_at(reading, "delimiter"),
               *thousands = dc_text_at(reading, "thousands");
    if (*delimiter)
        printf("%-20s between %s\n", "cells", dc_delimiter_name(*delimiter));
    printf("%-20s 1%s234%s5\n", "numbers", thousands, dc_text_at(reading, "decimal"));
    if (!json_is_integer(json_object_get(reading, "header_line")))
        printf("%-20s none\n", "header");
    print_line("header", reading, "header_line");
    print_line("units", reading, "units_line");
    print_line("first row", reading, "first_line");
    printf("%-20s %.0f above the rows, %.0f below\n", "skipped lines",
           dc_number_at(reading, "skipped_above"), dc_number_at(reading, "skipped_below"));
    const json_t *left_out = json_object_get(reading, "left_out");
    for (size_t i = 0; i < json_array_size(left_out); i++) {
        printf(i ? "%s " : "%-20s ", i ? "," : "columns left out");
        dc_print_text(json_string_value(json_array_get(left_out, i)), "");
    }
    fputs(json_array_size(left_out) ? "\n" : "", stdout);
}

static int count_characters(const char *text) {
    int count = 0;
    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

static void print_columns(const json_t *columns) {
    int width = (int)strlen("column");
    for (size_t i = 0; i < json_array_size(columns); i++)
        width =
            (int)dc_max(width, count_characters(dc_text_at(json_array_get(columns, i), "name")));
    width = (int)dc_min(width, WIDEST_NAME);
    printf("%-*s %9s %8s", width, "column", "count", "missing");
    for (int k = 0; k < DC_COUNT(figures); k++)
        printf(" %11s", figures[k]);
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const json_t *column = json_array_get(columns, i);
        printf("\n");
        dc_print_text(dc_text_at(column, "name"), "");
        printf("%*s %9.0f %8.0f",
               (int)dc_max(0, width - count_characters(dc_text_at(column, "name"))), "",
               dc_number_at(column, "count"), dc_number_at(column, "missing"));
        for (int k = 0; k < DC_COUNT(figures); k++)
            if (json_is_string(json_object_get(column, figures[k])))
                printf(" %11s", dc_text_at(column, figures[k]));
            else
                printf(" %11.6g", dc_number_at(column, figures[k]));
    }
    printf("\n\n");
}

static void summarize(const json_t *record) {
    const json_t *result = json_object_get(record, "result");
    if (json_object_get(result, "columns"))
        print_columns(json_object_get(result, "columns"));
    json_auto_t *shape = json_pack("{s:O?}", "shape", json_object_get(result, "shape"));
    dc_print_members(shape);
    if (json_object_get(result, "read_as"))
        print_reading(json_object_get(result, "read_as"));
    dc_print_outcome(record);
}

const dc_command dc_describe_command = {
    .name = "describe",
    .usage = "X",
    .summary = "show each column's statistics and quartiles, and how a table is read",
    .details =
        "X is a table or a vector in any format for arrays, and need not fit in memory. Columns of "
        "text\nare left out.",
    .examples = {"distcompute describe random:100000x3",
                 "distcompute describe data.csv --missing -999 --json"},
    .inputs = 1,
    .options = DC_COMMAND_OPTIONS(&dc_opt_drop_missing, DC_ARRAY_INPUT_OPTIONS, DC_HOST_OPTIONS),
    .check_line = dc_arrays_check_line,
    .run = run,
    .summarize = summarize,
};
