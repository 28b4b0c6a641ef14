#include "particles/system.h"

#include "base/passes.h"
#include "io/particles/softening_limit.h"

#include <inttypes.h>

void dc_scale_vectors(const dc_particles *particles, double *vectors, double factor) {
#pragma omp parallel for if (particles->own.count > DC_THREADED_ITEMS)
    for (int64_t i = 0; i < 3 * particles->own.count; i++)
        vectors[i] *= factor;
}

dc_status dc_system_fetch(dc_system *system, bool with_acceleration) {
    DC_TRY(system->table->fetch(system, with_acceleration));
    const double a = system->scale_factor;
    if (a == 0)
        return DC_OK;
    dc_scale_vectors(system->particles, system->particles->velocity, 1 / (a * sqrt(a)));
    if (with_acceleration)
        dc_scale_vectors(system->particles, system->particles->acceleration, 1 / (a * a * a));
    system->lost_energy = system->expansion_loss;
    system->fetched_work = system->softening_work;
    dc_limit_softenings(system->particles, a);
    return DC_OK;
}

dc_status dc_report_close_pair(dc_team *team, uint64_t a, uint64_t b, int64_t step,
                               dc_precision precision) {
    char when[64] = "";
    if (step)
        dc_append(when, sizeof when, " in step %" PRId64, step);
    dc_error_set(&team->error, step ? DC_FAILED : DC_REFUSED,
                 "the bodies with ids %" PRIu64 " and %" PRIu64 " are at one point%s, or too close "
                 "for their force to be computed; give them a larger --softening%s",
                 a < b ? a : b, a < b ? b : a, when,
                 precision == DC_SINGLE ? ", or try --precision double" : "");
    return team->error.status;
}
