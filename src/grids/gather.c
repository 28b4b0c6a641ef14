#include "grids/gather.h"

#include "grids/quantity.h"

#include <math.h>
#include <string.h>

enum { CHUNK_VALUES = 1 << 20, LEAST_SAMPLES_IN_PERIOD = 8 };

static dc_station station_of(const dc_grid *grid, const dc_grid_place *place) {
    const double *at = place->at, *dx = grid->spacing;
    return (dc_station){at[2] * dx[2], grid->dimensions == 3 ? at[1] * dx[1] : 0, at[0] * dx[0]};
}

dc_status dc_gather_make_plan(dc_team *team, const dc_field_problem *problem, int64_t rows,
                              int64_t receivers, int shot, dc_gather_plan *plan) {
    const dc_grid *grid = &problem->grid;
    plan->segy = dc_load_segy("the output of --segy", &team->error);
    DC_TRY(dc_team_agree(team));
    double extent = 0;
    for (int axis = 0; axis < DC_AXES; axis++)
        extent = fmax(extent, (double)grid->extent[axis] * grid->spacing[axis]);
    if (extent > INT32_MAX / 2)
        return dc_refuse(&team->error, "SEG-Y cannot hold places of up to %g; use a longer unit",
                         extent);
    const int64_t least = dc_ceil_div(rows, DC_MOST_SEGY_COUNT);
    for (plan->stride = least; plan->stride < least + 1000; plan->stride++) {
        const double interval = (double)plan->stride * problem->dt, whole = round(1e6 * interval);
        if (whole > DC_MOST_SEGY_COUNT ||
            (plan->stride > 1 && interval * problem->frequency * LEAST_SAMPLES_IN_PERIOD > 1))
            break;
        if (fabs(1e6 * interval - whole) < 1e-9 * whole) {
            plan->headers =
                (dc_gather){shot,      (int)dc_ceil_div(rows, plan->stride),   (int)whole,
                            receivers, station_of(grid, &problem->shot.place), extent};
            return DC_OK;
        }
    }
    return dc_refuse(&team->error,
                     "SEG-Y needs a whole number of microseconds between samples, and at most %d "
                     "of either; no multiple of --dt %g, taken as seconds, gives that and still "
                     "follows the waves; change --dt, or leave out --segy",
                     DC_MOST_SEGY_COUNT, problem->dt);
}

/* Gives all ranks the samples of some traces. */
static void collect(const dc_gather_plan *plan, const dc_seismogram *seismogram, dc_range traces,
                    float *samples) {
    const int64_t length = dc_ceil_div(seismogram->rows, plan->stride),
                  bytes = traces.count * length * (int64_t)sizeof *samples;
    const dc_range rows = dc_seismogram_own(seismogram).axis[1];
    memset(samples, 0, (size_t)bytes);
    for (int64_t sample = dc_ceil_div(rows.first, plan->stride);
         sample * plan->stride < dc_range_end(rows); sample++) {
        const int64_t first =
            (sample * plan->stride - rows.first) * seismogram->count + traces.first;
        for (int64_t i = 0; i < traces.count; i++)
            samples[i * length + sample] =
                (float)dc_real_at(seismogram->kept, seismogram->part->precision, first + i);
    }
    dc_team_allgather_in_place(seismogram->team, samples, bytes);
}

dc_status dc_gather_save(const dc_gather_plan *plan, const dc_seismogram *seismogram,
                         const dc_grid *grid, const char *path) {
    dc_team *team = seismogram->team;
    dc_gather headers = plan->headers; /* which allow for a row after a last, partial step */
    headers.samples = (int)dc_ceil_div(seismogram->rows, plan->stride);
    const int64_t chunk = dc_min(seismogram->count, CHUNK_VALUES / headers.samples);
    DC_SCOPED_ARENA(arena);
    float *samples = dc_arena_alloc(&arena, chunk * headers.samples, sizeof *samples, &team->error);
    dc_station *receivers = dc_arena_alloc(&arena, chunk, sizeof *receivers, &team->error);
    DC_TRY(dc_team_agree(team));
    dc_shared_file file = {0};
    DC_TRY(dc_shared_begin(team, &file, path));
    for (int64_t first = 0; first < seismogram->count; first += chunk) {
        const dc_range traces = {first, dc_min(chunk, seismogram->count - first)};
        collect(plan, seismogram, traces, samples);
        if (team->rank || team->error.status)
            continue;
        for (int64_t i = 0; i < traces.count; i++)
            receivers[i] = station_of(grid, &seismogram->places[first + i]);
        plan->segy->write(&file, &headers, traces, receivers, samples, &team->error);
    }
    dc_shared_sync(&file, &team->error);
    return dc_shared_finish(team, &file);
}
