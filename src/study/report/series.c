#include "study/report/series.h"

#include "base/quantile.h"
#include "run/remarks.h"
#include "study/report/sweep.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_TITLE = 4096 };

static bool distinguishes_runs(const dc_command *command, const char *name, const json_t *value) {
    const dc_option *option = dc_option_named(command, name);
    char text[64] = "";
    dc_append_json(text, sizeof text, value);
    if (option == &dc_opt_device)
        return !strcmp(text, "hybrid");
    return option && option->fallback ? strcmp(text, option->fallback) != 0 : !json_is_false(value);
}

static bool is_weak(const json_t *record) {
    return !strcmp(dc_text_at(record, "study.scaling"), "weak");
}

static json_t *distinguishing_options(const json_t *record) {
    const dc_command *command = dc_command_named(dc_text_at(record, "command"));
    json_auto_t *settings = dc_record_settings(record);
    json_t *options = json_object(), *value;
    const char *name;
    json_object_foreach(settings, name, value) {
        if (distinguishes_runs(command, name, value))
            json_object_set(options, name, value);
    }
    return options;
}

/* The command line, without the defaults. */
static json_t *title_of(const json_t *record) {
    char title[LONGEST_TITLE] = "";
    dc_append(title, sizeof title, "%s%s", dc_text_at(record, "command"),
              json_array_size(json_object_get(record, "inputs")) ? " " : "");
    dc_append_json(title, sizeof title,
                   dc_json_at(record, is_weak(record) ? "study.inputs" : "inputs"));
    const char *name;
    json_t *options = distinguishing_options(record), *value;
    json_object_foreach(options, name, value) {
        dc_append(title, sizeof title, " --%s%s", name, json_is_true(value) ? "" : " ");
        if (!json_is_true(value))
            dc_append_json(title, sizeof title, value);
    }
    json_decref(options);
    return dc_json_text(title);
}

static const char *processor_of(const json_t *record) {
    return dc_text_at(record, dc_json_at(record, "hardware.gpu") ? "hardware.gpu" : "hardware.cpu");
}

/* Files of one name in two folders may hold different problems. */
static json_t *size_of(const json_t *record) {
    static const char *const keys[] = {"result.shape", "result.bodies", "result.atoms",
                                       "result.rows"};
    for (int i = 0; i < DC_COUNT(keys) && !is_weak(record); i++)
        if (dc_json_at(record, keys[i]))
            return dc_json_at(record, keys[i]);
    return NULL;
}

/* Adds the record to the list in `groups` for its problem and hardware. */
static void group_record(json_t *groups, json_t *record) {
    json_auto_t *identity =
        json_pack("[s, O?, O?, o, b, s, s, s, s]", dc_text_at(record, "command"),
                  dc_json_at(record, is_weak(record) ? "study.inputs" : "inputs"), size_of(record),
                  distinguishing_options(record), is_weak(record), dc_text_at(record, "device"),
                  processor_of(record), dc_text_at(record, "hardware.instruction_set"),
                  dc_text_at(record, "version"));
    char *key = json_dumps(identity, JSON_SORT_KEYS);
    if (!json_object_get(groups, key))
        json_object_set_new(groups, key, json_array());
    json_array_append(json_object_get(groups, key), record);
    free(key);
}

/* The runs on one rank count. */
typedef struct {
    const json_t **records;
    int64_t count;
    double *values; /* room for one of each */
} repeats;

typedef struct {
    double least, median, most;
} spread;

static spread spread_of_values(const repeats *runs) {
    const double least = dc_quantile(runs->values, runs->count, 0);
    const double median = dc_quantile(runs->values, runs->count, 0.5);
    return (spread){least, median, dc_quantile(runs->values, runs->count, 1)};
}

static spread spread_at(const repeats *runs, const char *path) {
    for (int64_t i = 0; i < runs->count; i++)
        runs->values[i] = dc_number_at(runs->records[i], path);
    return spread_of_values(runs);
}

/* The cost is the seconds for a unit of work, so that runs can be compared even if their sizes were
 * grown and rounded, or if they resumed.
 */
static spread cost_of(const repeats *runs, bool rated) {
    for (int64_t i = 0; i < runs->count; i++) {
        const json_t *record = runs->records[i];
        runs->values[i] = rated ? 1 / dc_number_at(record, "rate.value")
                                : dc_number_at(record, "seconds.work") /
                                      (is_weak(record) ? dc_number_at(record, "ranks") : 1);
    }
    return spread_of_values(runs);
}

