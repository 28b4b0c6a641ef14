#include "grids/poisson/regions.h"

#include "mpi/agree.h"

#include <stdlib.h>

/* The names of open regions, and of cells in none. The least name spreads through a region. */
#define OPEN (-(double)INFINITY)
#define NONE ((double)INFINITY)

static int64_t root_of(int64_t *parent, int64_t cell) {
    while (parent[cell] != cell)
        cell = parent[cell] = parent[parent[cell]];
    return cell;
}

/* Joins the block's cells through its own faces. A root comes before the other cells of its set. */
static void join_cells(dc_regions *regions, dc_poisson_system *system) {
    const dc_brick own = system->links.own;
    const int64_t cells = dc_brick_size(own);
    int64_t *parent = regions->root, stride = 1;
    for (int64_t cell = 0; cell < cells; cell++)
        parent[cell] = cell;
    for (int axis = DC_AXES - 1; axis >= 0; stride *= own.axis[axis--].count) {
        if (!dc_grid_has_axis(&system->finest->grid, axis))
            continue;
        dc_part_download(&system->part, system->finest->matrix.face[axis], system->host);
        for (int64_t cell = 0; cell < cells; cell++) {
            if (cell / stride % own.axis[axis].count + 1 == own.axis[axis].count ||
                !(system->host[cell] > 0) || system->idle[cell] || system->idle[cell + stride])
                continue;
            const int64_t a = root_of(parent, cell), b = root_of(parent, cell + stride);
            parent[dc_max(a, b)] = dc_min(a, b);
        }
    }
    for (int64_t cell = 0; cell < cells; cell++)
        parent[cell] = parent[parent[cell]];
}

/* Takes the names across the blocks' borders once. Returns whether any has changed on this rank. */
static bool spread_names(dc_regions *regions, dc_poisson_system *system) {
    dc_level *level = system->finest;
    const int64_t cells = dc_brick_size(system->links.own);
    double *host = system->host;
    for (int64_t cell = 0; cell < cells; cell++)
        host[cell] = regions->name[regions->root[cell]];
    dc_part_upload(&system->part, level->x, host);
    dc_halo_fill(&level->halo, level->x);
    dc_level_run(level, dc_level_job(level, DC_POISSON_LEAST, level->x, NULL, level->b));
    dc_part_download(&system->part, level->b, host);
    bool changed = false;
    for (int64_t cell = 0; cell < cells && !level->device->error.status; cell++) {
        double *name = &regions->name[regions->root[cell]];
        if (system->idle[cell] || !(host[cell] < *name))
            continue;
        *name = host[cell];
        changed = true;
    }
    return changed;
}

dc_status dc_regions_find(dc_regions *regions, dc_poisson_system *system) {
    dc_level *level = system->finest;
    dc_device *device = level->device;
    const dc_links *links = &system->links;
    const int64_t cells = dc_brick_size(links->own);
    regions->root = dc_arena_alloc(&device->arena, cells, sizeof(int64_t), &device->error);
    regions->name = dc_arena_alloc(&device->arena, cells, sizeof(double), &device->error);
    DC_TRY(dc_agree_on_device(level->team, device));
    join_cells(regions, system);
    for (int64_t cell = 0; cell < cells; cell++)
        regions->name[cell] = system->idle[cell] || regions->root[cell] != cell
                                  ? NONE
                                  : (double)dc_brick_index(links->own, level->grid.extent, cell);
    for (const dc_link *link = links->list; link < links->list + links->count; link++)
        if (link->conductance > 0)
            regions->name[regions->root[link->cell]] = OPEN;
    while (dc_team_allreduce_integer(level->team, DC_MAX, spread_names(regions, system))) {
    }
    for (int64_t cell = 0; cell < cells; cell++)
        regions->count +=
            regions->name[cell] == (double)dc_brick_index(links->own, level->grid.extent, cell);
    regions->count = dc_team_allreduce_integer(level->team, DC_SUM, regions->count);
    dc_clear(device, DC_STREAM_COMPUTE, level->x, dc_part_field_bytes(&system->part));
    dc_clear(device, DC_STREAM_COMPUTE, level->b, dc_part_field_bytes(&system->part));
    return dc_agree_on_device(level->team, device);
}

