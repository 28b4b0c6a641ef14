#include "mesh/assign.h"

#include "mpi/agree.h"

#include <inttypes.h>

/* Of a record's place in double. With the largest mesh's cell they fill 62 bits. */
enum { DOUBLE_FRACTION_BITS = 48 };

static int64_t record_bytes(dc_precision precision) {
    return DC_RECORD_WORDS * dc_real_bytes(precision);
}

dc_memory_need dc_assignment_need(const dc_mesh_spec *spec, int64_t points, int ranks) {
    const int64_t records = points * record_bytes(spec->precision);
    if (ranks == 1)
        return (dc_memory_need){0, records};
    return (dc_memory_need){2 * records, 2 * records + points * (int64_t)sizeof(uint32_t)};
}

dc_status dc_assignment_create(dc_mesh *mesh, const double box[3], double magnitudes,
                               dc_assignment *assignment) {
    dc_team *team = mesh->team;
    dc_device *device = mesh->device;
    *assignment = (dc_assignment){mesh, {mesh->layout, mesh->order}};
    dc_assign_job *job = &assignment->job;
    int exponent;
    frexp(magnitudes, &exponent);
    job->weight_unit = ldexp(1, exponent);
    job->cells = mesh->cells;
    job->fraction_bits = mesh->layout.precision == DC_SINGLE ? 31 : DOUBLE_FRACTION_BITS;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t size = mesh->layout.size[axis];
        job->box[axis] = box[axis];
        job->cells_per_length[axis] = (double)size / box[axis];
        while (mesh->layout.precision == DC_SINGLE && size << job->fraction_bits > INT64_C(1) << 32)
            job->fraction_bits--;
    }
    if (team->size > 1) {
        const int64_t bytes = team->size * (int64_t)sizeof(int64_t);
        assignment->exchange = dc_exchange_create(
            team, device,
            (dc_exchange_spec){DC_EXCHANGE_NAME("mesh points"), .for_alltoallv = true});
        assignment->counts = dc_twin_create(device, bytes);
        assignment->starts = dc_twin_create(device, bytes);
        assignment->sent = dc_arena_alloc(&mesh->arena, 1, bytes, &team->error);
        assignment->received = dc_arena_alloc(&mesh->arena, 1, bytes, &team->error);
        job->counts = assignment->counts.device;
        job->starts = assignment->starts.device;
    }
    return dc_agree_on_device(team, device);
}

/* Of so many planes, with numbers of that width. */
static int64_t plane_bytes(const dc_mesh *mesh, int64_t planes, int64_t width) {
    return planes * dc_plane_reals(&mesh->layout) * width;
}

void dc_assignment_begin(dc_assignment *assignment, double shift) {
    const dc_mesh *mesh = assignment->mesh;
    const int64_t planes = mesh->layout.x.count + dc_margin_planes(&mesh->layout, mesh->order);
    assignment->job.offset = shift + 1 - mesh->order / 2.0;
    dc_clear(mesh->device, DC_STREAM_COMPUTE, mesh->cells,
             plane_bytes(mesh, planes, sizeof(int64_t)));
}

/* The records that leave lie first, then those that stay, and then those that arrive. */
static dc_status plan_routes(dc_assignment *assignment) {
    dc_team *team = assignment->mesh->team;
    dc_device *device = assignment->mesh->device;
    dc_assign_job *job = &assignment->job;
    const int64_t count = job->points.count, bytes = team->size * (int64_t)sizeof(int64_t);
    if (count > UINT32_MAX)
        dc_error_set(&team->error, DC_FAILED,
                     "the mesh takes %" PRIu32 " points from one rank; use more ranks", UINT32_MAX);
    job->slots = dc_buffer_fit(device, &assignment->slots, count * (int64_t)sizeof *job->slots);
    dc_clear(device, DC_STREAM_COMPUTE, job->counts, bytes);
    if (count)
        DC_LAUNCH(device, DC_STREAM_COMPUTE, mesh_route, job);
    dc_twin_fetch(device, assignment->counts, bytes);
    DC_TRY(dc_agree_on_device(team, device));
    const int64_t *counts = assignment->counts.host;
    int64_t *starts = assignment->starts.host, leaving = 0;
    for (int rank = 0; rank < team->size; rank++) {
        starts[rank] = leaving;
        leaving += assignment->sent[rank] = rank == team->rank ? 0 : counts[rank];
    }
    starts[team->rank] = leaving;
    dc_twin_send(device, assignment->starts, bytes);
    const int64_t arriving = dc_team_alltoall(team, assignment->sent, assignment->received);
    job->held = (dc_range){leaving, count - leaving + arriving};
    return DC_OK;
}

