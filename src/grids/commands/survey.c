/* The receivers of `heat` and `wave`, and a wave's shot. */
#include "arrays/tiling.h"
#include "base/checksum.h"
#include "grids/commands/wave.h"
#include "run/spec.h"

#include <inttypes.h>
#include <string.h>

DC_DEFINE_OPTION(dc_opt_source_at, "Grid", "source-at", DC_TEXT, "PLACE",
                 "fire a shot here: lengths from the first cell, as in 50,20");
DC_DEFINE_OPTION(dc_opt_wavelet, "Grid", "wavelet", DC_TEXT, "SPEC",
                 "of the shot: ricker:f=25, or a file of times and values", .traits = DC_INPUT_FILE,
                 .spec = "ricker");
DC_DEFINE_OPTION(dc_opt_receivers, "Grid", "receivers", DC_TEXT, "FILE",
                 "places, one to a row, at which to record traces.npy", .traits = DC_INPUT_FILE);
DC_DEFINE_OPTION(dc_opt_shots, "Grid", "shots", DC_TEXT, "FILE",
                 "places, one to a row: a run for each, in DIR/shot_0000 and so on",
                 .traits = DC_INPUT_FILE | DC_NOT_IN_STUDY);
DC_DEFINE_OPTION(dc_opt_segy, "Grid", "segy", DC_FLAG, NULL, "write the traces as traces.sgy too");
DC_DEFINE_OPTION(dc_opt_shot_number, "Grid", "shot-number", DC_INTEGER, "N",
                 "the field record number in that file, or in the first shot's", "1",
                 .most = 1000000000);

/* Every rank holds these lists whole. */
enum { MOST_PLACES = 1000000, MOST_SAMPLES = 10000000 };

typedef struct list {
    double *values;
    int64_t rows, columns;
} list;

/* Names such as x and z do not say which axis they mean. */
static void note_columns(dc_team *team, const dc_array *array, const dc_option *option) {
    char names[256] = "";
    for (const char *name = array->names; *name; name += strcspn(name, "\n") + 1)
        dc_append(names, sizeof names, "%s%s", *names ? ", " : "",
                  dc_say_excerpt(name, (int64_t)strcspn(name, "\n")).text);
    dc_team_say(team, DC_NOTE, "the columns of %s (%s) count by position, as %s", array->name,
                names,
                option != &dc_opt_wavelet ? "the field's axes from 0 up"
                : array->columns == 1     ? "values"
                                          : "times and values");
}

static dc_status read_list(dc_field_job *field, const dc_option *option, int64_t most_rows,
                           list *list) {
    dc_team *team = field->job->team;
    dc_array array;
    if (!dc_job_open_array(field->job, option, &array) &&
        (array.rows > most_rows || array.columns > DC_AXES || !array.rows || !array.columns))
        dc_error_set(&team->error, DC_REFUSED,
                     "%s has the shape %s; --%s needs from 1 to %" PRId64
                     " rows, of at most three numbers",
                     array.name, dc_say_shape(&array.shape).text, option->name, most_rows);
    if (!team->error.status)
        *list =
            (struct list){dc_read_whole(team, &array, &field->arena), array.rows, array.columns};
    if (list->values && array.names)
        note_columns(team, &array, option);
    for (int64_t i = 0; list->values && i < list->rows * list->columns; i++)
        if (!isfinite(list->values[i]))
            dc_error_set(&team->error, DC_REFUSED,
                         "%s holds %s in row %" PRId64 ", counting from 0", array.name,
                         dc_say_real(list->values[i]).text, i / list->columns);
    dc_array_close(team, &array);
    return dc_team_agree(team);
}

/* Returns the first axis along which a point lies outside the grid, or -1. A run that began with
 * its places on the nearest cells keeps them there. */
