#include "grids/poisson/hierarchy.h"

#include "grids/poisson/coarsen.h"
#include "mpi/agree.h"

/* A block with fewer cells spends longer on its halo than on computing. The blocks that are joined
 * take memory on one rank, so beside a small finest block a card accepts smaller ones. */
static int64_t fewest_cells(const dc_grid *finest, bool on_gpu) {
    const int64_t own = dc_grid_cells(finest) / dc_grid_blocks(finest);
    return on_gpu ? dc_max(65536, dc_min(300000, own / 16)) : 4096;
}

typedef struct {
    dc_level *level; /* the last so far */
    const double *weight;
    dc_coarse_axis coarse_axes[DC_AXES];
    double *defect;
    int64_t defect_size;
} builder;

static bool is_varied(const dc_level *level) {
    return level->form & DC_POISSON_VARIED;
}

static int64_t table_size(const dc_storage *storage) {
    return 2 * (storage->extent[0] + storage->extent[1] + storage->extent[2]);
}

static void tabulate_faces(const builder *builder, dc_level *level) {
    const dc_storage *storage = &level->storage;
    const int64_t bytes = table_size(storage) * (int64_t)sizeof(double);
    double *pinned = dc_device_alloc(level->device, DC_PINNED_MEMORY, bytes);
    double *tables = dc_device_alloc(level->device, DC_DEVICE_MEMORY, bytes);
    for (int64_t axis = 0, at = 0; axis < DC_AXES && tables; at += 2 * storage->extent[axis++]) {
        const dc_coarse_axis *coarse = &builder->coarse_axes[axis];
        const dc_range used = dc_range_grown(storage->own.axis[axis], 1);
        const int64_t count = storage->extent[axis];
        for (int64_t i = 0; i < count; i++) {
            const int64_t cell = storage->origin[axis] + i;
            const int64_t gap = dc_range_holds(used, cell) ? dc_cell_gap(coarse, cell) : 0;
            pinned[at + i] = gap ? builder->weight[axis] / (double)gap : 0;
            pinned[at + count + i] = dc_range_holds(used, cell) ? dc_cell_width(coarse, cell) : 0;
        }
        level->matrix.face[axis] = tables + at;
        level->matrix.width[axis] = tables + at + count;
    }
    dc_upload(level->device, DC_STREAM_COMPUTE, tables, pinned, bytes);
}

/* Computes the level's conductances along an axis with the job. They stay 0 where there is no
 * face. */
static void make_faces(dc_level *level, int axis, dc_poisson_job job) {
    const dc_grid *grid = &level->grid;
    job.region = dc_brick_of(grid->extent);
    job.region.axis[axis].count -= grid->extent[axis] == 1 || grid->face[axis][0] != DC_PERIODIC;
    job.out = (double *)level->matrix.face[axis];
    dc_level_run(level, job);
    dc_halo_fill(&level->halo, job.out);
}

void dc_make_finest_faces(dc_level *level, int axis, double weight) {
    dc_halo_fill(&level->halo, level->x);
    level->axis = axis;
    dc_poisson_job job = dc_level_job(level, DC_POISSON_HARMONIC, level->x, NULL, NULL);
    job.factor = weight;
    make_faces(level, axis, job);
}

/* A coarse cell takes the leaks as it takes a residual, which keeps their sum. */
void dc_restrict_leaks(dc_level *level) {
    for (; level->next && level->form & DC_POISSON_LEAKS; level = level->next)
        dc_level_restrict(level, (double *)level->matrix.leak, (double *)level->next->matrix.leak);
}

static void halve_faces(const dc_level *level) {
    const double *const *face = level->matrix.face;
    make_faces(level->next, level->axis,
               dc_level_job(level, DC_POISSON_IN_SERIES, face[level->axis], NULL, NULL));
    for (int other = 0; other < DC_AXES; other++) {
        dc_poisson_job job = dc_level_job(level, DC_POISSON_IN_PARALLEL, face[other], NULL, NULL);
        job.other_axes = 1 << other;
        job.factor = dc_level_neighbour_share(level);
        if (other != level->axis && dc_grid_has_axis(&level->grid, other))
            make_faces(level->next, other, job);
    }
}

static dc_status agglomerate_faces(dc_level *level) {
    dc_level *next = level->next;
    const dc_halo_spec there = {&level->grid, 1, DC_DOUBLE, 1, &next->grid},
                       back = {&next->grid, 1, DC_DOUBLE, 1, &level->grid};
    DC_TRY(dc_halo_create(&level->to_next, level->team, level->device, there));
    for (int axis = 0; axis < DC_AXES; axis++)
        if (is_varied(level) && dc_grid_has_axis(&level->grid, axis)) {
            dc_halo_redistribute(&level->to_next, level->matrix.face[axis],
                                 (double *)next->matrix.face[axis]);
            dc_halo_fill(&next->halo, (double *)next->matrix.face[axis]);
        }
    return dc_halo_create(&level->from_next, level->team, level->device, back);
}

