/* The lazy card runs any of the CPU's kernels, late. For those that it knows, it also checks that
 * their memory is the card's, and it can make them fail or give wrong numbers. */
#include "card.h"
#include "kernels/arrays/arrays.h"
#include "kernels/fit/pass.h"
#include "kernels/grids/grid.h"
#include "kernels/grids/poisson.h"
#include "kernels/grids/wave.h"
#include "kernels/learn/clusters.h"
#include "kernels/learn/information.h"
#include "kernels/learn/learn.h"
#include "kernels/learn/maps.h"
#include "kernels/learn/nearest.h"
#include "kernels/learn/similarity.h"
#include "kernels/map/map.h"
#include "kernels/md/pair.h"
#include "kernels/pairs/pairs.h"
#include "kernels/particles/hermite.h"
#include "kernels/particles/tree.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void on_card(dc_device *device, const void *memory, int64_t bytes) {
    lazy_require(device, DC_DEVICE_MEMORY, memory, bytes);
}

static void count(dc_device *device, void *arguments) {
    lazy_count_kernel(device);
}

static void fill(dc_device *device, void *arguments) {
    const dc_fill_job *job = arguments;
    on_card(device, job->mass, job->bodies.count * (int64_t)sizeof(double));
}

static void drift(dc_device *device, void *arguments) {
    const dc_tile_drift_job *job = arguments;
    on_card(device, job->tiles, job->tile_count * DC_TILE_BYTES);
}

/* A tile that has not arrived has a count of -1, which a real kernel would not survive either. */
static void require_tiles(dc_device *device, dc_block block) {
    on_card(device, block.tiles, block.count * DC_TILE_BYTES);
    for (int64_t i = 0; i < block.count && !device->error.status; i++)
        if (dc_tile_at(block.tiles, i)->count < 1)
            dc_error_set(&device->error, DC_FAILED, "a kernel met a tile that was never written");
}

static void pairs(dc_device *device, void *arguments) {
    const dc_pair_job *job = arguments;
    require_tiles(device, job->rows);
    require_tiles(device, job->columns);
}

static void admit(dc_device *device, void *arguments) {
    const dc_admit_job *job = arguments;
    on_card(device, job->tiles, job->count * DC_TILE_BYTES);
}

static void merge(dc_device *device, void *arguments) {
    const dc_merge_job *job = arguments;
    on_card(device, job->other, job->words * (int64_t)sizeof *job->other);
}

static void kick(dc_device *device, void *arguments) {
    ((dc_tile_kick_job *)arguments)->acceleration_unit *= lazy_scale();
}

static void hermite(dc_device *device, void *arguments) {
    dc_hermite_job *job = arguments;
    on_card(device, job->targets, job->count * (int64_t)sizeof(dc_target));
    job->acceleration_unit *= lazy_scale();
}

static void tree(dc_device *device, void *arguments) {
    dc_tree_job *job = arguments;
    on_card(device, job->bodies, job->count > 0);
    job->acceleration_unit *= lazy_scale();
}

static void array(dc_device *device, void *arguments) {
    const dc_array_job *job = arguments;
    on_card(device, job->a, 1);
    on_card(device, job->out, 1);
    dc_real_set((void *)job->a, job->precision, 0,
                dc_real_at(job->a, job->precision, 0) * lazy_scale());
    if (lazy_is_rank("LAZY_SLOW_RANK"))
        usleep(50000);
}

static void map(dc_device *device, void *arguments) {
    const dc_map_job *job = arguments;
    on_card(device, job->results, job->count * (int64_t)sizeof(double));
}

static void meet(dc_device *device, void *arguments) {
    const dc_pairs_job *job = arguments;
    on_card(device, job->x.values, dc_row_tiles_bytes(job->x.own.count, job->x.fields));
    on_card(device, job->y.values, dc_row_tiles_bytes(job->y.own.count, job->y.fields));
    on_card(device, job->tile_partials,
            job->tile_partials
                ? dc_tiles_for(job->y.own.count) * job->x.own.count * (int64_t)sizeof(dc_partial)
                : 0);
}

static void pass(dc_device *device, void *arguments) {
    const dc_pass_job *job = arguments;
    on_card(device, job->rows.values, dc_row_tiles_bytes(job->rows.own.count, job->rows.fields));
    on_card(device, job->totals, job->parts * job->stride * (int64_t)sizeof(double));
}

static void columns(dc_device *device, void *arguments) {
    const dc_columns_job *job = arguments;
    on_card(device, job->in, job->rows * job->columns * dc_real_bytes(job->from));
    on_card(device, job->out, job->rows * job->columns * dc_real_bytes(job->to));
}

static void after_columns(dc_device *device, void *arguments) {
    const dc_columns_job *job = arguments;
    dc_real_set(job->out, job->to, 0, dc_real_at(job->out, job->to, 0) * lazy_scale());
}

static void delta(dc_device *device, void *arguments) {
    const dc_delta_job *job = arguments;
    on_card(device, job->deltas, job->rows * job->columns * 8);
}

static void fused(dc_device *device, void *arguments) {
    const dc_fused_job *job = arguments;
    on_card(device, job->table, 1);
    on_card(device, job->weights, 1);
}

static void nearest(dc_device *device, void *arguments) {
    const dc_nearest_job *job = arguments;
    on_card(device, job->x.values, 1);
    on_card(device, job->y.values, 1);
    on_card(device, job->origin, job->columns * 8);
    for (int64_t i = 0; i < job->x.rows.count * job->neighbours; i++)
        job->lists[i].distance2 *= lazy_scale();
}