static int find_place(const dc_field_job *field, const double *point, dc_grid_place *place) {
    const dc_grid *grid = &field->problem.grid;
    const bool on_cells = field->earlier.found && !field->earlier.between_cells;
    *place = (dc_grid_place){0};
    for (int numpy_axis = 0; numpy_axis < grid->dimensions; numpy_axis++) {
        const int axis = dc_grid_axis(grid, numpy_axis);
        const double at = point[numpy_axis] / grid->spacing[axis],
                     last = (double)grid->extent[axis] - 1;
        if (!(at > -0.5 && at < last + 0.5))
            return numpy_axis;
        const double nearest = (double)(int64_t)(at + 0.5);
        const bool beyond_fixed = (at < 0 || at > last) && grid->face[axis][at > 0] == DC_FIXED;
        place->at[axis] = on_cells || beyond_fixed || fabs(at - nearest) <= 1e-6 ? nearest : at;
    }
    return -1;
}

static dc_status refuse_outside(dc_field_job *field, const char *what, const double *point,
                                int numpy_axis) {
    const dc_grid *grid = &field->problem.grid;
    const int axis = dc_grid_axis(grid, numpy_axis);
    return dc_refuse(&field->job->team->error,
                     "%s lies at %g along axis %d, and the field reaches from 0 to %g; places are "
                     "lengths, in the order of the axes",
                     what, point[numpy_axis], numpy_axis,
                     (double)(grid->extent[axis] - 1) * grid->spacing[axis]);
}

static bool is_fixed(const dc_grid *grid, const dc_grid_place *place) {
    for (int face = 0; face < DC_FACES; face++) {
        const int axis = face / 2, side = face % 2;
        if (grid->face[axis][side] == DC_FIXED &&
            place->at[axis] == (double)(side * (grid->extent[axis] - 1)))
            return true;
    }
    return false;
}

static dc_status find_source(dc_field_job *field, const char *what, const double *point,
                             dc_grid_place *place) {
    const int outside = find_place(field, point, place);
    if (outside >= 0)
        return refuse_outside(field, what, point, outside);
    if (is_fixed(&field->problem.grid, place))
        return dc_refuse(
            &field->job->team->error,
            "%s lies on a fixed face, where nothing moves; put it at least a cell further in",
            what);
    return DC_OK;
}

static dc_status place_shot(dc_field_job *field) {
    dc_team *team = field->job->team;
    const dc_grid *grid = &field->problem.grid;
    dc_shot *shot = &field->problem.shot;
    const char *text = dc_job_text(field->job, &dc_opt_source_at);
    double point[DC_AXES];
    if (dc_parse_numbers(text, point) != grid->dimensions)
        return dc_refuse(&team->error, "--source-at needs %d numbers with commas between, not '%s'",
                         grid->dimensions, dc_excerpt(text).text);
    DC_TRY(find_source(field, "--source-at", point, &shot->place));
    for (int axis = 0; axis < DC_AXES; axis++)
        shot->taps[axis] = dc_taps_at(grid, axis, shot->place.at[axis], field->problem.reach);
    shot->present = true;
    return DC_OK;
}

static dc_status parse_ricker(const char *text, dc_shot *shot, dc_error *error) {
    dc_parameter parameters[] = {
        {"f", .positive = true, .required = true}, {"delay", NAN}, {"amplitude", 1}};
    DC_TRY(dc_spec_parse("--wavelet", text, parameters, DC_COUNT(parameters), error));
    shot->frequency = parameters[0].value;
    shot->delay = isnan(parameters[1].value) ? 1 / shot->frequency : parameters[1].value;
    shot->amplitude = parameters[2].value;
    return DC_OK;
}

