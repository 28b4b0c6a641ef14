/* The shot and the receivers of `wave`. */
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

/* Every rank holds these lists whole. */
enum { MOST_RECEIVERS = 1000000, MOST_SAMPLES = 10000000 };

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
                option == &dc_opt_receivers ? "the field's axes from 0 up"
                : array->columns == 1       ? "values"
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

/* Finds the cell nearest to a point. Returns the first axis along which the point lies outside the
 * grid, or -1. `moved` is raised to the distance from the point to the cell, in cells. */
static int nearest_cell(const dc_grid *grid, const double *point, int64_t cell[DC_AXES],
                        double *moved) {
    cell[1] = 0;
    for (int numpy_axis = 0; numpy_axis < grid->dimensions; numpy_axis++) {
        const int axis = dc_grid_axis(grid, numpy_axis);
        const double place = point[numpy_axis] / grid->spacing[axis];
        if (!(place > -0.5 && place < (double)grid->extent[axis] - 0.5))
            return numpy_axis;
        cell[axis] = (int64_t)(place + 0.5);
        *moved = fmax(*moved, fabs(place - (double)cell[axis]));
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

static bool is_fixed(const dc_grid *grid, const int64_t cell[DC_AXES]) {
    for (int axis = 0; axis < DC_AXES; axis++)
        if (!dc_range_holds(dc_grid_active(grid, axis), cell[axis]))
            return true;
    return false;
}

static void note_move(dc_team *team, const char *what, double moved) {
    if (moved > 1e-6)
        dc_team_say(team, DC_NOTE, "%s moved to the nearest cell, by up to %.2g of a cell", what,
                    moved);
}

static dc_status place_shot(dc_field_job *field) {
    dc_team *team = field->job->team;
    const dc_grid *grid = &field->problem.grid;
    dc_shot *shot = &field->problem.shot;
    const char *text = dc_job_text(field->job, &dc_opt_source_at);
    double point[DC_AXES], moved = 0;
    if (dc_parse_numbers(text, point) != grid->dimensions)
        return dc_refuse(&team->error, "--source-at needs %d numbers with commas between, not '%s'",
                         grid->dimensions, dc_excerpt(text).text);
    const int outside = nearest_cell(grid, point, shot->cell, &moved);
    if (outside >= 0)
        return refuse_outside(field, "--source-at", point, outside);
    if (is_fixed(grid, shot->cell))
        return dc_refuse(
            &team->error,
            "--source-at %s lies on a fixed face, where nothing moves; put it at least "
            "a cell further in",
            text);
    note_move(team, "the source", moved);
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

static dc_status place_receivers(dc_field_job *field) {
    dc_team *team = field->job->team;
    const dc_grid *grid = &field->problem.grid;
    const char *name = dc_job_text(field->job, &dc_opt_receivers);
    list points = {0};
    DC_TRY(read_list(field, &dc_opt_receivers, MOST_RECEIVERS, &points));
    if (points.columns == 1 && points.rows == grid->dimensions)
        points = (list){points.values, 1, points.rows};
    if (!points.values || points.columns != grid->dimensions)
        return dc_refuse(&team->error,
                         "%s has %" PRId64 " columns, and a receiver in this field needs %d", name,
                         points.columns, grid->dimensions);
    int64_t(*cells)[DC_AXES] =
        dc_arena_alloc(&field->arena, points.rows, sizeof *cells, &team->error);
    DC_TRY(dc_team_agree(team));
    double moved = 0;
    int64_t on_fixed_face = 0;
    for (int64_t row = 0; row < points.rows; row++) {
        const double *point = points.values + row * points.columns;
        const int outside = nearest_cell(grid, point, cells[row], &moved);
        if (outside >= 0) {
            char what[DC_SHOWN_SIZE] = "";
            dc_append(what, sizeof what, "receiver %" PRId64 " of %s", row, name);
            return refuse_outside(field, what, point, outside);
        }
        on_fixed_face += is_fixed(grid, cells[row]);
    }
    note_move(team, "receivers", moved);
    if (on_fixed_face)
        dc_team_say(team, DC_WARNING,
                    "%" PRId64 " of the receivers lie on a fixed face, where nothing moves",
                    on_fixed_face);
    field->run.seismogram = (dc_seismogram){points.rows, (const int64_t(*)[DC_AXES])cells};
    return DC_OK;
}

static void fix(dc_field_job *field, const char *name, const dc_option *option, uint64_t checksum) {
    dc_state *state = &field->run.run.checkpointer.state;
    if (dc_job_has(field->job, option))
        dc_state_fix_data(state, name, dc_job_text(field->job, option), checksum);
    else
        dc_state_fix_text(state, name, "");
}

static dc_status check_pair(dc_job *job) {
    if (dc_job_has(job, &dc_opt_source_at) != dc_job_has(job, &dc_opt_wavelet))
        return dc_refuse(&job->team->error,
                         "a shot needs both --source-at and --wavelet, as in --source-at 50,20 "
                         "--wavelet ricker:f=25");
    return DC_OK;
}

dc_status dc_survey_check_line(dc_job *job) {
    dc_error *error = &job->team->error;
    const char *place = dc_job_text(job, &dc_opt_source_at),
               *wavelet = dc_job_text(job, &dc_opt_wavelet);
    DC_TRY(check_pair(job));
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
    DC_TRY(check_pair(job));
    if (dc_job_has(job, &dc_opt_source_at)) {
        DC_TRY(place_shot(field));
        DC_TRY(read_wavelet(field, &wavelet));
    }
    if (dc_job_has(job, &dc_opt_receivers))
        DC_TRY(place_receivers(field));
    fix(field, "--source-at", &dc_opt_source_at,
        dc_hash(field->problem.shot.cell, sizeof field->problem.shot.cell, 0));
    fix(field, "--wavelet", &dc_opt_wavelet, wavelet);
    fix(field, "--receivers", &dc_opt_receivers,
        dc_hash(seismogram->cells, seismogram->count * (int64_t)sizeof *seismogram->cells, 0));
    return DC_OK;
}
