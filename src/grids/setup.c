#include "grids/setup.h"

#include "mpi/agree.h"

dc_memory_need dc_march_need(const dc_field_problem *problem) {
    const dc_storage storage = dc_grid_storage(&problem->grid, 0, problem->depth);
    const int64_t bytes = dc_real_bytes(problem->precision), state = dc_state_fields(problem);
    const int64_t slab = dc_slab_bytes(&storage, problem->precision);
    int64_t fields = 2;
    for (dc_quantity_role role = DC_MEDIUM; role < DC_QUANTITIES; role++)
        fields += problem->quantity[role].is_field;
    dc_memory_need need = dc_halo_need(&storage, problem->precision);
    /* A wave's coefficients have a halo exchange of their own. */
    need.host *= 2 * state - 1;
    need.device *= 2 * state - 1;
    need.host += state * dc_brick_size(storage.own) * bytes + 2 * slab;
    need.device += fields * storage.size * bytes + slab;
    return need;
}

static void find_images(dc_march *march) {
    const dc_storage *storage = &march->part.storage;
    for (int axis = 0; march->problem->shot.present && axis < DC_AXES; axis++) {
        const dc_range places = dc_range_grown(storage->own.axis[axis], storage->halo[axis]);
        for (int64_t place = places.first; place < dc_range_end(places); place++)
            if (dc_grid_fold(&march->problem->grid, axis, place, &(int){0}) ==
                march->problem->shot.cell[axis])
                march->images[axis][march->image_count[axis]++] = place - storage->origin[axis];
    }
}

static dc_status allocate(dc_march *march, dc_device *device) {
    const dc_field_problem *problem = march->problem;
    const dc_grid *grid = &problem->grid;
    const dc_storage storage = dc_grid_storage(grid, march->team->rank, problem->depth);
    dc_part_create(&march->part, device, storage, problem->precision);
    march->fields = dc_device_zeros(device, 2 * dc_part_field_bytes(&march->part));
    march->slab = dc_device_zeros(device, dc_slab_bytes(&storage, problem->precision));
    march->host = dc_arena_alloc(&device->arena, dc_state_fields(problem),
                                 dc_part_host_bytes(&march->part), &device->error);
    dc_stencil_job *job = &march->stencil;
    *job = (dc_stencil_job){.precision = problem->precision, .steps = 1};
    job->form = (grid->dimensions == 3 ? DC_FORM_3D : 0) | (problem->wave ? DC_FORM_WAVE : 0);
    for (int axis = 0; axis < DC_AXES; axis++) {
        job->extent[axis] = storage.extent[axis];
        job->active.axis[axis] = dc_grid_active(grid, axis);
    }
    job->active = dc_storage_brick(&storage, job->active);
    find_images(march);
    const dc_halo_spec halo = {grid, problem->depth, problem->precision, dc_state_fields(problem)};
    return dc_halo_create(&march->halo, march->team, device, halo);
}

/* Each value becomes scale * value, or scale / value. */
static void rescale(const dc_march *march, void *values, double scale, bool invert) {
    const dc_precision precision = march->part.precision;
    const int64_t cells = dc_brick_size(march->part.storage.own);
#pragma omp parallel for if (cells > 65536)
    for (int64_t cell = 0; cell < cells; cell++) {
        double value = dc_real_at(values, precision, cell);
        dc_real_set(values, precision, cell, invert ? scale / fabs(value) : scale * value);
    }
}

static dc_status load_coefficient(dc_march *march, dc_field_problem *problem, dc_quantity_role role,
                                  dc_probe *probe) {
    static const int forms[DC_QUANTITIES] = {[DC_MEDIUM] = DC_FORM_MEDIUM,
                                             [DC_CAPACITY] = DC_FORM_CAPACITY,
                                             [DC_HEAT_SOURCE] = DC_FORM_SOURCE};
    dc_team *team = march->team;
    dc_device *device = march->part.device;
    DC_TRY(dc_quantity_read(team, &problem->grid, &problem->quantity[role], problem->precision,
                            march->host));
    if (probe)
        dc_probe_take(probe, role, march->host);
    if (!problem->wave && role != DC_HEAT_SOURCE)
        rescale(march, march->host, role == DC_MEDIUM ? 0.5 : 1, true);
    void *field = dc_device_zeros(device, dc_part_field_bytes(&march->part));
    dc_stencil_job *job = &march->stencil;
    *(role == DC_MEDIUM     ? &job->medium
      : role == DC_CAPACITY ? &job->inverse_capacity
                            : &job->source) = field;
    job->form |= forms[role];
    dc_part_upload(&march->part, field, march->host);
    dc_halo halo = march->halo;
    if (problem->wave)
        DC_TRY(
            dc_halo_create(&halo, team, device,
                           (dc_halo_spec){&problem->grid, problem->depth, problem->precision, 1}));
    dc_halo_fill(&halo, field);
    return dc_agree_on_device(team, device);
}

static double number_or_one(const dc_field_problem *problem, dc_quantity_role role) {
    return problem->quantity[role].is_field ? 1 : problem->quantity[role].number;
}

/* Nothing flows along an axis of one cell, so its spacing must not limit the step. */
static double spacing_of(const dc_grid *grid, int axis) {
    return grid->extent[axis] > 1 ? grid->spacing[axis] : INFINITY;
}

