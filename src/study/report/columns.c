/* A series as a table for people. */
#include "study/report/series.h"

#include <math.h>
#include <string.h>

typedef enum { ALWAYS, IF_WEAK, IF_REPEATED, IF_SCALED } need;

static const struct {
    const char *heading, *key;
    need need;
    enum { WHOLE, REAL, SHARE, TEXT, RANGE, SHARE_RANGE, SHARING } form;
} columns[DC_SERIES_COLUMNS] = {
    {"ranks", "ranks", ALWAYS, WHOLE},
    {"nodes", "nodes", ALWAYS, WHOLE},
    {"input", "inputs", IF_WEAK, TEXT},
    {"runs", "runs", ALWAYS, WHOLE},
    {"seconds", "seconds", ALWAYS, REAL},
    {"range", "seconds", IF_REPEATED, RANGE},
    {"speed-up", "speedup", IF_SCALED, REAL},
    {"ideal", "ideal_speedup", IF_SCALED, REAL},
    {"efficiency", "efficiency", IF_SCALED, SHARE},
    {"range", "efficiency", IF_REPEATED, SHARE_RANGE},
    {"imbalance", "imbalance", ALWAYS, SHARE},
    {"shared", "", ALWAYS, SHARING},
};

bool dc_series_has_column(const json_t *series, int column) {
    const json_t *rows = json_object_get(series, "rows");
    bool repeated = false, scaled = json_array_size(rows) > 1;
    for (size_t i = 0; i < json_array_size(rows); i++)
        repeated |= dc_number_at(json_array_get(rows, i), "runs") > 1;
    const bool met[] = {[ALWAYS] = true,
                        [IF_WEAK] = !strcmp(dc_text_at(series, "scaling"), "weak"),
                        [IF_REPEATED] = repeated && (scaled || columns[column].form == RANGE),
                        [IF_SCALED] = scaled};
    return met[columns[column].need];
}

const char *dc_series_heading(int column) {
    return columns[column].heading;
}

/* Writes a share as a percentage, and any other number with three digits and no exponent. */
static void append_number(dc_word *word, const json_t *row, const char *key, const char *ending,
                          bool share) {
    double value = dc_number_at(row, dc_word_printf("%s%s", key, ending).text);
    if (share)
        dc_append(word->text, sizeof word->text, "%.0f%%", 100 * value);
    else
        dc_append(word->text, sizeof word->text, "%.*f",
                  (int)fmax(0, fmin(9, 2 - floor(log10(fabs(value) * 1.0005)))), value);
}

dc_word dc_series_entry(const json_t *row, int column) {
    const char *key = columns[column].key, *text = dc_text_at(row, key);
    const int form = columns[column].form;
    dc_word word = {""};
    if (form == TEXT)
        return dc_excerpt(text);
    if (form == WHOLE) {
        dc_append_json(word.text, sizeof word.text, json_object_get(row, key));
    } else if (form == SHARING) {
        if (dc_number_at(row, "ranks_per_gpu") > 1)
            dc_append_item(word.text, sizeof word.text, "card");
        if (dc_flag_at(row, "cores_shared"))
            dc_append_item(word.text, sizeof word.text, "cores");
        dc_append(word.text, sizeof word.text, "%s", *word.text ? "" : "no");
    } else if (form == RANGE || form == SHARE_RANGE) {
        append_number(&word, row, key, "_min", form == SHARE_RANGE);
        dc_append(word.text, sizeof word.text, "-");
        append_number(&word, row, key, "_max", form == SHARE_RANGE);
    } else {
        append_number(&word, row, key, "", form == SHARE);
    }
    return word;
}
