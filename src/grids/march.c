#include "grids/march.h"

#include "grids/wave/step.h"
#include "mpi/agree.h"

/* One pass over memory. The problem says which of the two jobs counts. */
typedef struct {
    dc_stencil_job heat;
    dc_wave_job wave;
    double increment; /* of the shot's cell */
} pass;

static void inject_source(dc_march *march, const dc_wave_job *job, double amount) {
    dc_inject_job source = march->source;
    source.region = job->region;
    source.speed = job->speed;
    source.out = job->out;
    source.out_shift = job->out_shift;
    source.amount = amount;
    if (amount != 0 && dc_inject_items(&source))
        DC_LAUNCH(march->part.device, DC_STREAM_COMPUTE, grid_inject, &source);
}

static void launch(dc_march *march, pass pass, dc_brick region) {
    pass.heat.region = pass.wave.region = dc_storage_brick(&march->part.storage, region);
    if (!dc_brick_size(region))
        return;
    if (!march->problem->wave) {
        DC_LAUNCH(march->part.device, DC_STREAM_COMPUTE, grid_stencil, &pass.heat);
        return;
    }
    dc_wave_step(&march->layers, pass.wave);
    inject_source(march, &pass.wave, pass.increment);
}

static pass between_fields(const dc_march *march) {
    pass pass = {march->stencil, march->wave};
    pass.heat.in = pass.wave.in = dc_march_field(march, DC_FIELD_NOW);
    pass.wave.before = pass.heat.out = pass.wave.out = dc_march_field(march, DC_FIELD_BEFORE);
    return pass;
}

/* Makes the current field ready for a pass over the region. */
static void reflect(dc_march *march, dc_brick region) {
    dc_wave_job job = between_fields(march).wave;
    job.region = dc_storage_brick(&march->part.storage, region);
    if (march->problem->reach > 1)
        dc_wave_reflect(march->part.device, job);
}

void dc_march_apply(dc_march *march, dc_stencil_job stencil) {
    stencil.in = dc_march_field(march, DC_FIELD_NOW);
    stencil.out = dc_march_field(march, DC_FIELD_BEFORE);
    launch(march, (pass){stencil}, march->part.storage.whole);
}

void dc_march_apply_wave(dc_march *march, dc_wave_job wave) {
    wave.in = dc_march_field(march, DC_FIELD_NOW);
    wave.out = dc_march_field(march, DC_FIELD_BEFORE);
    wave.trial = true;
    reflect(march, march->part.storage.whole);
    launch(march, (pass){.wave = wave}, march->part.storage.whole);
}

dc_brick dc_march_region(const dc_march *march, int64_t steps_left) {
    dc_brick region = march->part.storage.whole;
    for (int axis = 0; axis < DC_AXES; axis++)
        if (march->part.storage.halo[axis])
            region.axis[axis] = dc_range_overlap(
                dc_range_grown(region.axis[axis], steps_left * march->problem->reach),
                dc_range_grown(dc_grid_active(&march->problem->grid, axis), 1));
    return region;
}

/* An edge is as thick as the card's tiles, since a thinner one would take as long. A row of a tile
 * has 512 bytes in 3-D. Those of fused steps overlap by as many cells on each side. */
static int64_t edge_thickness(const dc_field_problem *problem, const pass *pass, int axis) {
    const bool three = problem->grid.dimensions == 3;
    const int fused = problem->wave ? 1 : dc_most_fused(&pass->heat);
    const int64_t bytes = three ? 512 : fused > 1 ? 1024 : 2048;
    const int64_t tile[] = {three ? 16 : 32, fused > 1 ? 32 : 16,
                            bytes / dc_real_bytes(problem->precision)};
    return tile[axis] - (axis && fused > 1 ? 2 * fused : 0);
}

/* Steps the cells that are copied into some halo, and returns the remaining interior. */
static dc_brick step_edges(dc_march *march, const pass *pass) {
    const dc_grid *grid = &march->problem->grid;
    const dc_storage *storage = &march->part.storage;
    dc_brick rest = storage->whole;
    for (int face = 0; face < 2 * DC_AXES; face++) {
        const int axis = face / 2, high = face % 2;
        const dc_range own = storage->own.axis[axis];
        const bool outer = high ? dc_range_end(own) == grid->extent[axis] : !own.first;
        if (!storage->halo[axis] || (outer && dc_face_is_fixed(grid->face[axis][high])))
            continue;
        const int64_t tile = edge_thickness(march->problem, pass, axis);
        dc_range *left = &rest.axis[axis];
        const int64_t thickness =
            dc_min(left->count, dc_max(storage->halo[axis], dc_min(tile, own.count / 4)));
        dc_brick edge = rest;
        edge.axis[axis] =
            (dc_range){high ? dc_range_end(*left) - thickness : left->first, thickness};
        *left = (dc_range){left->first + (high ? 0 : thickness), left->count - thickness};
        launch(march, *pass, edge);
    }
    return rest;
}