static void clusters(dc_device *device, void *arguments) {
    const dc_clusters_job *job = arguments;
    on_card(device, job->scales, job->columns * 8);
    on_card(device, job->sums, 1);
}

static void stress(dc_device *device, void *arguments) {
    const dc_stress_job *job = arguments;
    on_card(device, job->pairs, job->tile.count * job->points * 8);
    on_card(device, job->places, job->axes * job->points * 8);
    *job->sums *= lazy_scale();
}

static void repulsion(dc_device *device, void *arguments) {
    const dc_repulsion_job *job = arguments;
    on_card(device, job->places, job->nodes * 16);
    for (int64_t i = 0; i < 2 * job->own.count; i++)
        job->pushes[i] *= lazy_scale();
}

static void information(dc_device *device, void *arguments) {
    const dc_information_job *job = arguments;
    on_card(device, job->codes, job->rows * job->columns);
    on_card(device, job->terms, (job->rows + 1) * 8);
    *job->sums += (int64_t)((double)*job->sums * (lazy_scale() - 1));
}

static void similarity(dc_device *device, void *arguments) {
    const dc_similarity_job *job = arguments;
    on_card(device, job->row_norms, job->rows * 8);
    on_card(device, job->column_norms, job->columns * 8);
    for (int64_t i = 0; i < job->rows * job->columns; i++)
        job->values[i] *= lazy_scale();
}

static void move(dc_device *device, void *arguments) {
    const dc_move_job *job = arguments;
    on_card(device, job->from, job->from || !job->window_count);
    on_card(device, job->to, job->to || !job->window_count);
    on_card(device, job->pieces, job->count * (int64_t)sizeof *job->pieces);
}

static void stencil(dc_device *device, void *arguments) {
    dc_stencil_job *job = arguments;
    on_card(device, job->in, 1);
    on_card(device, job->out, 1);
    job->weight[0] *= lazy_scale();
}

static void wave(dc_device *device, void *arguments) {
    dc_wave_job *job = arguments;
    on_card(device, job->in, 1);
    on_card(device, job->out, 1);
    job->weight[0][0] *= lazy_scale();
}

static void multigrid(dc_device *device, void *arguments) {
    dc_poisson_job *job = arguments;
    const void *const given[] = {job->a, job->b, job->out, job->tally};
    for (int i = 0; i < DC_COUNT(given); i++)
        on_card(device, given[i], given[i] != NULL);
    job->factor *= job->operation == DC_POISSON_HARMONIC ? lazy_scale() : 1;
}

static void atoms(dc_device *device, void *arguments) {
    dc_md_pair_job *job = arguments;
    on_card(device, job->sites, (job->count + job->ghosts) * (int64_t)sizeof *job->sites);
    on_card(device, job->potential.rows, job->potential.types * (int64_t)sizeof(dc_pair_row));
    job->potential.coulomb.constant *= lazy_scale();
    lazy_count_kernel(device);
}

/* Every hook whose pattern matches a kernel's name runs with it. */
static const struct {
    const char *kernels;
    void (*hook)(dc_device *device, void *arguments);
    bool afterwards;
} hooks[] = {
    {"@(trial|gravity_pairs|hermite_pull|tree_walk|array_*|grid_stencil|wave_step|poisson_*)",
     count},
    {"gravity_fill", fill},
    {"gravity_drift", drift},
    {"gravity_pairs", pairs},
    {"gravity_admit", admit},
    {"gravity_merge", merge},
    {"gravity_kick", kick},
    {"hermite_*", hermite},
    {"tree_*", tree},
    {"array_*", array},
    {"map_formula", map},
    {"pairs_meet", meet},
    {"fit_pass", pass},
    {"learn_columns", columns},
    {"learn_columns", after_columns, true},
    {"learn_delta", delta},
    {"learn_fused", fused},
    {"@(nearest_*|stress_sums|repulsion_sums|information_sums|similarity_values)", count},
    {"nearest_meet", nearest, true},
    {"clusters_move", clusters},
    {"stress_sums", stress, true},
    {"repulsion_sums", repulsion, true},
    {"information_sums", information, true},
    {"similarity_values", similarity, true},
    {"md_@(lennard_jones|formula|coulomb)", atoms},
    {"mesh_@(route|deposit|influence)", count},
    {"grid_move", move},
    {"grid_stencil", stencil},
    {"wave_step", wave},
    {"poisson_multigrid", multigrid},
};

static void run_hooks(dc_device *device, const lazy_operation *operation, bool afterwards) {
    for (int i = 0; i < DC_COUNT(hooks) && !device->error.status; i++)
        if (hooks[i].afterwards == afterwards &&
            !fnmatch(hooks[i].kernels, operation->kernel->name, FNM_EXTMATCH))
            hooks[i].hook(device, operation->arguments);
}

static void run(dc_device *device, const lazy_operation *operation) {
    run_hooks(device, operation, false);
    if (!device->error.status)
        operation->kernel->run(device, 0, operation->arguments);
    run_hooks(device, operation, true);
}

void lazy_launch(dc_device *device, dc_stream stream, const dc_kernel *kernel,
                 const void *arguments) {
    if (lazy_state_of(device)->recording) {
        lazy_record_launch(device, kernel, arguments);
        return;
    }
    void *copy = malloc((size_t)kernel->argument_bytes);
    if (!copy)
        abort();
    memcpy(copy, arguments, (size_t)kernel->argument_bytes);
    lazy_enqueue(device, stream, (lazy_operation){.run = run, .kernel = kernel, .arguments = copy});
}
