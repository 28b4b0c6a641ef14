#include "learn/commands/classes.h"

#include "io/arrays/table_array.h"
#include "learn/classifier.h"

#include <inttypes.h>
#include <stdlib.h>

enum { BATCH = 1 << 16 };

dc_status dc_open_without_label(dc_learning *learning, const char *name, const char *label) {
    dc_team *team = learning->job->team;
    dc_array_request request = dc_learning_request(learning, name);
    const char *others = request.excluded_columns;
    request.excluded_columns = dc_arena_format(&learning->arena, &team->error, "%s%s%s",
                                               others ? others : "", others ? "," : "", label);
    DC_TRY(dc_team_agree(team));
    return dc_learning_open_as(learning, &request, 1);
}

static bool is_missing(const dc_array *column, const char *name) {
    const dc_table *table = dc_array_table(column);
    const dc_span text = dc_span_of(name);
    double value = 0;
    const dc_cell cell = dc_cell_guess(text, (dc_dialect){0}, &value);
    /* None is as often the name of a class. */
    return (cell < DC_CELL_WORD && !dc_span_is(text, "none")) || cell == DC_CELL_NOT_FINITE ||
           (table &&
            (dc_marks_have_text(&table->layout.marks, text) ||
             (cell == DC_CELL_NUMBER && dc_marks_have_value(&table->layout.marks, value))));
}

static dc_status read_batch(const dc_array *column, dc_range rows, dc_classes *classes,
                            dc_error *error) {
    DC_SCOPED_ARENA(arena);
    char **words = dc_arena_alloc(&arena, rows.count, sizeof *words, error);
    if (!words)
        return error->status;
    dc_array_read_words(column, 0, rows, words, error);
    for (int64_t i = 0; i < rows.count; i++) {
        const char *name = words[i];
        if (!error->status)
            classes->of_row[rows.first + i] =
                is_missing(column, name) ? -1 : dc_categories_add(&classes->names, name, error);
        free(words[i]);
    }
    if (dc_categories_seen(&classes->names) > DC_MOST_CLASSES)
        return dc_refuse(error,
                         "the column that --label names has over %d different values in %s, which "
                         "is the most classes; for a quantity, use fit",
                         DC_MOST_CLASSES, column->name);
    return error->status;
}

/* The table has been opened once already, so there is nothing new to say of it. */
static dc_status open_column(dc_learning *learning, const char *label, dc_array *column) {
    dc_team *team = learning->job->team;
    const dc_listener listener = team->listener, recorder = team->recorder;
    dc_array_request request = dc_learning_request(learning, learning->arrays.input->name);
    request.columns = label;
    request.excluded_columns = NULL;
    request.takes_words = true;
    request.text.gaps = DC_GAPS_AS_NAN;
    team->listener.say = team->recorder.say = NULL;
    if (!dc_array_open(team, column, request) &&
        !dc_choose_array_columns(team, column, 1, &request))
        dc_array_prepare(team, column);
    team->listener = listener;
    team->recorder = recorder;
    if (!team->error.status &&
        (column->columns != 1 || column->rows != learning->arrays.input->rows))
        dc_error_set(&team->error, DC_REFUSED,
                     "--label must name one column, and '%s' names %" PRId64,
                     dc_excerpt(label).text, column->columns);
    return team->error.status;
}

/* From the source's rows to those that --drop-missing has kept, which rise. */
static dc_status keep_rows(dc_learning *learning, dc_classes *classes) {
    dc_team *team = learning->job->team;
    dc_array *places = &learning->arrays.complete.places;
    const double *kept = places->part_count ? dc_read_whole(team, places, &learning->arena) : NULL;
    DC_TRY(team->error.status);
    for (int64_t row = 0; row < learning->learner.table->rows; row++) {
        const int32_t first = classes->of_row[kept ? (int64_t)kept[row] : row];
        classes->of_row[row] = first < 0 ? -1 : classes->names.places[first];
        if (first < 0 && !dc_job_has(learning->job, &dc_opt_drop_missing))
            return dc_refuse(&team->error,
                             "%s, row %" PRId64 " (counting from 0) has no class; mend it, or add "
                             "--drop-missing to leave such rows out",
                             learning->learner.table->name, row);
    }
    return DC_OK;
}

dc_status dc_classes_read(dc_learning *learning, const char *label, dc_classes *classes) {
    dc_team *team = learning->job->team;
    dc_error *error = &team->error;
    dc_array column;
    if (!open_column(learning, label, &column)) {
        classes->of_row = dc_arena_alloc(&learning->arena, column.rows, sizeof(int32_t), error);
        classes->column_name = dc_arena_format(&learning->arena, error, "%.*s",
                                               column.names ? (int)strcspn(column.names, "\n") : 0,
                                               column.names ? column.names : "");
    }
    for (int64_t first = 0; first < column.rows && !error->status; first += BATCH)
        read_batch(&column, (dc_range){first, dc_min(BATCH, column.rows - first)}, classes, error);
    dc_categories_sort(&classes->names, &learning->arena, error);
    dc_team_agree(team);
    dc_array_close(team, &column);
    return error->status ? error->status : keep_rows(learning, classes);
}
