#include "study/report/sweep.h"

#include <limits.h>
#include <stdlib.h>

#define INPUT "input"
#define SECONDS "seconds of work"

static json_t *settings_of(const json_t *record) {
    json_auto_t *options = dc_record_settings(record);
    json_t *settings = json_object(), *value;
    const char *name;
    char inputs[PATH_MAX] = "";
    dc_append_json(inputs, sizeof inputs, json_object_get(record, "inputs"));
    json_object_set_new(settings, INPUT, dc_json_text(inputs));
    json_object_foreach(options, name, value) {
        /* An option such as a length for each type is text, even if it is one number. */
        double number;
        const bool is_number =
            json_is_string(value) && dc_parse_real(json_string_value(value), &number);
        json_object_set_new(settings, name, is_number ? json_real(number) : json_incref(value));
    }
    return settings;
}

/* A member of the result that is an object, such as a fit's parameters, gives each of its own. */
static json_t *numbers_of(const json_t *record) {
    json_t *numbers = json_object(), *value, *inner;
    const char *name, *inner_name;
    json_object_foreach(json_object_get(record, "result"), name, value) {
        if (json_is_number(value))
            json_object_set(numbers, name, value);
        json_object_foreach(value, inner_name, inner) {
            if (json_is_number(inner))
                json_object_set(numbers, dc_word_printf("%s %s", name, inner_name).text, inner);
        }
    }
    json_object_set_new(numbers, SECONDS, dc_json_real(dc_number_at(record, "seconds.work")));
    return numbers;
}

/* The names in that part of the rows whose values are not all the same. */
static json_t *differing(const json_t *rows, const char *part) {
    json_auto_t *seen = json_object(),
                *first = json_incref(json_object_get(json_array_get(rows, 0), part));
    json_t *names = json_array(), *value;
    const char *name;
    for (size_t i = 1; i < json_array_size(rows); i++) {
        json_t *own = json_object_get(json_array_get(rows, i), part);
        json_auto_t *both = json_copy(first);
        json_object_update(both, own);
        json_object_foreach(both, name, value) {
            if (!json_equal(json_object_get(first, name), json_object_get(own, name)) &&
                !json_object_get(seen, name)) {
                json_object_set_new(seen, name, json_true());
                json_array_append_new(names, json_string(name));
            }
        }
    }
    return names;
}

typedef struct {
    json_t *row;
    const json_t *varies;
    size_t place;
} sortable;

/* Numbers rise, and all else stays in the order of the records. */
static int by_settings(const void *left, const void *right) {
    const sortable *a = left, *b = right;
    for (size_t i = 0; i < json_array_size(a->varies); i++) {
        const char *name = json_string_value(json_array_get(a->varies, i));
        const double x =
            json_number_value(json_object_get(json_object_get(a->row, "settings"), name));
        const double y =
            json_number_value(json_object_get(json_object_get(b->row, "settings"), name));
        if (x != y)
            return x < y ? -1 : 1;
    }
    return (a->place > b->place) - (a->place < b->place);
}

static json_t *sorted(const json_t *rows, const json_t *varies) {
    const size_t count = json_array_size(rows);
    DC_SCOPED_ARENA(arena);
    sortable *all = dc_arena_alloc(&arena, (int64_t)count, sizeof *all, &(dc_error){0});
    json_t *list = json_array();
    for (size_t i = 0; all && i < count; i++)
        all[i] = (sortable){json_array_get(rows, i), varies, i};
    if (all)
        qsort(all, count, sizeof *all, by_settings);
    for (size_t i = 0; all && i < count; i++)
        json_array_append(list, all[i].row);
    return list;
}

json_t *dc_sweeps_find(const json_t *records) {
    json_auto_t *by_command = json_object();
    json_t *sweeps = json_array(), *rows;
    for (size_t i = 0; i < json_array_size(records); i++) {
        const json_t *record = json_array_get(records, i);
        const char *command = dc_text_at(record, "command");
        if (strcmp(dc_text_at(record, "status"), "ok") != 0 || json_object_get(record, "study"))
            continue;
        if (!json_object_get(by_command, command))
            json_object_set_new(by_command, command, json_array());
        json_array_append_new(
            json_object_get(by_command, command),
            json_pack("{s:o, s:o}", "settings", settings_of(record), "result", numbers_of(record)));
    }
    const char *command;
    json_object_foreach(by_command, command, rows) {
        json_auto_t *varies = differing(rows, "settings");
        if (json_array_size(varies))
            json_array_append_new(sweeps,
                                  json_pack("{s:s, s:O, s:o, s:o}", "command", command, "varies",
                                            varies, "results", differing(rows, "result"), "rows",
                                            sorted(rows, varies)));
    }
    return sweeps;
}

size_t dc_sweep_columns(const json_t *sweep) {
    return json_array_size(json_object_get(sweep, "varies")) +
           json_array_size(json_object_get(sweep, "results"));
}

dc_word dc_sweep_entry(const json_t *sweep, size_t line, size_t column) {
    const size_t settings = json_array_size(json_object_get(sweep, "varies"));
    const bool is_setting = column < settings;
    const char *name =
        json_string_value(json_array_get(json_object_get(sweep, is_setting ? "varies" : "results"),
                                         is_setting ? column : column - settings));
    if (!line)
        return dc_excerpt(name);
    const json_t *value =
        json_object_get(json_object_get(json_array_get(json_object_get(sweep, "rows"), line - 1),
                                        is_setting ? "settings" : "result"),
                        name);
    if (!is_setting && json_is_real(value))
        return dc_word_printf("%.6g", json_real_value(value));
    char text[PATH_MAX] = "";
    if (value)
        dc_append_json(text, sizeof text, value);
    /* Paths differ at their ends. */
    const size_t length = strlen(text), most = 36;
    size_t start = length > most ? length - most : 0;
    while ((text[start] & 0xc0) == 0x80)
        start++;
    return dc_word_printf("%s%s", start ? "..." : "", text + start);
}
