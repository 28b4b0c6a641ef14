#include "grids/wave/step.h"

#include "grids/wave/accuracy.h"

double dc_wave_limit(const dc_field_problem *problem) {
    /* The shortest mode changes its sign from cell to cell, so only the odd distances see it. */
    double stiffness = 0, shortest_mode = 0;
    for (int axis = 0; axis < DC_AXES; axis++)
        stiffness += pow(dc_grid_flow_spacing(&problem->grid, axis), -2);
    /* Where the density varies, a long spring may be as stiff as the short ones along it, and a
     * short one up to twice as stiff for its heavier cell as in an even medium. */
    const dc_quantity *density = &problem->quantity[DC_DENSITY];
    const bool uneven = density->most > density->least;
    for (int distance = 1; distance <= problem->reach; distance += 2)
        shortest_mode +=
            dc_stencil_weight(problem->reach, distance) * (uneven ? distance * distance : 1);
    stiffness *= uneven ? 2 / (1 + density->least / density->most) : 1;
    return 1 / (problem->quantity[DC_MEDIUM].most * sqrt(stiffness * shortest_mode));
}

dc_wave_job dc_wave_job_of(const dc_field_problem *problem, const dc_storage *storage, double dt) {
    const dc_grid *grid = &problem->grid;
    const dc_quantity *speed = &problem->quantity[DC_MEDIUM];
    dc_wave_job job = {problem->precision, problem->reach, grid->dimensions == 3,
                       .blend = {0, 0, 1}};
    for (int axis = 0; axis < DC_AXES; axis++) {
        const double courant =
            (speed->is_field ? 1 : speed->number) * dt / dc_grid_flow_spacing(grid, axis);
        for (int j = 0; j < problem->reach; j++)
            job.weight[axis][j] = courant * courant * dc_stencil_weight(problem->reach, j + 1);
        job.extent[axis] = storage->extent[axis];
        job.active.axis[axis] = dc_grid_active(grid, axis);
    }
    job.active = dc_storage_brick(storage, job.active);
    return job;
}

static void on_active_cells(dc_device *device, dc_wave_operation operation, dc_wave_job job) {
    job.region = dc_brick_overlap(job.region, job.active);
    if (dc_brick_size(job.region))
        DC_LAUNCH(device, DC_STREAM_COMPUTE, wave_edge, &(dc_wave_edge_job){job, operation});
}

void dc_wave_mark_walls(dc_device *device, dc_wave_job job) {
    job.out = (void *)job.speed;
    on_active_cells(device, DC_WAVE_MARK, job);
}

static void beyond_fixed_faces(dc_device *device, dc_wave_operation operation, dc_wave_job job) {
    job.region = dc_brick_overlap(job.region, job.active);
    for (int axis = 0; axis < DC_AXES && dc_brick_size(job.region); axis++) {
        const dc_range read = dc_range_grown(job.region.axis[axis], job.reach);
        dc_wave_edge_job edge = {job, operation, axis};
        edge.wave.region.axis[axis].count = 1;
        if (dc_range_overlap(read, dc_range_grown(job.active.axis[axis], 1)).count < read.count)
            DC_LAUNCH(device, DC_STREAM_COMPUTE, wave_edge, &edge);
    }
}

void dc_wave_reflect(dc_device *device, dc_wave_job job) {
    job.out = (void *)job.in;
    beyond_fixed_faces(device, DC_WAVE_REFLECT, job);
}

void dc_wave_mirror_density(dc_device *device, dc_wave_job job) {
    job.out = (void *)job.density;
    beyond_fixed_faces(device, DC_WAVE_MIRROR, job);
}

void dc_wave_step(const dc_layers *layers, dc_wave_job job) {
    dc_device *device = layers->part->device;
    DC_LAUNCH(device, DC_STREAM_COMPUTE, wave_step, &job);
    if (job.density)
        on_active_cells(device, DC_WAVE_WEIGH, job);
    if (dc_has_walls(layers->problem))
        on_active_cells(device, DC_WAVE_BOUNCE, job);
    if (layers->problem->absorbing_width)
        dc_layers_absorb(layers, job);
}
