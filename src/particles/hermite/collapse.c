#include "particles/hermite/collapse.h"

#include "kernels/particles/hermite_math.h"
#include "mpi/agree.h"

#include <inttypes.h>

/* This rank's first body without a step, or -1. */
static int64_t first_collapsed(dc_blocks *blocks) {
    const dc_hermite_job *job = &blocks->job;
    const int64_t bodies = dc_hermite_bodies(job);
    const double *steps = dc_blocks_fetch_steps(blocks);
    for (int64_t body = 0; body < bodies; body++)
        if (steps[dc_slot_of(job, body)] == 0)
            return body;
    return -1;
}

static bool has_point_mass(const dc_external *external) {
    for (int i = 0; i < external->count; i++)
        if (external->term[i].kind == DC_EXTERNAL_POINT)
            return true;
    return false;
}

dc_status dc_report_collapse(dc_system *system, const dc_partition *partition, dc_blocks *blocks) {
    dc_team *team = system->team;
    const int64_t body = first_collapsed(blocks);
    dc_blocks_list_all(blocks);
    DC_TRY(dc_agree_on_device(team, blocks->device));
    const int64_t own = body < 0 ? INT64_MAX : dc_partition_index(partition, body);
    const int64_t index = dc_team_allreduce_integer(team, DC_MIN, own);
    dc_target victim;
    double distance2;
    const int64_t partner =
        dc_blocks_nearest_source(blocks, own == index ? body : -1, &victim, &distance2);
    const uint64_t a = dc_partition_id(team, partition, system->particles, index);
    const uint64_t b = dc_partition_id(team, partition, system->particles, partner);

    system->stuck = blocks->clock > 0;
    const dc_status status = system->stuck ? DC_FAILED : DC_REFUSED;
    char when[128] = "";
    if (system->stuck)
        dc_append(when, sizeof when, "the time step collapsed at time %.9g: ",
                  blocks->job.start + blocks->clock * blocks->job.tick);
    if (has_point_mass(&blocks->job.external) && !(dc_norm(victim.position) > sqrt(distance2)))
        dc_error_set(&team->error, status,
                     "%sthe body with id %" PRIu64 " is at the centre of --external; use plummer "
                     "in place of point",
                     when, a);
    else if (blocks->job.external.force.count && !(distance2 < 1e-12))
        dc_error_set(&team->error, status,
                     "%sthe formula of --external is not finite, or too steep, on the path of the "
                     "body with id %" PRIu64,
                     when, a);
    else if (partner == INT64_MAX)
        dc_error_set(&team->error, status,
                     "%sthe body with id %" PRIu64
                     " is beyond the range of doubles; use other units",
                     when, a);
    else
        dc_error_set(
            &team->error, status,
            "%sthe bodies with ids %" PRIu64 " and %" PRIu64 " %s; give them a larger --softening",
            when, a < b ? a : b, a < b ? b : a,
            system->stuck ? "collide"
                          : "are at one point, or too close for their force to be computed");
    return status;
}
