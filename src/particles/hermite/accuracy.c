#include "particles/hermite/accuracy.h"

#include "particles/totals.h"

/* For planets and multiple stars, whose orbits keep their phases through many thousand turns. */
#define ORDERLY_ETA 4e-4

/* For a cluster that moves much faster than its stars do within it. Its speed multiplies any error
 * of its momentum into one of its energy. */
#define MOVING_CLUSTER_ETA 1e-3

double dc_suitable_eta(dc_team *team, const dc_particles *particles, const dc_external *external) {
    int64_t sources = 0;
    double heaviest = 0;
    for (int64_t body = 0; body < particles->own.count; body++) {
        sources += particles->mass[body] > 0;
        heaviest = fmax(heaviest, particles->mass[body]);
    }
    for (const dc_external_term *term = external->term; term < external->term + external->count;
         term++)
        if (term->kind == DC_EXTERNAL_POINT)
            heaviest = fmax(heaviest, term->GM / particles->header.units.G);
    sources = dc_team_allreduce_integer(team, DC_SUM, sources);
    heaviest = dc_team_allreduce_real(team, DC_MAX, heaviest);
    dc_totals totals;
    dc_totals_sum(&totals, particles, &(dc_external){0}, 0);
    dc_totals_merge(team, &totals);
    if (sources <= DC_FEW_SOURCES || heaviest >= DC_RULING_SHARE * totals.value[DC_TOTAL_MASS])
        return ORDERLY_ETA;
    const bool moves = totals.value[DC_TOTAL_KINETIC] > 10 * dc_totals_internal_kinetic(&totals);
    return moves || external->count ? MOVING_CLUSTER_ETA : DC_CLUSTER_ETA;
}
