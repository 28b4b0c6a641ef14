#include "grids/sample_view.h"

/* A browser's textures are limited along each axis. */
enum { MOST_BINS = 2048 };

static const dc_grid_part *part_of(const dc_field_sampler *sampler) {
    return sampler->implicit ? &sampler->implicit->solver.system.part : &sampler->march->part;
}

static void take(void *workload, double reached, double *values) {
    dc_field_sampler *sampler = workload;
    sampler->job.field = sampler->implicit ? sampler->implicit->solver.u
                                           : dc_march_field(sampler->march, DC_FIELD_NOW);
    sampler->job.values = values;
    if (dc_brick_size(sampler->job.own))
        DC_LAUNCH(part_of(sampler)->device, DC_STREAM_COMPUTE, view_bin, &sampler->job);
}

void dc_field_sampler_attach(dc_field_sampler *sampler, dc_live *live) {
    if (!live->points)
        return;
    const dc_grid *grid = &sampler->march->problem->grid;
    const dc_grid_part *part = part_of(sampler);
    dc_bin_job *job = &sampler->job;
    *job = (dc_bin_job){.precision = part->precision, .own = part->storage.own};
    for (int axis = 0; axis < DC_AXES; axis++) {
        job->cells[axis] = grid->extent[axis];
        job->bins[axis] = dc_min(grid->extent[axis], MOST_BINS);
        job->origin[axis] = part->storage.origin[axis];
        job->extent[axis] = part->storage.extent[axis];
    }
    while (dc_bin_count(job) > DC_VALUES_PER_POINT * live->points) {
        const int longer = job->bins[1] > job->bins[0];
        job->bins[job->bins[2] > job->bins[longer] ? 2 : longer]--;
    }
    json_t *shape = json_array(), *cells = json_array(), *spacing = json_array();
    for (int named = 0; named < grid->dimensions; named++) {
        const int axis = dc_grid_axis(grid, named);
        json_array_append_new(shape, json_integer(job->bins[axis]));
        json_array_append_new(cells, json_integer(job->cells[axis]));
        json_array_append_new(spacing, json_real(grid->spacing[axis]));
    }
    live->sampler = (dc_sampler){sampler, part->device, dc_bin_count(job), take,
                                 json_pack("{s:s, s:o, s:o, s:o}", "kind", "field", "shape", shape,
                                           "cells", cells, "spacing", spacing)};
}
