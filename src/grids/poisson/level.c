#include "grids/poisson/level.h"

#include "grids/poisson/problem.h"
#include "mpi/agree.h"

#include <float.h>

/* Slices are cut for terms up to 2^HEADROOM times the guess. They keep a double's digits of terms
 * down to 2^-SLACK times it. */
enum { HEADROOM = 8, SLACK = 2 * DC_SLICE_BITS - HEADROOM - DBL_MANT_DIG };

double *dc_level_field(const dc_level *level) {
    return dc_device_zeros(level->device, level->storage.size * (int64_t)sizeof(double));
}

/* An insulated face is one without conductance, and needs no mirror image. Only the
 * coarsening of varied conductances reads the corners. */
static void create_halo(dc_level *level) {
    dc_grid grid = level->grid;
    bool wanted = false;
    for (int axis = 0; axis < DC_AXES; axis++) {
        const bool periodic = grid.face[axis][0] == DC_PERIODIC;
        if (!periodic)
            grid.face[axis][0] = grid.face[axis][1] = DC_FIXED;
        wanted |= periodic || grid.parts[axis] > 1;
    }
    if (wanted)
        dc_halo_create(&level->halo, level->team, level->device,
                       (dc_halo_spec){&grid, 1, DC_DOUBLE, 1,
                                      .faces_only = !(level->form & DC_POISSON_VARIED)});
}

dc_level *dc_level_create(dc_team *team, dc_device *device, const dc_grid *grid, int form) {
    dc_level *level = dc_arena_alloc(&device->arena, 1, sizeof *level, &team->error);
    if (dc_team_agree(team))
        return NULL;
    *level = (dc_level){team, device, *grid, dc_grid_storage(grid, team->rank, 1)};
    level->form = (grid->dimensions == 3 ? DC_POISSON_3D : 0) | form;
    level->matrix.pitch = level->storage.extent[2];
    level->matrix.plane = level->storage.extent[1] * level->matrix.pitch;
    for (int axis = 0; axis < DC_AXES; axis++) {
        level->matrix.origin[axis] = level->storage.origin[axis];
        if (form & DC_POISSON_VARIED && dc_grid_has_axis(grid, axis))
            level->matrix.face[axis] = dc_level_field(level);
    }
    level->matrix.leak = form & DC_POISSON_LEAKS ? dc_level_field(level) : NULL;
    level->x = dc_level_field(level);
    level->b = dc_level_field(level);
    create_halo(level);
    return dc_agree_on_device(team, device) ? NULL : level;
}

dc_poisson_job dc_level_job(const dc_level *level, dc_poisson_operation operation, const double *a,
                            const double *b, double *out) {
    return (dc_poisson_job){.operation = operation,
                            .form = level->form | level->axis * DC_POISSON_AXIS_1,
                            .region = dc_grid_unknowns(&level->grid),
                            .level = level->matrix,
                            .coarse = (level->next ? level->next : level)->matrix,
                            .a = a,
                            .b = b,
                            .out = out,
                            .short_interval = level->short_interval};
}

void dc_level_run(const dc_level *level, dc_poisson_job job) {
    for (int axis = 0; axis < DC_AXES; axis++)
        job.region.axis[axis] =
            dc_range_overlap(job.region.axis[axis], level->storage.own.axis[axis]);
    if (dc_brick_size(job.region))
        DC_LAUNCH(level->device, DC_STREAM_COMPUTE, poisson_multigrid, &job);
}

void dc_level_restrict(dc_level *level, double *field, double *coarse) {
    if (level->agglomerates) {
        dc_halo_redistribute(&level->to_next, field, coarse);
        return;
    }
    dc_halo_fill(&level->halo, field);
    const dc_brick unknowns = dc_grid_unknowns(&level->next->grid);
    dc_poisson_job job = dc_level_job(level, DC_POISSON_RESTRICT, field, NULL, coarse);
    job.region = unknowns;
    job.factor = dc_level_neighbour_share(level);
    dc_level_run(level->next, job);
}

void dc_level_combine(const dc_level *level, double *out, const double *a, double shift,
                      double factor, const double *b) {
    dc_poisson_job job = dc_level_job(level, DC_POISSON_COMBINE, a, b, out);
    job.shift = shift;
    job.factor = factor;
    dc_level_run(level, job);
}

static dc_poisson_tally tally_below(const dc_level *level, dc_poisson_job job, double guess) {
    const dc_sum_buffers *sums = &level->sums;
    dc_device *device = level->device;
    const int bound = (isnormal(guess) ? ilogb(guess) : DBL_MIN_EXP) + HEADROOM;
    for (int slice = 0; slice < 2; slice++)
        job.cut[slice] = ldexp(1.5, bound - (slice + 1) * DC_SLICE_BITS + DBL_MANT_DIG - 1);
    job.tally = sums->on_device;
    dc_clear(device, DC_STREAM_COMPUTE, job.tally, sizeof *job.tally);
    dc_level_run(level, job);
    dc_download(device, DC_STREAM_COMPUTE, sums->on_host, job.tally, sizeof *job.tally);
    dc_event_record(device, DC_STREAM_COMPUTE, sums->arrived);
    dc_host_wait(device, sums->arrived);
    return device->error.status ? (dc_poisson_tally){0} : *sums->on_host;
}

double dc_level_sum(const dc_level *level, dc_poisson_job job, double *largest) {
    const double guess = *largest;
    dc_poisson_tally tally = tally_below(level, job, guess);
    *largest = dc_team_allreduce_real(level->team, DC_MAX, dc_double_of(tally.largest));
    if (*largest > ldexp(guess, HEADROOM - 1) || *largest < ldexp(guess, -SLACK))
        tally = tally_below(level, job, *largest);
    dc_team_sum_exactly(level->team, &tally.sum, 1);
    return dc_sum_value(&tally.sum);
}