/* A sum in fixed point, which no order can change. */
typedef struct {
    __extension__ __int128 sum;
    double name;
    int64_t count;
} tally;

enum { FIXED_BITS = 61 };

static int by_name(const void *a, const void *b) {
    const double first = ((const tally *)a)->name, second = ((const tally *)b)->name;
    return (first > second) - (first < second);
}

static bool is_on_border(dc_brick own, int64_t cell) {
    for (int axis = DC_AXES - 1; axis >= 0; cell /= own.axis[axis--].count) {
        const int64_t place = cell % own.axis[axis].count;
        if (own.axis[axis].count > 1 && (!place || place + 1 == own.axis[axis].count))
            return true;
    }
    return own.axis[0].count == 1 || own.axis[2].count == 1;
}

/* Gives each tally that has a name the totals of all that have that name, on any rank. */
static dc_status merge_tallies(dc_team *team, tally *own, int64_t cells, dc_arena *arena) {
    int64_t first = 0, merged = 0;
    for (int64_t cell = 0; cell < cells; cell++)
        first += own[cell].name >= 0;
    const int64_t count = dc_team_allreduce_integer(team, DC_SUM, first);
    dc_team_exscan(team, &first, 1);
    tally *all = dc_arena_alloc(arena, count, sizeof *all, &team->error);
    if (dc_team_agree(team) || !all)
        return team->error.status;
    for (int64_t cell = 0; cell < cells; cell++)
        if (own[cell].name >= 0)
            all[first++] = own[cell];
    dc_team_allgather_in_place(team, all, count * (int64_t)sizeof *all);
    qsort(all, (size_t)count, sizeof *all, by_name);
    for (int64_t i = 0; i < count; i++)
        if (merged && all[merged - 1].name == all[i].name) {
            all[merged - 1].sum += all[i].sum;
            all[merged - 1].count += all[i].count;
        } else {
            all[merged++] = all[i];
        }
    for (int64_t cell = 0; cell < cells; cell++)
        if (own[cell].name >= 0)
            own[cell] = *(tally *)bsearch(&own[cell], all, (size_t)merged, sizeof *all, by_name);
    return DC_OK;
}

dc_status dc_regions_average(const dc_regions *regions, const dc_poisson_system *system,
                             const double *values, double *means, double *largest) {
    dc_team *team = system->finest->team;
    const dc_grid *grid = &system->finest->grid;
    const dc_brick own = system->links.own;
    const int64_t cells = dc_brick_size(own);
    DC_SCOPED_ARENA(arena);
    tally *tallies = dc_arena_alloc(&arena, cells, sizeof *tallies, &team->error);
    if (dc_team_agree(team) || !tallies)
        return team->error.status;
    *largest = 0;
    for (int64_t cell = 0; cell < cells; cell++)
        if (isfinite(regions->name[regions->root[cell]]))
            *largest = fmax(*largest, fabs(values[cell]));
    *largest = dc_team_allreduce_real(team, DC_MAX, *largest);
    const int shift = *largest > 0 ? FIXED_BITS - ilogb(*largest) : 0;
    /* Only a region that touches a border can go on in another set of cells. */
    const bool all_border = own.axis[1].count == 1 && grid->extent[1] > 1;
    for (int64_t cell = 0; cell < cells; cell++) {
        tally *into = &tallies[regions->root[cell]];
        const double name = regions->name[regions->root[cell]];
        tallies[cell].name = -1;
        if (!isfinite(name))
            continue;
        into->sum += llrint(ldexp(values[cell], shift));
        into->count++;
        into->name = all_border || is_on_border(own, cell) ? name : into->name;
    }
    DC_TRY(merge_tallies(team, tallies, cells, &arena));
    for (int64_t cell = 0; cell < cells; cell++) {
        const tally *found = &tallies[regions->root[cell]];
        means[cell] = found->count ? ldexp((double)found->sum / (double)found->count, -shift) : 0;
    }
    return DC_OK;
}
