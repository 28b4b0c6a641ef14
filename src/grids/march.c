#include "grids/march.h"

#include "mpi/agree.h"

/* If the block is large enough, its edges are as thick as the kernels' tiles, since thinner edges
 * would take as long. */
static const int64_t edge_2d[DC_AXES] = {32, 0, 112}, edge_3d[DC_AXES] = {16, 24, 56};

static void inject_source(dc_march *march, const dc_stencil_job *job, double amount) {
    const int *count = march->image_count;
    for (int i = 0; amount != 0 && i < count[0] * count[1] * count[2]; i++) {
        const int64_t cell[] = {march->images[0][i / count[2] / count[1]],
                                march->images[1][i / count[2] % count[1]],
                                march->images[2][i % count[2]]};
        dc_inject_job source = {job->precision, job->out,
                                (cell[0] * job->extent[1] + cell[1]) * job->extent[2] + cell[2] -
                                    job->out_shift,
                                amount};
        if (dc_brick_find(job->region, cell) >= 0)
            DC_LAUNCH(march->part.device, DC_STREAM_COMPUTE, grid_inject, &source);
    }
}

static void launch(dc_march *march, dc_stencil_job job, dc_brick region, double increment) {
    job.region = dc_storage_brick(&march->part.storage, region);
    if (!dc_brick_size(region))
        return;
    DC_LAUNCH(march->part.device, DC_STREAM_COMPUTE, grid_stencil, &job);
    inject_source(march, &job, increment);
}

static dc_stencil_job between_fields(const dc_march *march, dc_stencil_job job) {
    job.in = dc_march_field(march, DC_FIELD_NOW);
    job.before = job.out = dc_march_field(march, DC_FIELD_BEFORE);
    return job;
}

void dc_march_apply(dc_march *march, dc_stencil_job stencil) {
    launch(march, between_fields(march, stencil), march->part.storage.own, 0);
}

static dc_brick grown_block(const dc_march *march, int64_t margin) {
    dc_brick region = march->part.storage.own;
    for (int axis = 0; axis < DC_AXES; axis++)
        if (march->part.storage.halo[axis])
            region.axis[axis] =
                dc_range_overlap(dc_range_grown(region.axis[axis], margin),
                                 dc_range_grown(dc_grid_active(&march->problem->grid, axis), 1));
    return region;
}

/* Steps the cells that are copied into some halo, and returns the remaining interior. */
static dc_brick step_edges(dc_march *march, const dc_stencil_job *job, double increment) {
    const dc_grid *grid = &march->problem->grid;
    const dc_storage *storage = &march->part.storage;
    dc_brick rest = storage->own;
    for (int face = 0; face < 2 * DC_AXES; face++) {
        const int axis = face / 2, high = face % 2;
        const dc_range own = storage->own.axis[axis];
        const bool outer = high ? dc_range_end(own) == grid->extent[axis] : !own.first;
        if (!storage->halo[axis] || (outer && dc_face_is_fixed(grid->face[axis][high])))
            continue;
        const int64_t tile = (grid->dimensions == 3 ? edge_3d : edge_2d)[axis];
        dc_range *left = &rest.axis[axis];
        const int64_t thickness =
            dc_min(left->count, dc_max(storage->halo[axis], dc_min(tile, own.count / 6)));
        dc_brick edge = rest;
        edge.axis[axis] =
            (dc_range){high ? dc_range_end(*left) - thickness : left->first, thickness};
        *left = (dc_range){left->first + (high ? 0 : thickness), left->count - thickness};
        launch(march, *job, edge, increment);
    }
    return rest;
}

/* A wave's halo covers both its fields. */
static void *haloed(const dc_march *march, void *field) {
    return march->problem->wave ? march->fields : field;
}

static void last_pass(dc_march *march, const dc_stencil_job *job, double increment) {
    dc_brick rest = {0};
    if (dc_halo_has_peers(&march->halo))
        rest = step_edges(march, job, increment);
    else
        launch(march, *job, march->part.storage.own, increment);
    dc_halo_begin(&march->halo, haloed(march, job->out));
    launch(march, *job, rest, increment);
    dc_halo_end(&march->halo, haloed(march, job->out));
}

void dc_march_steps(dc_march *march, int64_t after, int64_t count) {
    const int64_t end = after + count;
    for (int64_t step = after, left = 0; step < end;) {
        left = left ? left : dc_min(march->problem->depth, end - step);
        dc_stencil_job job = between_fields(march, march->stencil);
        for (job.steps = dc_most_fused(&job); job.steps > left;)
            job.steps /= 2;
        left -= job.steps;
        if (left)
            launch(march, job, grown_block(march, left), dc_shot_increment(march->problem, step));
        else
            last_pass(march, &job, dc_shot_increment(march->problem, step));
        step += job.steps;
        march->now ^= 1;
        if (march->seismogram)
            dc_seismogram_sample(march->seismogram, job.out);
    }
}

typedef struct {
    dc_march *march;
    dc_stencil_job job;
    double increment;
} interpolation;

static const void *compute_slab(const dc_grid_part *part, void *context, dc_range planes) {
    interpolation *between = context;
    const dc_storage *storage = &part->storage;
    dc_brick region = storage->own;
    region.axis[0] = (dc_range){planes.first + storage->origin[0], planes.count};
    between->job.out_shift = planes.first * storage->extent[1] * storage->extent[2];
    launch(between->march, between->job, region, between->increment);
    return between->job.out;
}

void dc_march_fetch_at(dc_march *march, int64_t step, double offset) {
    if (offset == 0) {
        dc_part_download(&march->part, dc_march_field(march, DC_FIELD_NOW), march->host);
        return;
    }
    const double fraction = offset / march->problem->dt;
    interpolation between = {march, between_fields(march, march->stencil)};
    dc_stencil_job *job = &between.job;
    job->out = march->slab;
    if (march->problem->wave) {
        /* Interpolate quadratically between the previous, the current and the next field. */
        job->form |= DC_FORM_BLENDED;
        job->blend[0] = fraction * (fraction - 1) / 2;
        job->blend[1] = 1 - fraction * fraction;
        job->blend[2] = fraction * (fraction + 1) / 2;
        between.increment = job->blend[2] * dc_shot_increment(march->problem, step);
    } else {
        for (int axis = 0; axis < DC_AXES; axis++)
            job->weight[axis] *= fraction;
        job->source_weight *= fraction;
        job->even_source *= fraction;
    }
    dc_part_download_from(&march->part, compute_slab, &between, march->host);
}

dc_status dc_march_fetch(dc_march *march) {
    for (int role = 0; role < dc_state_fields(march->problem); role++)
        dc_part_download(&march->part, dc_march_field(march, role), dc_march_host(march, role));
    return dc_agree_on_device(march->team, march->part.device);
}

dc_status dc_march_restore(dc_march *march) {
    for (int role = 0; role < dc_state_fields(march->problem); role++)
        dc_part_upload(&march->part, dc_march_field(march, role), dc_march_host(march, role));
    dc_halo_fill(&march->halo, haloed(march, dc_march_field(march, DC_FIELD_NOW)));
    return dc_agree_on_device(march->team, march->part.device);
}