static dc_status read_wavelet(dc_field_job *field, uint64_t *checksum) {
    dc_job *job = field->job;
    dc_error *error = &job->team->error;
    dc_shot *shot = &field->problem.shot;
    const char *text = dc_job_text(job, &dc_opt_wavelet);
    if (dc_spec_is(text, dc_opt_wavelet.spec)) {
        DC_TRY(parse_ricker(text, shot, error));
        *checksum = dc_hash((double[]){shot->frequency, shot->delay, shot->amplitude},
                            sizeof(double[3]), 0);
        return DC_OK;
    }
    list samples = {0};
    DC_TRY(read_list(field, &dc_opt_wavelet, MOST_SAMPLES, &samples));
    if (samples.columns > 2 || (samples.columns == 1 && !dc_job_has(job, &dc_opt_dt)))
        return dc_refuse(error,
                         "%s needs two columns, of times and values; or one value for each step, "
                         "and then --dt",
                         text);
    for (int64_t row = 1; samples.columns == 2 && row < samples.rows; row++)
        if (samples.values[2 * row] <= samples.values[2 * row - 2])
            return dc_refuse(error,
                             "%s: the times must rise, and that of row %" PRId64
                             " does not, counting from 0",
                             text, row);
    shot->samples = samples.values;
    shot->rows = samples.rows;
    shot->columns = samples.columns;
    *checksum = dc_hash(samples.values, samples.rows * samples.columns * (int64_t)sizeof(double),
                        (uint64_t)samples.columns);
    return DC_OK;
}

static dc_status read_places(dc_field_job *field, const dc_option *option, list *points) {
    const int dimensions = field->problem.grid.dimensions;
    DC_TRY(read_list(field, option, MOST_PLACES, points));
    if (points->columns == 1 && points->rows == dimensions)
        *points = (list){points->values, 1, points->rows};
    if (points->values && points->columns == dimensions)
        return DC_OK;
    return dc_refuse(&field->job->team->error,
                     "%s has %" PRId64 " columns, and a place in this field needs %d",
                     dc_job_text(field->job, option), points->columns, dimensions);
}

dc_status dc_survey_read_shots(dc_field_job *field, const double **places, int64_t *count) {
    list points = {0};
    DC_TRY(read_places(field, &dc_opt_shots, &points));
    *places = points.values;
    *count = points.rows;
    for (int64_t row = 0; row < points.rows; row++) {
        char what[DC_SHOWN_SIZE] = "";
        dc_append(what, sizeof what, "shot %" PRId64 " of %s", row,
                  dc_job_text(field->job, &dc_opt_shots));
        DC_TRY(find_source(field, what, points.values + row * points.columns, &(dc_grid_place){0}));
    }
    return DC_OK;
}

static dc_status place_receivers(dc_field_job *field) {
    dc_team *team = field->job->team;
    const dc_grid *grid = &field->problem.grid;
    const char *name = dc_job_text(field->job, &dc_opt_receivers);
    list points = {0};
    DC_TRY(read_places(field, &dc_opt_receivers, &points));
    dc_grid_place *places =
        dc_arena_alloc(&field->arena, points.rows, sizeof *places, &team->error);
    DC_TRY(dc_team_agree(team));
    int64_t on_fixed_face = 0;
    for (int64_t row = 0; row < points.rows; row++) {
        const double *point = points.values + row * points.columns;
        const int outside = find_place(field, point, &places[row]);
        if (outside >= 0) {
            char what[DC_SHOWN_SIZE] = "";
            dc_append(what, sizeof what, "receiver %" PRId64 " of %s", row, name);
            return refuse_outside(field, what, point, outside);
        }
        on_fixed_face += is_fixed(grid, &places[row]);
    }
    if (on_fixed_face)
        dc_team_say(team, DC_WARNING,
                    "%" PRId64 " of the receivers lie on a fixed face, where nothing moves",
                    on_fixed_face);
    field->run.seismogram = (dc_seismogram){points.rows, places};
    return DC_OK;
}

static void fix(dc_field_job *field, const char *name, const dc_option *option, uint64_t checksum) {
    dc_state *state = &field->run.run.checkpointer.state;
    if (dc_job_has(field->job, option))
        dc_state_fix_data(state, name, dc_job_text(field->job, option), checksum);
    else
        dc_state_fix_text(state, name, "");
}

