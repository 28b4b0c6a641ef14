#include "grids/poisson/matrix.h"

#include "grids/poisson/hierarchy.h"
#include "mpi/agree.h"

#include <string.h>

/* The largest allowed ratio of two conductances. It keeps the squares of u within the range of
 * doubles. */
#define WIDEST_CONTRAST 1e100

/* The largest allowed ratio of two values of k. Beyond it, rounding hides the flux into a region
 * that the lowest k encloses. The 0.1% of slack admits pairs such as 1e-7 and 1e3, even if they
 * were saved as floats. */
#define WIDEST_K_CONTRAST 1.001e10

enum { PARALLEL_CELLS = 65536 };

dc_memory_need dc_poisson_system_need(const dc_poisson_problem *problem, bool on_gpu) {
    const dc_storage storage = dc_grid_storage(&problem->grid, 0, 1);
    const int fields = !dc_poisson_varies(problem) ? 0
                       : dc_poisson_leaks(problem) ? problem->grid.dimensions + 1
                                                   : problem->grid.dimensions;
    dc_memory_need need = dc_hierarchy_need(problem->grid, fields, on_gpu);
    need.host += dc_brick_size(storage.own) * ((int64_t)sizeof(double) + (fields > 0)) +
                 dc_links_need(&problem->grid, &problem->boundary) +
                 (on_gpu ? 2 * dc_slab_bytes(&storage, DC_DOUBLE) : 0);
    return need;
}

bool dc_is_solvable_contrast(double least, double most) {
    return most / least <= WIDEST_K_CONTRAST;
}

bool dc_rescale_block(const dc_poisson_system *system, double sign, int exponent) {
    const int within = (int)dc_max(-3000, dc_min(3000, exponent));
    const double third = ldexp(1, within / 3), rest = ldexp(sign, within - within / 3 * 2);
    const int64_t cells = dc_brick_size(system->part.storage.own);
    double *values = system->host;
    int finite = 1;
#pragma omp parallel for reduction(& : finite) if (cells > PARALLEL_CELLS)
    for (int64_t cell = 0; cell < cells; cell++) {
        values[cell] = values[cell] * third * third * rest;
        finite &= fabs(values[cell]) <= DBL_MAX;
    }
    return finite;
}

void dc_add_supplies(const dc_poisson_system *system, double sign) {
    const dc_links *links = &system->links;
    for (const dc_link *link = links->list; link < links->list + links->count; link++)
        if (!dc_leads_to_face(links, link))
            system->host[link->cell] += sign * (link->conductance * link->level + link->supply);
}

void dc_find_leaks(const dc_poisson_system *system) {
    const dc_links *links = &system->links;
    memset(system->host, 0, (size_t)dc_part_host_bytes(&system->part));
    for (const dc_link *link = links->list; link < links->list + links->count; link++)
        if (!dc_leads_to_face(links, link))
            system->host[link->cell] += ldexp(link->conductance, -system->exponent);
}

void dc_upload_leaks(dc_poisson_system *system) {
    dc_level *level = system->finest;
    if (!(level->form & DC_POISSON_LEAKS))
        level->matrix.leak = dc_level_field(level);
    level->form |= DC_POISSON_LEAKS;
    dc_part_upload(&system->part, (double *)level->matrix.leak, system->host);
}

/* Reads each k once, and finds the scale of the largest. `last` becomes the k that the host has. */
static dc_status survey_medium(dc_poisson_system *system, const dc_quantity **last, int *exponent) {
    dc_poisson_problem *problem = system->problem;
    dc_team *team = system->finest->team;
    const dc_grid *grid = &problem->grid;
    double least = INFINITY, most = 0, finest = INFINITY, coarsest = 0;
    for (int axis = DC_AXES - 1; axis >= 0; axis -= grid->dimensions == 3 ? 1 : 2) {
        dc_quantity *k = (dc_quantity *)dc_conductivity_along(problem, axis);
        if (k != *last && dc_poisson_varies(problem))
            DC_TRY(dc_quantity_read(team, grid, k, DC_DOUBLE, system->host));
        *last = k;
        least = fmin(least, k->least_positive);
        most = fmax(most, k->most);
        system->has_zeros |= k->least == 0;
        finest = fmin(finest, grid->spacing[axis]);
        coarsest = fmax(coarsest, grid->spacing[axis]);
    }
    if (most == 0 && !problem->has_capacity)
        return dc_refuse(&team->error, "--conductivity is 0 in every cell, so nothing flows");
    if (!dc_is_solvable_contrast(least, most))
        return dc_refuse(&team->error,
                         "--conductivity goes from %g to %g, and doubles resolve a factor of %.1g "
                         "at most; raise the least values, make them 0, or lower the largest",
                         least, most, WIDEST_K_CONTRAST);
    system->contrast = fmax(1, most / least);
    if (system->contrast * pow(coarsest / finest, 2) > WIDEST_CONTRAST)
        return dc_refuse(&team->error,
                         "with --conductivity from %g to %g and --dx from %g to %g, k / dx^2 spans "
                         "more than a factor of %g; bring the extremes closer",
                         least, most, finest, coarsest, WIDEST_CONTRAST);
    *exponent = most > 0 ? ilogb(most) : 0;
    system->exponent = *exponent - 2 * ilogb(finest);
    for (int axis = 0; axis < DC_AXES; axis++) {
        const double dx = ldexp(grid->spacing[axis], -ilogb(finest));
        system->weight[axis] =
            (dc_poisson_varies(problem) ? 1 : ldexp(problem->k.number, -*exponent)) / (dx * dx);
    }
    return DC_OK;
}

