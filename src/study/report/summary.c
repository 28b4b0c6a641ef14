/* The series of `report` and `scale`, for a terminal. */
#include "run/summary.h"
#include "run/remarks.h"
#include "study/report/series.h"
#include "study/report/sweep.h"

enum { MOST_WARNINGS = 50 };

static void print_line(const char *before, const char *text) {
    fputs(before, stdout);
    dc_print_text(text, "");
    putchar('\n');
}

static void print_table(const json_t *series) {
    const json_t *rows = json_object_get(series, "rows");
    int widths[DC_SERIES_COLUMNS] = {0};
    for (int column = 0; column < DC_SERIES_COLUMNS; column++) {
        if (!dc_series_has_column(series, column))
            continue;
        int64_t width = (int64_t)strlen(dc_series_heading(column));
        for (size_t i = 0; i < json_array_size(rows); i++)
            width = dc_max(width,
                           (int64_t)strlen(dc_series_entry(json_array_get(rows, i), column).text));
        widths[column] = (int)width + (column ? 2 : 0);
        printf("%*s", widths[column], dc_series_heading(column));
    }
    for (size_t i = 0; i < json_array_size(rows); i++) {
        putchar('\n');
        for (int column = 0; column < DC_SERIES_COLUMNS; column++)
            if (widths[column])
                printf("%*s", widths[column],
                       dc_series_entry(json_array_get(rows, i), column).text);
    }
    putchar('\n');
}

static void print_sweep(const json_t *sweep) {
    enum { MOST_COLUMNS = 12 };
    const size_t lines = 1 + json_array_size(json_object_get(sweep, "rows"));
    const size_t columns = (size_t)dc_min(MOST_COLUMNS, (int64_t)dc_sweep_columns(sweep));
    int64_t widths[MOST_COLUMNS] = {0};
    for (size_t i = 0; i < lines * columns; i++)
        widths[i % columns] =
            dc_max(widths[i % columns],
                   (int64_t)strlen(dc_sweep_entry(sweep, i / columns, i % columns).text));
    print_line("\nA sweep of ", dc_text_at(sweep, "command"));
    for (size_t i = 0; i < lines * columns; i++) {
        const dc_word entry = dc_sweep_entry(sweep, i / columns, i % columns);
        printf("%*s",
               (int)(widths[i % columns] - (int64_t)strlen(entry.text)) + (i % columns ? 2 : 0),
               "");
        dc_print_text(entry.text, "");
        fputs((i + 1) % columns ? "" : "\n", stdout);
    }
}

static void print_list(const char *before, const char *heading, const json_t *entries, size_t most,
                       void (*append)(char *text, size_t size, const json_t *entry)) {
    const size_t count = json_array_size(entries);
    if (count)
        print_line(before, heading);
    for (size_t i = 0; i < count && i < most; i++) {
        char line[8192] = "";
        append(line, sizeof line, json_array_get(entries, i));
        print_line("- ", line);
    }
    if (count > most)
        printf("- and %zu more; a report as .csv has them all\n", count - most);
}

void dc_summarize_series(const json_t *record) {
    const json_t *result = json_object_get(record, "result");
    const json_t *all = json_object_get(result, "series");
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *series = json_array_get(all, i),
                     *cautions = json_object_get(series, "cautions");
        print_line(i ? "\n" : "", dc_text_at(series, "title"));
        print_line(strcmp(dc_text_at(series, "device"), "gpu") ? "CPU: " : "GPU: ",
                   dc_text_at(series, "processor"));
        print_table(series);
        print_line("", dc_text_at(series, "bottleneck"));
        if (*dc_series_agreement(series).text)
            print_line("", dc_series_agreement(series).text);
        for (size_t j = 0; j < json_array_size(cautions); j++)
            print_line("- ", json_string_value(json_array_get(cautions, j)));
    }
    const json_t *sweeps = json_object_get(result, "sweeps");
    for (size_t i = 0; i < json_array_size(sweeps); i++)
        print_sweep(json_array_get(sweeps, i));
    print_list(json_array_size(all) ? "\n" : "",
               "Runs without a timing:", json_object_get(result, "left_out"), SIZE_MAX,
               dc_append_left_out);
    print_list("\n", "Warnings:", json_object_get(result, "warnings"), MOST_WARNINGS,
               dc_append_remark);
}
