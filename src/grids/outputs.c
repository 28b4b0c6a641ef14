#include "grids/outputs.h"

#include "base/words.h"
#include "host/arrays/arrays.h"
#include "io/run_table.h"
#include "io/xdmf.h"

enum { SUMMED_AT_ONCE = 1 << 24 };

dc_status dc_field_save_xdmf(dc_team *team, const char *path, const dc_grid *grid,
                             dc_precision precision, double time) {
    const dc_shape shape = dc_grid_shape(grid);
    double spacing[DC_AXES];
    for (int axis = 0; axis < grid->dimensions; axis++)
        spacing[axis] = grid->spacing[dc_grid_axis(grid, axis)];
    return dc_wants_xdmf(path) ? dc_xdmf_save(team, path, &shape, precision, spacing, time) : DC_OK;
}

/* These need each cell in its place, so they come before a snapshot is begun. */
static dc_status sum_heat(void *context, const dc_moment *moment) {
    dc_field_outputs *outputs = context;
    const dc_march *march = outputs->march;
    const dc_precision precision = march->part.precision;
    const int64_t cells = dc_brick_size(march->part.storage.own);
    dc_links_sum_flows(&march->links, march->host, outputs->flows);
    if (!march->capacity)
        return DC_OK;
    dc_exact_sum heat = {0};
#pragma omp parallel if (cells > 65536)
    {
        dc_exact_sum own = {0};
#pragma omp for nowait
        for (int64_t cell = 0; cell < cells; cell++)
            dc_sum_add(&own, dc_real_at(march->capacity, precision, cell) *
                                 dc_real_at(march->host, precision, cell));
#pragma omp critical
        dc_sum_merge(&heat, &own);
    }
    dc_team_sum_exactly(march->team, &heat, 1);
    outputs->heat = dc_sum_value(&heat) * dc_cell_volume(&march->problem->grid);
    return DC_OK;
}

/* A snapshot may have moved cells between the ranks, but each is still on exactly one. */
static void sum_totals(void *context, dc_error *error) {
    dc_field_outputs *outputs = context;
    const dc_grid_part *block = &outputs->march->part;
    const int64_t count = dc_brick_size(block->storage.own);
    outputs->totals = (dc_moments){0};
    for (int64_t first = 0; first < count; first += SUMMED_AT_ONCE) {
        dc_moments part;
        const char *values = outputs->march->host + first * dc_real_bytes(block->precision);
        dc_array_job job = {block->precision, 1, dc_min(SUMMED_AT_ONCE, count - first), .a = values,
                            .out = &part};
        dc_host_tile_moments(block->device->isa, &job);
        dc_moments_merge(&outputs->totals, &part);
    }
}

static void merge_totals(void *context, const dc_moment *moment, bool *again) {
    dc_field_outputs *outputs = context;
    const dc_exact_sum *sum = &outputs->totals.sum;
    dc_team_merge_moments(outputs->march->team, &outputs->totals, 1);
    const dc_field_problem *problem = outputs->march->problem;
    if (!outputs->march->capacity)
        outputs->heat = problem->quantity[DC_CAPACITY].number * dc_sum_value(sum) *
                        dc_cell_volume(&problem->grid);
    if (sum->nans || sum->positive_infinities || sum->negative_infinities)
        dc_error_set(&outputs->march->team->error, DC_FAILED,
                     "by time %g the field has grown beyond the range of %s precision; use other "
                     "units",
                     moment->time,
                     outputs->march->part.precision == DC_SINGLE ? "single" : "double");
}

static dc_path path_of(const dc_field_outputs *outputs, const dc_moment *moment, int name,
                       const char *extension) {
    const dc_moment_names names = dc_moment_names_of(moment);
    return dc_run_file(outputs->folder, "%s.%s", names.name[name], extension);
}

static dc_status take_picture(void *context, const dc_moment *moment) {
    dc_field_outputs *outputs = context;
    const dc_march *march = outputs->march;
    outputs->picture->time = moment->time;
    dc_field_picture_take(outputs->picture, march->part.storage.own, march->part.precision,
                          march->host);
    return DC_OK;
}