/* Sends the records that leave, or the results of those that arrived. */
static dc_status trade_records(dc_assignment *assignment, bool back) {
    const dc_assign_job *job = &assignment->job;
    if (job->layout.ranks == 1)
        return DC_OK;
    const int64_t bytes = record_bytes(job->layout.precision), own = job->points.count;
    char *memory[] = {job->records, job->records ? (char *)job->records + own * bytes : NULL};
    const int64_t *counts[] = {assignment->sent, assignment->received};
    dc_exchange_offer(&assignment->exchange, DC_STREAM_COMPUTE, memory[back],
                      (back ? dc_range_end(job->held) - own : job->held.first) * bytes);
    return dc_exchange_alltoallv(&assignment->exchange, DC_STREAM_COMPUTE,
                                 (dc_alltoallv_counts){1, &bytes, counts[back], counts[!back]},
                                 memory[!back]);
}

dc_status dc_assignment_add(dc_assignment *assignment, const dc_mesh_points *points) {
    dc_device *device = assignment->mesh->device;
    dc_assign_job *job = &assignment->job;
    job->points = *points;
    job->held = (dc_range){0, points->count};
    if (job->layout.ranks > 1)
        DC_TRY(plan_routes(assignment));
    job->records = dc_buffer_fit(device, &assignment->records,
                                 dc_range_end(job->held) * record_bytes(job->layout.precision));
    if (points->count)
        DC_LAUNCH(device, DC_STREAM_COMPUTE, mesh_pack, job);
    DC_TRY(trade_records(assignment, false));
    if (job->held.count)
        DC_LAUNCH(device, DC_STREAM_COMPUTE, mesh_deposit, job);
    return DC_OK;
}

/* Sends a margin's worth of planes to the holder so many places on, and gets as many. */
static void pass_margin(dc_mesh *mesh, int places, void *from, void *to, int64_t width) {
    const int holders = mesh->layout.holders, rank = mesh->layout.rank;
    const dc_range bytes = {0, plane_bytes(mesh, mesh->order - 1, width)};
    const dc_message out = {(rank + holders + places) % holders, bytes},
                     in = {(rank + holders - places) % holders, bytes};
    dc_exchange_start(&mesh->exchange, DC_STREAM_COMPUTE, (dc_parts){from, &out, 1},
                      (dc_parts){to, &in, 1});
    dc_exchange_finish(&mesh->exchange, DC_STREAM_COMPUTE);
}

static void *margin_of(const dc_mesh *mesh, int64_t width) {
    return (char *)mesh->cells + plane_bytes(mesh, mesh->layout.x.count, width);
}

void dc_assignment_transform(dc_assignment *assignment) {
    dc_mesh *mesh = assignment->mesh;
    if (dc_margin_planes(&mesh->layout, mesh->order)) {
        pass_margin(mesh, 1, margin_of(mesh, sizeof(int64_t)), mesh->transit, sizeof(int64_t));
        assignment->job.arrived = mesh->transit;
        DC_LAUNCH(mesh->device, DC_STREAM_COMPUTE, mesh_fold, &assignment->job);
    }
    dc_mesh_forward(mesh, DC_MESH_SUMS);
}

dc_status dc_assignment_interpolate(dc_assignment *assignment) {
    dc_mesh *mesh = assignment->mesh;
    const dc_assign_job *job = &assignment->job;
    const int64_t width = dc_real_bytes(mesh->layout.precision);
    if (dc_margin_planes(&mesh->layout, mesh->order))
        pass_margin(mesh, -1, mesh->cells, margin_of(mesh, width), width);
    if (job->held.count)
        DC_LAUNCH(mesh->device, DC_STREAM_COMPUTE, mesh_interpolate, job);
    DC_TRY(trade_records(assignment, true));
    if (job->points.count)
        DC_LAUNCH(mesh->device, DC_STREAM_COMPUTE, mesh_unpack, job);
    return DC_OK;
}

double dc_assignment_window(int order, double periods) {
    return periods ? pow(sin(M_PI * periods) / (M_PI * periods), order) : 1;
}
