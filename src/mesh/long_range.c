#include "mesh/long_range.h"

#include "mesh/aliases.h"
#include "mesh/assign.h"
#include "mpi/agree.h"

#include <stdlib.h>

enum { ENERGY, VIRIAL, TOTALS };

/* On the device, lengths count in 1 / alpha, and weights in the assignment's unit. */
struct dc_long_range {
    dc_mesh mesh;
    dc_assignment assignment;
    dc_influence_job influence;
    dc_twin tallies; /* [TOTALS][DC_MESH_TALLIES] */
};

#define TALLY_BYTES ((int64_t)sizeof(dc_exact_sum[TOTALS][DC_MESH_TALLIES]))

int64_t dc_mesh_size_from(double least) {
    for (int64_t size = 2 * (int64_t)ceil(fmin(fmax(least, 4), 2 * DC_LARGEST_MESH) / 2);;
         size += 2) {
        int64_t rest = size;
        for (int factor = 2; factor <= 5; factor++)
            while (rest % factor == 0)
                rest /= factor;
        if (rest == 1)
            return size;
    }
}

static double longest_side(const dc_long_range_spec *spec) {
    return fmax(spec->box[0], fmax(spec->box[1], spec->box[2]));
}

/* With so many cells along the longest side. Returns the error. */
static double try_mesh(dc_long_range_spec *spec, int64_t cells) {
    for (int axis = 0; axis < 3; axis++)
        spec->mesh[axis] =
            dc_mesh_size_from((double)cells * (spec->box[axis] / longest_side(spec)));
    return dc_long_range_error(spec);
}

static bool choose_mesh(dc_long_range_spec *spec, double error) {
    int64_t coarse = 0, fine = DC_LARGEST_MESH;
    while (fine - coarse > 1) {
        const int64_t middle = (coarse + fine) / 2;
        *(try_mesh(spec, middle) <= error ? &fine : &coarse) = middle;
    }
    return try_mesh(spec, fine) <= error;
}

/* In units of the time for one cell. */
static double cost_of(const dc_long_range_spec *spec) {
    return (double)spec->mesh[0] * (double)spec->mesh[1] * (double)spec->mesh[2] +
           (double)spec->points * pow(spec->order, 3) / 8;
}

bool dc_long_range_choose(dc_long_range_spec *spec, double error) {
    if (spec->order)
        return choose_mesh(spec, error);
    for (int order = DC_LOWEST_LONG_RANGE_ORDER; order <= DC_HIGHEST_LONG_RANGE_ORDER; order++) {
        dc_long_range_spec trial = *spec;
        trial.order = order;
        if (choose_mesh(&trial, error) && (!spec->order || cost_of(&trial) < cost_of(spec)))
            *spec = trial;
    }
    return spec->order;
}

static dc_mesh_spec mesh_spec(const dc_long_range_spec *spec) {
    return (dc_mesh_spec){
        {spec->mesh[0], spec->mesh[1], spec->mesh[2]}, spec->precision, spec->order};
}

dc_memory_need dc_long_range_need(const dc_long_range_spec *spec, int ranks) {
    const dc_mesh_spec shape = mesh_spec(spec);
    const dc_memory_need mesh = dc_mesh_need(&shape, ranks),
                         points =
                             dc_assignment_need(&shape, dc_ceil_div(spec->points, ranks), ranks);
    return (dc_memory_need){mesh.host + points.host + TALLY_BYTES,
                            mesh.device + points.device + TALLY_BYTES};
}

static void check(const dc_long_range_spec *spec, dc_error *error) {
    if (spec->order < DC_LOWEST_LONG_RANGE_ORDER || spec->order > DC_HIGHEST_LONG_RANGE_ORDER)
        dc_error_set(error, DC_REFUSED,
                     "the mesh's splines have the order %d, and must have one from %d to %d",
                     spec->order, DC_LOWEST_LONG_RANGE_ORDER, DC_HIGHEST_LONG_RANGE_ORDER);
    for (int axis = 0; axis < 3; axis++)
        if (spec->mesh[axis] < 2 || spec->mesh[axis] > DC_LARGEST_MESH)
            dc_error_set(error, DC_REFUSED,
                         "the mesh has %g cells along an axis, and must have from 2 to %d",
                         (double)spec->mesh[axis], DC_LARGEST_MESH);
    if (!(spec->magnitudes >= 0 && spec->magnitudes < 1e300))
        dc_error_set(error, DC_REFUSED,
                     "the masses or charges add up to %g, which the mesh cannot hold",
                     spec->magnitudes);
}