static void finish_picture(void *context, const dc_moment *moment, bool *again) {
    dc_field_outputs *outputs = context;
    const dc_path paths[] = {path_of(outputs, moment, 0, "png"),
                             path_of(outputs, moment, 1, "png")};
    if (!outputs->march->team->error.status)
        dc_field_picture_save(outputs->march->team, outputs->picture,
                              (const char *[]){paths[0].text, paths[1].text},
                              dc_moment_names_of(moment).count);
}

static dc_status begin_snapshots(void *context, const dc_moment *moment) {
    dc_field_outputs *outputs = context;
    const dc_march *march = outputs->march;
    const dc_grid *grid = &march->problem->grid;
    dc_team *team = march->team;
    for (outputs->sinks = 0; outputs->sinks < dc_moment_names_of(moment).count;) {
        const dc_path path = path_of(outputs, moment, outputs->sinks, outputs->extension);
        if (dc_sink_create(team, &outputs->sink[outputs->sinks++], path.text, dc_grid_shape(grid),
                           march->part.precision))
            return team->error.status = DC_FAILED; /* a run that has begun cannot be refused */
    }
    return dc_stripes_gather(team, &outputs->stripes, grid->extent, march->part.storage.own,
                             dc_real_bytes(march->part.precision), march->host, &outputs->arena);
}

static void write_snapshots(void *context, dc_error *error) {
    dc_field_outputs *outputs = context;
    for (int i = 0; i < outputs->sinks; i++) {
        dc_sink_write_stripes(&outputs->sink[i], outputs->stripes, error);
        dc_shared_sync(&outputs->sink[i].file, error);
    }
}

static void finish_snapshots(void *context, const dc_moment *moment, bool *again) {
    dc_field_outputs *outputs = context;
    const dc_march *march = outputs->march;
    dc_arena_free(&outputs->arena);
    for (int i = 0; i < outputs->sinks; i++)
        if (!dc_sink_finish(march->team, &outputs->sink[i]))
            dc_field_save_xdmf(march->team, path_of(outputs, moment, i, outputs->extension).text,
                               &march->problem->grid, march->part.precision, moment->time);
}

static void append_row(void *context, const dc_moment *moment, bool *again) {
    const dc_field_outputs *outputs = context;
    const dc_moments *totals = &outputs->totals;
    dc_team *team = outputs->march->team;
    dc_table_entry entries[5 + DC_LINK_GROUPS] = {{"time", moment->time},
                                                  {"sum", dc_moments_stat(totals, DC_STAT_SUM)},
                                                  {"min", dc_moments_stat(totals, DC_STAT_MIN)},
                                                  {"max", dc_moments_stat(totals, DC_STAT_MAX)},
                                                  {"heat", outputs->heat}};
    const bool heat = !outputs->march->problem->wave;
    dc_word names[DC_LINK_GROUPS];
    int count = 4 + heat;
    for (int group = 0; heat && group < DC_LINK_GROUPS; group++) {
        const dc_word name = dc_group_name(&outputs->march->links, group);
        names[group] = dc_word_printf("flow_%s", name.text);
        if (*name.text)
            entries[count++] = (dc_table_entry){names[group].text, outputs->flows[group]};
    }
    if (!team->rank && !team->error.status)
        dc_run_table_add_row(outputs->folder, DC_TOTALS_TABLE, entries, count, &team->error);
}

/* The picture must be taken before the snapshot disturbs the values. */
void dc_field_outputs_attach(dc_field_outputs *outputs, dc_observers *observers) {
    dc_observers_add(observers,
                     (dc_observer){outputs, NULL, outputs->march->problem->wave ? NULL : sum_heat,
                                   sum_totals, merge_totals, true});
    if (!outputs->folder)
        return;
    if (outputs->picture)
        dc_observers_add(observers, (dc_observer){outputs, dc_due_with_files, take_picture, NULL,
                                                  finish_picture, true});
    dc_observers_add(observers, (dc_observer){outputs, dc_due_with_files, begin_snapshots,
                                              write_snapshots, finish_snapshots, true});
    dc_observers_add(observers, (dc_observer){outputs, dc_due_with_row, .flush = append_row});
}
