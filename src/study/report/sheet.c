#include "run/remarks.h"
#include "study/report/files.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_COLUMNS = 4096, DEEPEST = 4, LONGEST_LIST = 32, LONGEST_NAME = 256 };

/* A record's warnings make one entry, with a line for each, and so do its notes. */
static json_t *join_lines(const json_t *list) {
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    for (size_t i = 0; stream && i < json_array_size(list); i++) {
        const char *line = json_string_value(json_array_get(list, i));
        fprintf(stream, "%s%s", i ? "\n" : "", line ? line : "");
    }
    json_t *entry = stream && !fclose(stream) ? json_string(text) : NULL;
    free(text);
    return entry;
}

/* Puts the leaves under `value` into `entries`. What is too deep or too long stays one entry of
 * JSON.
 */
// NOLINTNEXTLINE(misc-no-recursion): DEEPEST bounds it
static void flatten(json_t *entries, const char *name, json_t *value, int depth) {
    const char *key;
    json_t *member;
    size_t index;
    if (json_is_array(value) &&
        (!strcmp(name, dc_remark_keys[DC_WARNING]) || !strcmp(name, dc_remark_keys[DC_NOTE]))) {
        json_object_set_new(entries, name, join_lines(value));
        return;
    }
    if (depth == DEEPEST || json_array_size(value) > LONGEST_LIST ||
        !(json_is_object(value) || json_is_array(value))) {
        json_object_set(entries, name, value);
        return;
    }
    json_object_foreach(value, key, member) {
        char inner[LONGEST_NAME] = "";
        dc_append(inner, sizeof inner, "%s%s%s", name, depth ? "." : "", key);
        flatten(entries, inner, member, depth + 1);
    }
    json_array_foreach(value, index, member) {
        char inner[LONGEST_NAME] = "";
        dc_append(inner, sizeof inner, "%s.%zu", name, index);
        flatten(entries, inner, member, depth + 1);
    }
}

/* An object or a list that was not flattened is written as JSON. */
static void put_entry(FILE *sheet, const json_t *value) {
    char word[64] = "", *nested = json_is_object(value) || json_is_array(value)
                                      ? json_dumps(value, JSON_COMPACT)
                                      : NULL;
    dc_append_json(word, sizeof word, value);
    dc_sheet_text(sheet, nested ? nested : json_is_string(value) ? json_string_value(value) : word);
    free(nested);
}

/* Writes the header if `row` is NULL. */
static void put_row(FILE *sheet, json_t *columns, json_t *row) {
    json_t *entries = json_object(), *unused;
    const char *name, *separator = "";
    if (row)
        flatten(entries, "", row, 0);
    json_object_foreach(columns, name, unused) {
        fputs(separator, sheet);
        separator = ",";
        if (row)
            put_entry(sheet, json_object_get(entries, name));
        else
            dc_sheet_text(sheet, name);
    }
    fputc('\n', sheet);
    json_decref(entries);
}

static dc_status write_sheet(dc_team *team, FILE *sheet, const void *context) {
    const json_t *rows = context;
    json_auto_t *columns = json_object();
    for (size_t i = 0; i < json_array_size(rows); i++)
        flatten(columns, "", json_array_get(rows, i), 0);
    if (json_object_size(columns) > MOST_COLUMNS)
        dc_error_set(&team->error, DC_REFUSED,
                     "the records make %zu columns, and the limit is %d; report on one kind of run "
                     "at a time",
                     json_object_size(columns), MOST_COLUMNS);
    for (size_t i = 0; i <= json_array_size(rows) && !team->error.status; i++)
        put_row(sheet, columns, i ? json_array_get(rows, i - 1) : NULL);
    return team->error.status;
}

dc_status dc_save_sheet(dc_team *team, const char *path, const json_t *rows) {
    return dc_save_stream(team, path, write_sheet, rows);
}