/* Fixes the nearest cells, and learns whether any place lies off its cell. */
static dc_status fix_cells(dc_field_job *field, const char *name, const dc_option *option,
                           const dc_grid_place *places, int64_t count, bool *between) {
    DC_SCOPED_ARENA(arena);
    int64_t(*cells)[DC_AXES] =
        dc_arena_alloc(&arena, count, sizeof *cells, &field->job->team->error);
    for (int64_t i = 0; cells && i < count; i++) {
        dc_nearest_cell(&places[i], cells[i]);
        for (int axis = 0; axis < DC_AXES; axis++)
            *between |= (double)cells[i][axis] != places[i].at[axis];
    }
    DC_TRY(dc_team_agree(field->job->team));
    fix(field, name, option, dc_hash(cells, count * (int64_t)sizeof *cells, 0));
    return DC_OK;
}

static dc_status check_companions(dc_job *job) {
    const bool many = dc_job_has(job, &dc_opt_shots);
    const dc_option *clash =
        dc_job_first_given(job, DC_OPTIONS(&dc_opt_source_at, &dc_opt_trace, &dc_opt_profile));
    if (many && clash)
        return dc_refuse(&job->team->error,
                         "--%s is for a single shot, and does not go with --shots", clash->name);
    if (many && !(dc_job_has(job, &dc_opt_wavelet) && dc_job_has(job, &dc_opt_receivers)))
        return dc_refuse(&job->team->error, "--shots needs --%s",
                         dc_job_has(job, &dc_opt_wavelet) ? "receivers" : "wavelet");
    if (dc_job_has(job, &dc_opt_segy) && !dc_job_has(job, &dc_opt_receivers))
        return dc_refuse(&job->team->error, "--segy needs --receivers");
    if (dc_job_has(job, &dc_opt_shot_number) && !dc_job_has(job, &dc_opt_segy))
        return dc_refuse(&job->team->error, "--shot-number does nothing without --segy");
    if (!many && dc_job_has(job, &dc_opt_source_at) != dc_job_has(job, &dc_opt_wavelet))
        return dc_refuse(&job->team->error,
                         "a shot needs both --source-at and --wavelet, as in --source-at 50,20 "
                         "--wavelet ricker:f=25");
    return DC_OK;
}

dc_status dc_survey_check_line(dc_job *job) {
    dc_error *error = &job->team->error;
    const char *place = dc_job_text(job, &dc_opt_source_at),
               *wavelet = dc_job_text(job, &dc_opt_wavelet);
    DC_TRY(check_companions(job));
    if (place && dc_parse_numbers(place, (double[DC_AXES]){0}) < 2)
        return dc_refuse(error, "--source-at needs 2 or 3 numbers with commas between, not '%s'",
                         dc_excerpt(place).text);
    return wavelet && dc_spec_is(wavelet, dc_opt_wavelet.spec)
               ? parse_ricker(wavelet, &(dc_shot){0}, error)
               : DC_OK;
}

dc_status dc_field_survey(dc_field_job *field) {
    dc_job *job = field->job;
    const dc_seismogram *seismogram = &field->run.seismogram;
    uint64_t wavelet = 0;
    DC_TRY(check_companions(job));
    if (dc_job_has(job, &dc_opt_source_at)) {
        DC_TRY(place_shot(field));
        DC_TRY(read_wavelet(field, &wavelet));
    }
    if (dc_job_has(job, &dc_opt_receivers))
        DC_TRY(place_receivers(field));
    bool between = false;
    DC_TRY(fix_cells(field, "--source-at", &dc_opt_source_at, &field->problem.shot.place, 1,
                     &between));
    fix(field, "--wavelet", &dc_opt_wavelet, wavelet);
    DC_TRY(fix_cells(field, "--receivers", &dc_opt_receivers, seismogram->places, seismogram->count,
                     &between));
    dc_state *state = &field->run.run.checkpointer.state;
    if (between)
        dc_state_fix_data(state, DC_PLACES_SETTING, "these",
                          dc_hash(seismogram->places,
                                  seismogram->count * (int64_t)sizeof(dc_grid_place),
                                  dc_hash(&field->problem.shot.place, sizeof(dc_grid_place), 0)));
    else
        dc_state_fix_text(state, DC_PLACES_SETTING, "");
    return DC_OK;
}
