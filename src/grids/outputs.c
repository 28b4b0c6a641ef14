#include "grids/outputs.h"

#include "base/words.h"
#include "host/arrays/arrays.h"
#include "io/run_table.h"
#include "io/xdmf.h"

enum { SUMMED_AT_ONCE = 1 << 24 };

static void add_to_totals(dc_field_outputs *outputs, const char *values, int64_t count) {
    for (int64_t first = 0; first < count; first += SUMMED_AT_ONCE) {
        dc_moments part;
        dc_array_job job = {.precision = outputs->precision,
                            .rows = 1,
                            .columns = dc_min(SUMMED_AT_ONCE, count - first),
                            .a = values + first * dc_real_bytes(outputs->precision),
                            .out = &part};
        dc_host_tile_moments(outputs->isa, &job);
        dc_moments_merge(&outputs->totals, &part);
    }
}

static void write_task(void *argument, dc_error *error) {
    dc_field_outputs *outputs = argument;
    for (int i = 0; i < outputs->names.count; i++)
        dc_sink_write_stripes(&outputs->sink[i], outputs->stripes, error);
    /* The ranks may have traded cells, but each cell is still on exactly one. */
    outputs->totals = (dc_moments){0};
    add_to_totals(outputs, outputs->values,
                  dc_brick_size(dc_grid_block(outputs->grid, outputs->team->rank)));
    for (int i = 0; i < outputs->names.count; i++)
        dc_shared_sync(&outputs->sink[i].file, error);
}

static dc_path path_of(const dc_field_outputs *outputs, int name, const char *extension) {
    return dc_run_file(outputs->folder, "%s.%s", outputs->names.name[name], extension);
}

static dc_status finish_files(dc_field_outputs *outputs, int count) {
    dc_arena_free(&outputs->arena);
    for (int i = 0; i < count; i++)
        dc_sink_finish(outputs->team, &outputs->sink[i]);
    return dc_team_agree(outputs->team);
}

dc_status dc_field_outputs_begin(dc_field_outputs *outputs, void *values, const dc_moment *moment) {
    dc_team *team = outputs->team;
    outputs->moment = *moment;
    outputs->values = values;
    outputs->names = outputs->folder ? dc_moment_names_of(moment) : (dc_moment_names){0};
    for (int i = 0; i < outputs->names.count; i++)
        if (dc_sink_create(team, &outputs->sink[i], path_of(outputs, i, outputs->extension).text,
                           dc_grid_shape(outputs->grid), outputs->precision)) {
            team->error.status = DC_FAILED; /* a full disk is no refusal once the run has begun */
            return finish_files(outputs, i + 1);
        }
    const dc_brick own = dc_grid_block(outputs->grid, team->rank);
    if (outputs->picture && outputs->names.count)
        dc_field_picture_take(outputs->picture, own, outputs->precision, values);
    if (outputs->names.count &&
        dc_stripes_gather(team, &outputs->stripes, outputs->grid->extent, own,
                          dc_real_bytes(outputs->precision), values, &outputs->arena))
        return finish_files(outputs, outputs->names.count);
    outputs->busy = true;
    dc_worker_start(&outputs->worker, write_task, outputs);
    return DC_OK;
}

dc_status dc_field_describe(dc_team *team, const char *path, const dc_grid *grid,
                            dc_precision precision, double time) {
    const dc_shape shape = dc_grid_shape(grid);
    double spacing[DC_AXES];
    for (int axis = 0; axis < grid->dimensions; axis++)
        spacing[axis] = grid->spacing[dc_grid_axis(grid, axis)];
    return dc_wants_xdmf(path) ? dc_xdmf_save(team, path, &shape, precision, spacing, time) : DC_OK;
}

static void append_row(const dc_field_outputs *outputs) {
    const dc_moments *totals = &outputs->totals;
    char row[512] = "";
    dc_append(row, sizeof row, "%s,%s,%s,%s\n", dc_say_real(outputs->moment.time).text,
              dc_say_real(dc_moments_stat(totals, DC_STAT_SUM)).text,
              dc_say_real(dc_moments_stat(totals, DC_STAT_MIN)).text,
              dc_say_real(dc_moments_stat(totals, DC_STAT_MAX)).text);
    if (outputs->folder && !outputs->team->rank && !outputs->moment.repeated)
        dc_run_table_append(outputs->folder, DC_TOTALS_TABLE, "time,sum,min,max\n", row,
                            &outputs->team->error);
}

static dc_status finish(dc_field_outputs *outputs) {
    dc_team *team = outputs->team;
    const int count = outputs->names.count;
    const dc_exact_sum *sum = &outputs->totals.sum;
    outputs->busy = false;
    dc_worker_join(&outputs->worker, &team->error);
    dc_team_merge_moments(team, &outputs->totals, 1);
    if (sum->nans || sum->positive_infinities || sum->negative_infinities)
        dc_error_set(&team->error, DC_FAILED,
                     "by time %g the field has grown beyond the range of %s precision; use other "
                     "units",
                     outputs->moment.time, outputs->precision == DC_SINGLE ? "single" : "double");
    DC_TRY(finish_files(outputs, count));
    dc_path pictures[DC_MOST_MOMENT_NAMES];
    for (int i = 0; i < count; i++) {
        DC_TRY(dc_field_describe(team, path_of(outputs, i, outputs->extension).text, outputs->grid,
                                 outputs->precision, outputs->moment.time));
        pictures[i] = path_of(outputs, i, "png");
    }
    if (outputs->picture && count)
        DC_TRY(dc_field_picture_save(team, outputs->picture,
                                     (const char *[]){pictures[0].text, pictures[1].text}, count));
    append_row(outputs);
    return dc_team_agree(team);
}

dc_status dc_field_outputs_advance(dc_field_outputs *outputs, bool wait) {
    dc_team *team = outputs->team;
    dc_phase outer = dc_profile_enter(&team->profile, DC_PHASE_WRITE);
    dc_status status = DC_OK;
    if (outputs->busy &&
        (wait || !dc_team_allreduce_integer(team, DC_MAX, dc_worker_busy(&outputs->worker))))
        status = finish(outputs);
    dc_profile_enter(&team->profile, outer);
    return status;
}