/* Turns the host's k into the finest level's x, as 1 / 2k. A cell of the mask gets no faces. */
static void upload_medium(dc_poisson_system *system, int exponent) {
    const dc_links *links = &system->links;
    const int64_t cells = dc_brick_size(links->own);
    const dc_brick unknowns = dc_grid_unknowns(links->grid);
    dc_rescale_block(system, 1, -exponent);
#pragma omp parallel for if (cells > PARALLEL_CELLS)
    for (int64_t cell = 0; cell < cells; cell++) {
        int64_t place[DC_AXES];
        dc_brick_locate(links->own, system->idle ? cell : 0, place);
        const bool inner = system->idle && dc_brick_find(unknowns, place) >= 0,
                   cut = inner && links->masked && links->masked[cell];
        if (inner && !cut && system->host[cell] != 0)
            system->idle[cell] = false;
        system->host[cell] = cut ? INFINITY : 0.5 / fabs(system->host[cell]);
    }
    dc_part_upload(&system->part, system->finest->x, system->host);
}

static dc_status load_medium(dc_poisson_system *system) {
    dc_poisson_problem *problem = system->problem;
    dc_level *level = system->finest;
    dc_device *device = level->device;
    const dc_quantity *on_host = NULL, *on_device = NULL;
    int exponent = 0;
    DC_TRY(survey_medium(system, &on_host, &exponent));
    const int64_t cells = dc_brick_size(system->links.own);
    if ((system->has_zeros || system->links.masked) &&
        (system->idle = dc_arena_alloc(&device->arena, cells, sizeof(bool), &device->error)))
        memset(system->idle, true, (size_t)cells);
    DC_TRY(dc_agree_on_device(level->team, device));
    for (int axis = 0; axis < DC_AXES; axis += problem->grid.dimensions == 3 ? 1 : 2) {
        dc_quantity *k = (dc_quantity *)dc_conductivity_along(problem, axis);
        if (k != on_device) {
            if (k != on_host)
                DC_TRY(dc_quantity_read(level->team, &problem->grid, k, DC_DOUBLE, system->host));
            for (int other = axis; other < DC_AXES; other++)
                if (dc_conductivity_along(problem, other) == k)
                    DC_TRY(dc_links_take_conductivity(&system->links, other, k, system->host));
            if (dc_poisson_varies(problem))
                upload_medium(system, exponent);
            on_host = NULL;
            on_device = k;
        }
        if (dc_poisson_varies(problem))
            dc_make_finest_faces(level, axis, system->weight[axis]);
    }
    dc_clear(device, DC_STREAM_COMPUTE, level->x, dc_part_field_bytes(&system->part));
    return dc_agree_on_device(level->team, device);
}

dc_status dc_poisson_system_load(dc_poisson_system *system, dc_team *team, dc_device *device,
                                 dc_poisson_problem *problem) {
    *system = (dc_poisson_system){problem};
    dc_level *level = system->finest = dc_level_create(
        team, device, &problem->grid, dc_poisson_varies(problem) ? DC_POISSON_VARIED : 0);
    if (!level)
        return team->error.status;
    level->sums =
        (dc_sum_buffers){dc_device_alloc(device, DC_DEVICE_MEMORY, sizeof(dc_poisson_tally)),
                         dc_device_alloc(device, DC_PINNED_MEMORY, sizeof(dc_poisson_tally)),
                         dc_event_create(device, "sum downloaded")};
    dc_part_create(&system->part, device, level->storage, DC_DOUBLE);
    system->host =
        dc_arena_alloc(&device->arena, 1, dc_part_host_bytes(&system->part), &device->error);
    DC_TRY(dc_agree_on_device(team, device));
    dc_links *links = &system->links;
    DC_TRY(dc_links_find(links, team, &problem->grid, &problem->boundary, DC_DOUBLE, system->host));
    DC_TRY(load_medium(system));
    DC_TRY(dc_links_read_walls(links, &problem->boundary, system->host));
    const dc_quantity *mask = &problem->boundary.mask;
    bool held = dc_has_face(&problem->grid, DC_FIXED) || system->has_zeros || mask->most != 0 ||
                mask->least != 0;
    for (const dc_link *link = links->list; link < links->list + links->count; link++)
        held |= link->conductance > 0;
    system->singular = !dc_team_allreduce_integer(team, DC_MAX, held) && !problem->has_capacity;
    return DC_OK;
}