static dc_status add_level(builder *builder, const dc_grid *grid) {
    dc_level *level = builder->level;
    level->next = dc_level_create(level->team, level->device, grid, level->form);
    if (!level->next)
        return level->team->error.status;
    builder->level = level->next;
    level->next->previous = level;
    level->next->sums = level->sums;
    if (!is_varied(level))
        tabulate_faces(builder, level->next);
    else if (!level->agglomerates)
        halve_faces(level);
    return level->agglomerates ? agglomerate_faces(level) : DC_OK;
}

static void attach_defect(builder *builder) {
    dc_level *level = builder->level;
    if (!builder->defect || level->storage.size > builder->defect_size) {
        builder->defect = dc_level_field(level);
        builder->defect_size = level->storage.size;
    }
    level->defect = builder->defect;
}

static dc_status halve(builder *builder, int axis, int64_t fewest, bool relaxes) {
    dc_team *team = builder->level->team;
    dc_grid grid = builder->level->grid;
    builder->level->agglomerates = dc_agglomerate(&grid, axis, fewest);
    if (builder->level->agglomerates)
        DC_TRY(add_level(builder, &grid));
    dc_level *level = builder->level;
    if (relaxes)
        attach_defect(builder);
    int64_t *cuts =
        dc_arena_alloc(&level->device->arena, grid.parts[axis] + 1, sizeof *cuts, &team->error);
    DC_TRY(dc_team_agree(team));
    level->axis = axis;
    level->short_interval = dc_halve_axis(&builder->coarse_axes[axis]);
    dc_halve_blocks(&grid, axis, &builder->coarse_axes[axis], cuts);
    return add_level(builder, &grid);
}

/* Returns the axes to halve next, as bits. Layers that a level no longer resolves conduct far
 * better along than across, so if k is a field the coupling is measured again on each level. Each
 * axis then also gets its own relaxation, which halves the cycles for slanted layers. */
static int choose_axes(const builder *builder) {
    dc_level *level = builder->level;
    const int halvable = dc_halvable_axes(&level->grid);
    double strength[DC_AXES];
    dc_uniform_coupling(&level->grid, builder->coarse_axes, strength);
    for (int axis = 0; axis < DC_AXES && is_varied(level); axis++) {
        level->axis = axis;
        dc_poisson_job job = dc_level_job(level, DC_POISSON_SHARE, NULL, NULL, NULL);
        job.other_axes = halvable;
        if (halvable >> axis & 1)
            strength[axis] = dc_level_sum(level, job, &(double){1});
    }
    return dc_strong_axes(&level->grid, strength, is_varied(level));
}

dc_status dc_hierarchy_build(dc_level *finest, const double weight[DC_AXES]) {
    builder builder = {finest, weight};
    for (int axis = 0; axis < DC_AXES; axis++)
        builder.coarse_axes[axis] = dc_coarse_axis_of(&finest->grid, axis);
    if (!is_varied(finest))
        tabulate_faces(&builder, finest);
    const int64_t fewest = fewest_cells(&finest->grid, !dc_is_cpu(finest->device));
    /* One relaxation serves all the strong axes, which are then halved in turn. */
    for (int axes; (axes = choose_axes(&builder));)
        for (int axis = 0; axis < DC_AXES; axis++)
            if (axes >> axis & 1)
                DC_TRY(halve(&builder, axis, builder.level == finest ? 0 : fewest,
                             !(axes & ((1 << axis) - 1))));
    dc_restrict_leaks(finest);
    return dc_agree_on_device(finest->team, finest->device);
}

/* Returns the bytes of one field. */
static int64_t add_need(dc_memory_need *need, const dc_grid *grid, int varied) {
    const dc_storage storage = dc_grid_storage(grid, 0, 1);
    const int64_t bytes = storage.size * (int64_t)sizeof(double);
    const int64_t tables = varied ? 0 : table_size(&storage) * (int64_t)sizeof(double);
    const dc_memory_need halo = dc_halo_need(&storage, DC_DOUBLE);
    const bool alone = dc_grid_blocks(grid) == 1;
    need->host += tables + (alone ? 0 : halo.host);
    need->device += tables + (alone ? 0 : halo.device) + (2 + varied) * bytes;
    return bytes;
}

dc_memory_need dc_hierarchy_need(dc_grid grid, int varied, bool on_gpu) {
    dc_memory_need need = {0};
    const int64_t on_coarse_levels = fewest_cells(&grid, on_gpu);
    const int64_t defect = add_need(&need, &grid, varied);
    need.device += defect;
    dc_coarse_axis coarse_axes[] = {dc_coarse_axis_of(&grid, 0), dc_coarse_axis_of(&grid, 1),
                                    dc_coarse_axis_of(&grid, 2)};
    for (int64_t fewest = 0; dc_halvable_axes(&grid); fewest = on_coarse_levels) {
        double strength[DC_AXES];
        dc_uniform_coupling(&grid, coarse_axes, strength);
        const int axis = __builtin_ctz((unsigned)dc_strong_axes(&grid, strength, true));
        if (dc_agglomerate(&grid, axis, fewest)) {
            const int64_t bytes = add_need(&need, &grid, varied);
            need.host += 2 * bytes; /* the buffers, there and back */
            need.device += (2 + (bytes > defect)) * bytes;
        }
        dc_halve_axis(&coarse_axes[axis]);
        grid.extent[axis] = coarse_axes[axis].extent;
        add_need(&need, &grid, varied);
    }
    return need;
}
