#include "grids/setup.h"

#include "grids/wave/step.h"
#include "mpi/agree.h"

#include <string.h>

dc_memory_need dc_march_need(const dc_field_problem *problem) {
    /* The first block is the largest, if it also has the thicker layer of each axis. */
    dc_grid grid = problem->grid;
    for (int axis = 0; axis < DC_AXES; axis++)
        if (grid.parts[axis] > 1)
            grid.layer[axis][0] = dc_max(grid.layer[axis][0], grid.layer[axis][1]);
    const dc_storage storage = dc_grid_storage(&grid, 0, dc_halo_thickness(problem));
    if (storage.size > DC_MOST_VALUES)
        return (dc_memory_need){INT64_MAX / 4, INT64_MAX / 4};
    const int64_t bytes = dc_real_bytes(problem->precision), state = dc_state_fields(problem);
    const int64_t slab = dc_slab_bytes(&storage, problem->precision);
    int64_t fields = 2;
    for (dc_quantity_role role = DC_MEDIUM; role < DC_QUANTITIES; role++)
        fields += dc_varies(problem, role);
    dc_memory_need need = dc_halo_need(&storage, problem->precision);
    /* Beside an exchange of two fields, the coefficients need one of their own. */
    need.host *= 2 * dc_haloed_fields(problem) - 1;
    need.device *= 2 * dc_haloed_fields(problem) - 1;
    const dc_memory_need layers = dc_layers_need(&grid, &storage, problem->precision);
    need.host += state * dc_brick_size(storage.own) * bytes + 2 * slab + layers.host;
    if (!problem->wave)
        need.host += dc_links_need(&grid, &problem->boundary) +
                     (problem->quantity[DC_CAPACITY].is_field + !!problem->boundary.values.name) *
                         dc_brick_size(storage.own) * bytes;
    need.device += fields * storage.size * bytes + slab + layers.device;
    return need;
}

static void spread_source(dc_march *march) {
    const dc_field_problem *problem = march->problem;
    const dc_storage *storage = &march->part.storage;
    dc_device *device = march->part.device;
    dc_inject_job *job = &march->source;
    const int64_t room = DC_MOST_TAPS + 2 * DC_DEEPEST_HALO,
                  bytes = DC_AXES * room * (int64_t)sizeof(dc_source_cell);
    dc_source_cell *listed = dc_device_alloc(device, DC_PINNED_MEMORY, bytes),
                   *cells = dc_device_alloc(device, DC_DEVICE_MEMORY, bytes);
    job->precision = problem->precision;
    for (int axis = 0; listed && cells && axis < DC_AXES; axis++) {
        const dc_range places = dc_range_grown(storage->whole.axis[axis], storage->halo[axis]);
        job->extent[axis] = storage->extent[axis];
        job->cells[axis] = cells + axis * room;
        for (int64_t place = places.first; place < dc_range_end(places); place++) {
            const double share =
                dc_taps_share(&problem->grid, axis, &problem->shot.taps[axis], place);
            if (share != 0)
                listed[axis * room + job->count[axis]++] =
                    (dc_source_cell){place - storage->origin[axis], share};
        }
    }
    dc_upload(device, DC_STREAM_COMPUTE, cells, listed, bytes);
}