static void prepare_influence(dc_long_range *sum, const dc_long_range_spec *spec) {
    DC_SCOPED_ARENA(arena);
    dc_device *device = sum->mesh.device;
    double volume = 1;
    sum->influence = (dc_influence_job){sum->mesh.layout, sum->mesh.cells};
    for (int axis = 0; axis < 3; axis++) {
        const int64_t count = spec->mesh[axis] / 2 + 1;
        dc_influence_row *rows = dc_arena_alloc(&arena, count, sizeof *rows, &device->error);
        if (!rows)
            return;
        dc_tabulate_influence(spec, axis, rows);
        void *copy = dc_device_alloc(device, DC_DEVICE_MEMORY, count * (int64_t)sizeof *rows);
        dc_copy_staged(device, DC_UPLOAD, copy, rows, count * (int64_t)sizeof *rows,
                       DC_STAGING_BYTES);
        sum->influence.rows[axis] = copy;
        volume *= spec->alpha * spec->box[axis];
    }
    sum->influence.factor = 4 * M_PI / volume;
    sum->influence.of_mean = -M_PI / volume;
}

dc_status dc_long_range_create(dc_team *team, dc_device *device, const dc_long_range_spec *spec,
                               dc_long_range **made) {
    dc_long_range *sum = *made = calloc(1, sizeof *sum);
    if (!sum)
        dc_error_set(&team->error, DC_FAILED, "out of memory for the mesh");
    check(spec, &team->error);
    if (dc_team_agree(team) || !sum)
        return team->error.status;
    const dc_mesh_spec shape = mesh_spec(spec);
    DC_TRY(dc_mesh_create(team, device, &shape, &sum->mesh));
    DC_TRY(dc_assignment_create(&sum->mesh, spec->box, spec->magnitudes, &sum->assignment));
    dc_assign_job *job = &sum->assignment.job;
    job->potential_unit = job->weight_unit * spec->alpha;
    job->own_potential = M_2_SQRTPI * spec->alpha;
    dc_find_self_potential(spec, job);
    prepare_influence(sum, spec);
    sum->tallies = dc_twin_create(device, TALLY_BYTES);
    return dc_agree_on_device(team, device);
}

void dc_long_range_free(dc_long_range *sum) {
    if (sum)
        dc_mesh_free(&sum->mesh);
    free(sum);
}

static dc_status fetch_totals(dc_long_range *sum, dc_long_range_totals *totals) {
    const dc_assign_job *job = &sum->assignment.job;
    dc_twin_fetch(sum->mesh.device, sum->tallies, TALLY_BYTES);
    DC_TRY(dc_agree_on_device(sum->mesh.team, sum->mesh.device));
    dc_exact_sum *tallies = sum->tallies.host, sums[TOTALS] = {0};
    for (int i = 0; i < TOTALS * DC_MESH_TALLIES; i++) {
        dc_sum_carry(&tallies[i]);
        dc_sum_merge(&sums[i / DC_MESH_TALLIES], &tallies[i]);
    }
    dc_team_sum_exactly(sum->mesh.team, sums, TOTALS);
    totals->energy = dc_sum_value(&sums[ENERGY]);
    totals->virial = dc_sum_value(&sums[VIRIAL]) * job->weight_unit * job->potential_unit;
    return DC_OK;
}

dc_status dc_long_range_add(dc_long_range *sum, const dc_mesh_points *points,
                            const dc_mesh_results *results, dc_long_range_totals *totals) {
    dc_device *device = sum->mesh.device;
    dc_assignment *assignment = &sum->assignment;
    dc_exact_sum(*tallies)[DC_MESH_TALLIES] = sum->tallies.device;
    assignment->job.results = *results;
    assignment->job.energy = totals ? tallies[ENERGY] : NULL;
    sum->influence.virial = totals ? tallies[VIRIAL] : NULL;
    if (totals)
        dc_clear(device, DC_STREAM_COMPUTE, tallies, TALLY_BYTES);
    dc_assignment_begin(assignment, 0);
    DC_TRY(dc_assignment_add(assignment, points));
    dc_assignment_transform(assignment);
    DC_LAUNCH(device, DC_STREAM_COMPUTE, mesh_influence, &sum->influence);
    dc_mesh_backward(&sum->mesh);
    DC_TRY(dc_assignment_interpolate(assignment));
    return totals ? fetch_totals(sum, totals) : DC_OK;
}