static void set_spread(json_t *row, const char *name, spread spread, double factor) {
    const double values[] = {spread.median, spread.least, spread.most};
    const char *const endings[] = {"", "_min", "_max"};
    for (int i = 0; i < DC_COUNT(values); i++)
        dc_json_set_real(row, dc_word_printf("%s%s", name, endings[i]).text, factor * values[i]);
}

static void add_phases(json_t *row, const repeats *runs) {
    for (int64_t i = 0; i < runs->count; i++) {
        double mean = dc_number_at(runs->records[i], "phases.compute.mean");
        runs->values[i] =
            mean > 0 ? dc_number_at(runs->records[i], "phases.compute.max") / mean - 1 : 0;
    }
    dc_json_set_real(row, "imbalance", spread_of_values(runs).median);
    json_t *phases = json_object();
    for (dc_phase phase = 0; phase < DC_PHASES; phase++)
        dc_json_set_real(
            phases, dc_phase_name(phase),
            spread_at(runs, dc_word_printf("phases.%s.mean", dc_phase_name(phase)).text).median);
    json_object_set_new(row, "phases", phases);
}

static void set_most(json_t *row, const char *key, const repeats *runs, const char *path,
                     int least) {
    dc_json_set_integer(row, key,
                        (int64_t)fmin(INT32_MAX, fmax(least, spread_at(runs, path).most)));
}

/* `base` is the row of the fewest ranks, or NULL if this is it. */
static json_t *row_of(const repeats *runs, const json_t *base, double base_cost, spread cost) {
    json_t *row = json_object();
    char inputs[LONGEST_TITLE] = "";
    dc_append_json(inputs, sizeof inputs, json_object_get(runs->records[0], "inputs"));
    base = base ? base : row;
    set_most(row, "ranks", runs, "ranks", 1);
    set_most(row, "nodes", runs, "hardware.nodes", 1);
    set_most(row, "threads", runs, "threads", 1);
    json_object_set_new(row, "inputs", dc_json_text(inputs));
    dc_json_set_integer(row, "runs", runs->count);
    set_spread(row, "seconds", spread_at(runs, "seconds.work"), 1);
    spread speedup = {base_cost / cost.most, base_cost / cost.median, base_cost / cost.least};
    double ideal = dc_number_at(row, "ranks") / dc_number_at(base, "ranks");
    set_spread(row, "speedup", speedup, 1);
    dc_json_set_real(row, "ideal_speedup", ideal);
    set_spread(row, "efficiency", speedup, 1 / ideal);
    double node_hours = dc_number_at(row, "nodes") * dc_number_at(row, "seconds") / 3600;
    dc_json_set_real(row, "node_hours", node_hours);
    dc_json_set_real(row, "relative_node_hours", node_hours / dc_number_at(base, "node_hours"));
    dc_json_set_real(row, "total_seconds", spread_at(runs, "seconds.total").median);
    add_phases(row, runs);
    bool shared = false;
    for (int64_t i = 0; i < runs->count; i++)
        shared |= dc_flag_at(runs->records[i], "hardware.cores_shared");
    json_object_set_new(row, "cores_shared", json_boolean(shared));
    json_object_set_new(row, "resumed",
                        json_boolean(spread_at(runs, "checkpoints.resumed_step").most > 0));
    set_most(row, "ranks_per_gpu", runs, "hardware.ranks_per_gpu", 0);
    return row;
}

static int by_ranks(const void *left, const void *right) {
    double a = dc_number_at(*(const json_t *const *)left, "ranks");
    double b = dc_number_at(*(const json_t *const *)right, "ranks");
    return (a > b) - (a < b);
}

static json_t *rows_of(const json_t *group, repeats runs) {
    const json_t **end = runs.records + json_array_size(group);
    bool rated = true;
    for (size_t i = 0; i < json_array_size(group); i++) {
        runs.records[i] = json_array_get(group, i);
        rated &= dc_number_at(runs.records[i], "rate.value") > 0;
    }
    qsort((void *)runs.records, json_array_size(group), sizeof(json_t *), by_ranks);
    json_t *rows = json_array();
    for (double base_cost = 0; runs.records < end; runs.records += runs.count) {
        for (runs.count = 1; runs.records + runs.count < end; runs.count++)
            if (by_ranks((const void *)runs.records, (const void *)(runs.records + runs.count)))
                break;
        spread cost = cost_of(&runs, rated);
        base_cost = json_array_size(rows) ? base_cost : cost.median;
        json_array_append_new(rows, row_of(&runs, json_array_get(rows, 0), base_cost, cost));
    }
    return rows;
}