static dc_status allocate(dc_march *march, dc_device *device) {
    const dc_field_problem *problem = march->problem;
    const dc_grid *grid = &problem->grid;
    const dc_storage storage = dc_grid_storage(grid, march->team->rank, dc_halo_thickness(problem));
    dc_part_create(&march->part, device, storage, problem->precision);
    march->fields = dc_device_zeros(device, 2 * dc_part_field_bytes(&march->part));
    march->slab = dc_device_zeros(device, dc_slab_bytes(&storage, problem->precision));
    march->host = dc_arena_alloc(&device->arena, dc_state_fields(problem),
                                 dc_part_host_bytes(&march->part), &device->error);
    dc_stencil_job *job = &march->stencil;
    *job = (dc_stencil_job){.precision = problem->precision, .steps = 1};
    job->form = grid->dimensions == 3 ? DC_FORM_3D : 0;
    for (int axis = 0; axis < DC_AXES; axis++) {
        job->extent[axis] = storage.extent[axis];
        job->active.axis[axis] = dc_grid_active(grid, axis);
    }
    job->active = dc_storage_brick(&storage, job->active);
    march->wave = dc_wave_job_of(problem, &storage, 0);
    dc_layers_create(&march->layers, problem, &march->part);
    if (problem->shot.present)
        spread_source(march);
    const dc_halo_spec halo = {grid, dc_halo_thickness(problem), problem->precision,
                               dc_haloed_fields(problem)};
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

/* Uploads the host's copy as a new field, with its layers and its halo. */
static dc_status upload_coefficient(dc_march *march, const void **uploaded) {
    const dc_field_problem *problem = march->problem;
    dc_device *device = march->part.device;
    void *field = dc_device_zeros(device, dc_part_field_bytes(&march->part));
    *uploaded = field;
    dc_march_upload(march, field, march->host);
    dc_halo halo = march->halo;
    if (dc_haloed_fields(problem) > 1)
        DC_TRY(dc_halo_create(
            &halo, march->team, device,
            (dc_halo_spec){&problem->grid, dc_halo_thickness(problem), problem->precision, 1}));
    dc_halo_fill(&halo, field);
    return dc_agree_on_device(march->team, device);
}

static dc_status read_coefficient(dc_march *march, dc_field_problem *problem, dc_quantity_role role,
                                  dc_probe *probe) {
    DC_TRY(dc_quantity_read(march->team, &problem->grid, &problem->quantity[role],
                            problem->precision, march->host));
    if (probe)
        dc_probe_take(probe, role, march->host);
    return DC_OK;
}

static dc_status load_conductivity(dc_march *march, dc_field_problem *problem, dc_probe *probe) {
    const dc_quantity *k = &problem->quantity[DC_MEDIUM];
    dc_stencil_job *job = &march->stencil;
    if (k->is_field)
        DC_TRY(read_coefficient(march, problem, DC_MEDIUM, probe));
    for (int axis = 0; axis < DC_AXES; axis++)
        DC_TRY(dc_links_take_conductivity(&march->links, axis, k, march->host));
    if (!k->is_field)
        return DC_OK;
    rescale(march, march->host, 0.5, true);
    job->form |= DC_FORM_MEDIUM;
    job->extreme_medium = k->most > 0x1p290 || k->least_positive < 0x1p-290;
    return upload_coefficient(march, &job->medium);
}

/* A cell of the mask has an endless capacity. A wall brings its supply and its level as a source,
 * and takes its conductance times u. */
static void add_boundary(dc_march *march, dc_quantity_role role) {
    const dc_links *links = &march->links;
    const dc_precision precision = links->precision;
    for (int64_t cell = 0; role == DC_CAPACITY && links->masked && cell < dc_brick_size(links->own);
         cell++)
        if (links->masked[cell])
            dc_real_set(march->host, precision, cell, INFINITY);
    for (const dc_link *link = links->list; link < links->list + links->count; link++)
        if (role != DC_CAPACITY && link->group != DC_MASK_GROUP && !dc_leads_to_face(links, link))
            dc_real_set(march->host, precision, link->cell,
                        dc_real_at(march->host, precision, link->cell) +
                            (role == DC_HEAT_LOSS
                                 ? link->conductance
                                 : link->conductance * link->level + link->supply));
}

static dc_status load_material(dc_march *march, dc_field_problem *problem, dc_probe *probe) {
    static const int forms[DC_QUANTITIES] = {[DC_CAPACITY] = DC_FORM_CAPACITY,
                                             [DC_HEAT_SOURCE] = DC_FORM_SOURCE,
                                             [DC_HEAT_LOSS] = DC_FORM_LOSS};
    dc_stencil_job *job = &march->stencil;
    const size_t bytes = (size_t)dc_part_host_bytes(&march->part);
    if (problem->quantity[DC_CAPACITY].is_field)
        march->capacity =
            dc_arena_alloc(&march->part.device->arena, 1, (int64_t)bytes, &march->team->error);
    DC_TRY(dc_team_agree(march->team));
    DC_TRY(dc_links_find(&march->links, march->team, &problem->grid, &problem->boundary,
                         problem->precision, march->host));
    DC_TRY(load_conductivity(march, problem, probe));
    DC_TRY(dc_links_read_walls(&march->links, &problem->boundary, march->host));
    for (dc_quantity_role role = DC_CAPACITY; role < DC_QUANTITIES; role++) {
        if (!dc_varies(problem, role))
            continue;
        DC_TRY(read_coefficient(march, problem, role, NULL));
        if (role == DC_CAPACITY && march->capacity)
            memcpy(march->capacity, march->host, bytes);
        add_boundary(march, role);
        if (probe)
            dc_probe_take(probe, role, march->host);
        if (role == DC_CAPACITY)
            rescale(march, march->host, 1, true);
        job->form |= forms[role];
        DC_TRY(upload_coefficient(march, role == DC_CAPACITY      ? &job->inverse_capacity
                                         : role == DC_HEAT_SOURCE ? &job->source
                                                                  : &job->loss));
    }
    return DC_OK;
}

/* The largest magnitude in the host's copy of a field, among some cells of all ranks. */
static double largest_within(const dc_march *march, const void *values, dc_brick cells) {
    const dc_brick own = march->part.storage.own, both = dc_brick_overlap(own, cells);
    const int64_t rows = dc_brick_size(both) ? both.axis[0].count * both.axis[1].count : 0;
    double largest = 0;
#pragma omp parallel for reduction(max : largest) if (dc_brick_size(both) > 65536)
    for (int64_t row = 0; row < rows; row++) {
        const int64_t first = dc_brick_find(
            own, (int64_t[]){both.axis[0].first + row / both.axis[1].count,
                             both.axis[1].first + row % both.axis[1].count, both.axis[2].first});
        for (int64_t cell = first; cell < first + both.axis[2].count; cell++) {
            const double size = fabs(dc_real_at(values, march->part.precision, cell));
            largest = size > largest ? size : largest;
        }
    }
    return dc_team_allreduce_real(march->team, DC_MAX, largest);
}

static dc_status load_speed(dc_march *march, dc_field_problem *problem, dc_probe *probe) {
    const dc_quantity *speed = &problem->quantity[DC_MEDIUM];
    if (speed->is_field)
        DC_TRY(read_coefficient(march, problem, DC_MEDIUM, probe));
    for (int face = 0; face < DC_FACES && problem->absorbing_width; face++) {
        dc_brick cells = dc_brick_of(problem->grid.extent);
        cells.axis[face / 2] = (dc_range){face % 2 ? cells.axis[face / 2].count - 1 : 0, 1};
        problem->face_speed[face / 2][face % 2] =
            speed->is_field ? largest_within(march, march->host, cells) : speed->number;
    }
    if (speed->is_field)
        DC_TRY(upload_coefficient(march, &march->wave.speed));
    dc_wave_job job = march->wave;
    job.region = dc_storage_brick(&march->part.storage, dc_march_region(march, problem->depth - 1));
    if (dc_has_walls(problem))
        dc_wave_mark_walls(march->part.device, job);
    return DC_OK;
}

static dc_status load_density(dc_march *march, dc_field_problem *problem, dc_probe *probe) {
    const dc_quantity *density = &problem->quantity[DC_DENSITY];
    if (dc_has_walls(problem))
        return dc_refuse(&march->team->error,
                         "--density does not go with cells whose --speed is 0; give such a void a "
                         "speed and a low density, such as a thousandth of the rest");
    DC_TRY(read_coefficient(march, problem, DC_DENSITY, probe));
    if (density->most > 1e12 * density->least)
        return dc_refuse(&march->team->error,
                         "--density goes from %g to %g, and may span a factor of 1e12",
                         density->least, density->most);
    rescale(march, march->host, ldexp(1, -ilogb(density->most)), false);
    DC_TRY(upload_coefficient(march, &march->wave.density));
    dc_wave_job job = march->wave;
    job.region = dc_storage_brick(&march->part.storage, dc_march_region(march, problem->depth - 1));
    dc_wave_mirror_density(march->part.device, job);
    return DC_OK;
}

static double number_or_one(const dc_field_problem *problem, dc_quantity_role role) {
    return dc_varies(problem, role) ? 1 : problem->quantity[role].number;
}

static void set_weights(const dc_field_problem *problem, double dt, dc_stencil_job *job) {
    const double medium = number_or_one(problem, DC_MEDIUM);
    job->source_weight = dt / number_or_one(problem, DC_CAPACITY);
    job->even_source = dc_varies(problem, DC_HEAT_SOURCE)
                           ? 0
                           : job->source_weight * problem->quantity[DC_HEAT_SOURCE].number;
    for (int axis = 0; axis < DC_AXES; axis++) {
        const double dx = dc_grid_flow_spacing(&problem->grid, axis);
        job->weight[axis] = medium * job->source_weight / (dx * dx);
    }
}

/* Finds the longest stable step of heat, at which some cell's weight on its own old value falls
 * to 0. */
static dc_status find_limit(dc_march *march, double *limit) {
    const dc_field_problem *problem = march->problem;
    const dc_quantity *quantity = problem->quantity;
    double stiffness = 0;
    for (int axis = 0; axis < DC_AXES; axis++)
        stiffness += pow(dc_grid_flow_spacing(&problem->grid, axis), -2);
    *limit = quantity[DC_CAPACITY].least / (2 * quantity[DC_MEDIUM].most * stiffness);
    if (isinf(*limit) && march->stencil.form & DC_FORM_LOSS) /* only the walls conduct */
        *limit = 1;
    if (!(march->stencil.form & (DC_FORM_MEDIUM | DC_FORM_CAPACITY | DC_FORM_LOSS)) ||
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
    *limit /= largest_within(march, march->host, march->part.storage.own);
    return DC_OK;
}

dc_status dc_march_load(dc_march *march, dc_team *team, dc_device *device,
                        dc_field_problem *problem, dc_probe *probe, double *limit) {
    *march = (dc_march){.team = team, .problem = problem};
    DC_TRY(allocate(march, device));
    if (!problem->wave) {
        DC_TRY(load_material(march, problem, probe));
        DC_TRY(find_limit(march, limit));
        return dc_read_initial_heat(problem, &march->links, march->host);
    }
    DC_TRY(load_speed(march, problem, probe));
    if (problem->quantity[DC_DENSITY].is_field)
        DC_TRY(load_density(march, problem, probe));
    *limit = dc_wave_limit(problem);
    for (int role = 0; role < dc_state_fields(problem); role++)
        DC_TRY(dc_quantity_read(team, &problem->grid, &problem->quantity[role], problem->precision,
                                dc_march_host(march, role)));
    return DC_OK;
}

static dc_wave_job wave_job(const dc_march *march, double dt) {
    dc_wave_job job = dc_wave_job_of(march->problem, &march->part.storage, dt);
    job.speed = march->wave.speed;
    job.density = march->wave.density;
    return job;
}

dc_status dc_march_pace(dc_march *march, dc_quantity_role role, double limit, double *omega) {
    const dc_quantity *quantity = &march->problem->quantity[role];
    const double amplitude = quantity->most / 2 - quantity->least / 2;
    void *host = dc_march_host(march, role), *field = dc_march_field(march, DC_FIELD_NOW);
    *omega = 0;
    if (!(amplitude > 0))
        return DC_OK;
    dc_march_upload(march, field, host);
    dc_march_fill_halo(march);
    /* From rest, next - now is the acceleration times the square of the step. */
    dc_wave_job job = wave_job(march, limit);
    job.before = field;
    job.blend[1] = -1;
    dc_march_apply_wave(march, job);
    dc_part_download(&march->part, dc_march_field(march, DC_FIELD_BEFORE), host);
    const dc_grid *grid = &march->problem->grid;
    const dc_brick active = {
        {dc_grid_active(grid, 0), dc_grid_active(grid, 1), dc_grid_active(grid, 2)}};
    *omega = sqrt(largest_within(march, host, active) / amplitude) / limit;
    dc_part_download(&march->part, field, host);
    return dc_agree_on_device(march->team, march->part.device);
}

dc_status dc_march_start(dc_march *march, dc_start start) {
    const dc_field_problem *problem = march->problem;
    if (!problem->wave) {
        set_weights(problem, problem->dt, &march->stencil);
        return dc_march_restore(march, false);
    }
    march->wave = wave_job(march, problem->dt);
    if (start == DC_FROM_INPUT)
        rescale(march, dc_march_host(march, DC_FIELD_BEFORE), problem->dt, false);
    DC_TRY(dc_march_restore(march, start == DC_FROM_STATE));
    if (start == DC_FROM_INPUT) {
        /* This makes the field one step before the start. With v dt stored as the previous field,
         * half of (next - previous) is u - v dt + a dt^2 / 2, which is its Taylor series. */
        dc_wave_job job = march->wave;
        job.before = dc_march_field(march, DC_FIELD_BEFORE);
        job.blend[0] = -0.5;
        job.blend[2] = 0.5;
        dc_march_apply_wave(march, job);
        dc_march_fill_halo(march);
    }
    dc_layers_tune(&march->layers);
    return dc_agree_on_device(march->team, march->part.device);
}