static void set_weights(const dc_field_problem *problem, double dt, dc_stencil_job *job) {
    const double medium = number_or_one(problem, DC_MEDIUM);
    job->source_weight = problem->wave ? 0 : dt / number_or_one(problem, DC_CAPACITY);
    job->even_source = job->source_weight * problem->quantity[DC_HEAT_SOURCE].number;
    for (int axis = 0; axis < DC_AXES; axis++) {
        const double dx = spacing_of(&problem->grid, axis), courant = medium * dt / dx;
        job->weight[axis] =
            problem->wave ? courant * courant : medium * job->source_weight / (dx * dx);
    }
}

/* Finds the longest stable step: the CFL limit for a wave. For heat, it is the step at which some
 * cell's weight on its own old value falls to 0. */
static dc_status find_limit(dc_march *march, double *limit) {
    const dc_field_problem *problem = march->problem;
    const dc_quantity *quantity = problem->quantity;
    double stiffness = 0;
    for (int axis = 0; axis < DC_AXES; axis++)
        stiffness += pow(spacing_of(&problem->grid, axis), -2);
    *limit = problem->wave
                 ? 1 / (quantity[DC_MEDIUM].most * sqrt(stiffness))
                 : quantity[DC_CAPACITY].least / (2 * quantity[DC_MEDIUM].most * stiffness);
    if (problem->wave || !(march->stencil.form & (DC_FORM_MEDIUM | DC_FORM_CAPACITY)) ||
        !isnormal(*limit))
        return DC_OK;
    /* That bound pairs the highest conductivity with the lowest capacity, which may be in different
     * cells. So compute each cell's own limit. */
    dc_stencil_job job = march->stencil;
    set_weights(problem, *limit, &job);
    job.form = (job.form & ~DC_FORM_SOURCE) | DC_FORM_RATE;
    job.even_source = 0;
    dc_march_apply(march, job);
    dc_part_download(&march->part, dc_march_field(march, DC_FIELD_BEFORE), march->host);
    DC_TRY(dc_agree_on_device(march->team, march->part.device));
    double largest = 0;
    for (int64_t cell = 0; cell < dc_brick_size(march->part.storage.own); cell++) {
        double share = dc_real_at(march->host, problem->precision, cell);
        largest = share > largest ? share : largest;
    }
    *limit /= dc_team_allreduce_real(march->team, DC_MAX, largest);
    return DC_OK;
}

dc_status dc_march_load(dc_march *march, dc_team *team, dc_device *device,
                        dc_field_problem *problem, dc_probe *probe, double *limit) {
    *march = (dc_march){.team = team, .problem = problem};
    DC_TRY(allocate(march, device));
    for (dc_quantity_role role = DC_MEDIUM; role < DC_QUANTITIES; role++)
        if (problem->quantity[role].is_field)
            DC_TRY(load_coefficient(march, problem, role, probe));
    DC_TRY(find_limit(march, limit));
    for (int role = 0; role < dc_state_fields(problem); role++)
        DC_TRY(dc_quantity_read(team, &problem->grid, &problem->quantity[role], problem->precision,
                                dc_march_host(march, role)));
    return DC_OK;
}

static void upload_damping(dc_march *march, int axis) {
    const dc_field_problem *problem = march->problem;
    const dc_storage *storage = &march->part.storage;
    dc_device *device = march->part.device;
    const int64_t bytes = storage->extent[axis] * dc_real_bytes(problem->precision);
    void *pinned = dc_device_alloc(device, DC_PINNED_MEMORY, bytes);
    void *damping = dc_device_alloc(device, DC_DEVICE_MEMORY, bytes);
    for (int64_t i = 0; pinned && i < storage->extent[axis]; i++) {
        int64_t cell = dc_grid_fold(&problem->grid, axis, storage->origin[axis] + i, &(int){0});
        dc_real_set(pinned, problem->precision, i,
                    number_or_one(problem, DC_MEDIUM) * problem->dt *
                        dc_damping(problem, axis, dc_max(0, cell)));
    }
    dc_upload(device, DC_STREAM_COMPUTE, damping, pinned, bytes);
    march->stencil.damping[axis] = damping;
}

dc_status dc_march_start(dc_march *march, bool resumed) {
    const dc_field_problem *problem = march->problem;
    set_weights(problem, problem->dt, &march->stencil);
    if (problem->wave && !resumed)
        rescale(march, dc_march_host(march, DC_FIELD_BEFORE), problem->dt, false);
    DC_TRY(dc_march_restore(march));
    if (problem->wave && !resumed) {
        /* This makes the field one step before the start. With v dt stored as the previous field,
         * half of (next - previous) is u - v dt + a dt^2 / 2, which is its Taylor series. */
        dc_stencil_job job = march->stencil;
        job.form |= DC_FORM_BLENDED;
        job.blend[0] = -0.5;
        job.blend[2] = 0.5;
        dc_march_apply(march, job);
        dc_halo_fill(&march->halo, march->fields);
    }
    for (int axis = 0; problem->absorbing_width && axis < DC_AXES; axis++)
        upload_damping(march, axis);
    march->stencil.form |= problem->absorbing_width ? DC_FORM_DAMPED : 0;
    return dc_agree_on_device(march->team, march->part.device);
}