/* What a study found as it compared each run's answer with an earlier one's. */
static void add_agreement(json_t *series, const json_t *group) {
    json_t *differences = json_array();
    const char *agreement = "";
    for (size_t i = 0; i < json_array_size(group); i++) {
        const json_t *study = json_object_get(json_array_get(group, i), "study");
        if (*dc_text_at(study, "difference"))
            json_array_append(differences, json_object_get(study, "difference"));
        if (*dc_text_at(study, "agreement"))
            agreement = dc_text_at(study, "agreement");
    }
    if (*agreement && !json_array_size(differences))
        json_object_set_new(series, "agreement", json_string(agreement));
    json_object_set_new(series, "differences", differences);
}

static json_t *series_of(const json_t *group, repeats room) {
    const json_t *first = json_array_get(group, 0);
    json_t *series =
        json_pack("{s:o, s:s, s:s, s:s, s:O?, s:o}", "title", title_of(first), "scaling",
                  is_weak(first) ? "weak" : "strong", "device", dc_text_at(first, "device"),
                  "processor", processor_of(first), "result", json_object_get(first, "result"),
                  "rows", rows_of(group, room));
    add_agreement(series, group);
    dc_series_assess(series);
    return series;
}

static json_t *left_out_entry(const json_t *record) {
    const char *status = dc_text_at(record, "status");
    char reason[DC_MESSAGE_SIZE] = "";
    const char *why =
        dc_text_at(record, json_object_get(record, "error") ? "error" : "stop_reason");
    dc_append(reason, sizeof reason, "%s", strcmp(status, "ok") ? why : "it timed no work");
    if (!strcmp(status, "stopped") && dc_json_at(record, "result.steps"))
        dc_append(reason, sizeof reason, ", after step %.0f at time %g",
                  dc_number_at(record, "result.steps"), dc_number_at(record, "result.time"));
    return json_pack("{s:o, s:O, s:s, s:o}", "title", title_of(record), "ranks",
                     json_object_get(record, "ranks"), "status", status, "reason",
                     dc_json_text(reason));
}

static json_t *name_of_run(const json_t *record) {
    return dc_json_at(record, "job.id") ? json_sprintf("job %.0f", dc_number_at(record, "job.id"))
                                        : title_of(record);
}

dc_status dc_series_find(const json_t *records, json_t *result, dc_error *error) {
    const int64_t count = (int64_t)json_array_size(records);
    json_t *groups = json_object(), *all = json_array(), *left_out = json_array(), *group;
    for (size_t i = 0; i < json_array_size(records); i++) {
        json_t *record = json_array_get(records, i);
        const double resumed_step = dc_number_at(record, "checkpoints.resumed_step");
        const bool idle = resumed_step > 0 && resumed_step == dc_number_at(record, "result.steps");
        if (!strcmp(dc_text_at(record, "status"), "ok") &&
            dc_number_at(record, "seconds.work") > 0 && !idle)
            group_record(groups, record);
        else
            json_array_append_new(left_out, left_out_entry(record));
    }
    DC_SCOPED_ARENA(arena);
    repeats room = {.records =
                        (const json_t **)dc_arena_alloc(&arena, count, sizeof(json_t *), error),
                    .values = dc_arena_alloc(&arena, count, sizeof(double), error)};
    const char *key;
    json_object_foreach(groups, key, group) {
        if (room.records && room.values)
            json_array_append_new(all, series_of(group, room));
    }
    json_decref(groups);
    dc_json_set_integer(result, "records", count);
    json_object_set_new(result, "series", all);
    json_object_set_new(result, "sweeps", dc_sweeps_find(records));
    json_object_set_new(result, "left_out", left_out);
    json_object_set_new(result, "warnings", dc_gather_remarks(records, DC_WARNING, name_of_run));
    json_object_set_new(result, "notes", dc_gather_remarks(records, DC_NOTE, name_of_run));
    return error->status;
}