static void *haloed(const dc_march *march, dc_quantity_role role) {
    return dc_haloed_fields(march->problem) > 1 ? march->fields : dc_march_field(march, role);
}

void dc_march_fill_halo(dc_march *march) {
    dc_halo_fill(&march->halo, haloed(march, DC_FIELD_NOW));
}

static void last_pass(dc_march *march, const pass *pass) {
    dc_brick rest = {0};
    if (dc_halo_has_peers(&march->halo))
        rest = step_edges(march, pass);
    else
        launch(march, *pass, march->part.storage.whole);
    dc_halo_begin(&march->halo, haloed(march, DC_FIELD_BEFORE));
    launch(march, *pass, rest);
    dc_halo_end(&march->halo);
}

void dc_march_steps(dc_march *march, int64_t after, int64_t count) {
    const dc_field_problem *problem = march->problem;
    const int64_t end = after + count;
    for (int64_t step = after, left = 0; step < end;) {
        left = left ? left : dc_min(problem->depth, end - step);
        pass pass = between_fields(march);
        pass.increment = dc_shot_increment(problem, step);
        int steps = problem->wave || march->seismogram ? 1 : dc_most_fused(&pass.heat);
        while (steps > left)
            steps /= 2;
        pass.heat.steps = steps;
        left -= steps;
        reflect(march, dc_march_region(march, left));
        if (left)
            launch(march, pass, dc_march_region(march, left));
        else
            last_pass(march, &pass);
        step += steps;
        march->now ^= 1;
        if (march->seismogram)
            dc_seismogram_sample(march->seismogram, dc_march_field(march, DC_FIELD_NOW));
    }
}

typedef struct {
    dc_march *march;
    pass pass;
} interpolation;

static const void *compute_slab(const dc_grid_part *part, void *context, dc_range planes) {
    const interpolation *between = context;
    const dc_storage *storage = &part->storage;
    dc_brick region = storage->own;
    region.axis[0] = (dc_range){planes.first + storage->origin[0], planes.count};
    pass pass = between->pass;
    pass.heat.out = pass.wave.out = between->march->slab;
    pass.heat.out_shift = pass.wave.out_shift =
        planes.first * storage->extent[1] * storage->extent[2];
    launch(between->march, pass, region);
    return between->march->slab;
}

void dc_march_fetch_at(dc_march *march, int64_t step, double offset) {
    if (offset == 0) {
        dc_part_download(&march->part, dc_march_field(march, DC_FIELD_NOW), march->host);
        return;
    }
    const double fraction = offset / march->problem->dt;
    pass pass = between_fields(march);
    /* A wave is interpolated quadratically between the previous, the current and the next field. */
    pass.wave.blend[0] = fraction * (fraction - 1) / 2;
    pass.wave.blend[1] = 1 - fraction * fraction;
    pass.wave.blend[2] = fraction * (fraction + 1) / 2;
    pass.wave.trial = true;
    pass.increment = pass.wave.blend[2] * dc_shot_increment(march->problem, step);
    for (int axis = 0; axis < DC_AXES; axis++)
        pass.heat.weight[axis] *= fraction;
    pass.heat.source_weight *= fraction;
    pass.heat.even_source *= fraction;
    reflect(march, march->part.storage.own);
    dc_part_download_from(&march->part, compute_slab, &(interpolation){march, pass}, march->host);
}

dc_status dc_march_fetch(dc_march *march) {
    for (int role = 0; role < dc_state_fields(march->problem); role++)
        dc_part_download(&march->part, dc_march_field(march, role), dc_march_host(march, role));
    dc_layers_copy(&march->layers, between_fields(march).wave, DC_DOWNLOAD);
    return dc_agree_on_device(march->team, march->part.device);
}

void dc_march_upload(dc_march *march, void *field, const void *host) {
    dc_wave_job job = march->wave;
    job.out = field;
    dc_part_upload(&march->part, field, host);
    dc_layers_extend(&march->layers, job);
}

dc_status dc_march_restore(dc_march *march, bool has_layers) {
    for (int role = 0; role < dc_state_fields(march->problem); role++)
        dc_march_upload(march, dc_march_field(march, role), dc_march_host(march, role));
    if (has_layers)
        dc_layers_copy(&march->layers, between_fields(march).wave, DC_UPLOAD);
    dc_march_fill_halo(march);
    return dc_agree_on_device(march->team, march->part.device);
}
