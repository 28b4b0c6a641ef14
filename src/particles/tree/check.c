/* Measures the tree's force error on a sample of the bodies. */
#include "particles/tree/parts.h"

#include "base/quantile.h"
#include "host/particles/tree.h"
#include "particles/periodic/ewald.h"

#include <string.h>

/* As many samples as take about this many interactions, within these bounds. */
#define AFFORDABLE 2e9
enum { FEWEST = 256, MOST = 2048 };

/* Force errors from which the note becomes a warning. */
#define ROUGH_MEDIAN 5e-3
#define ROUGH_P99 5e-2

/* In a periodic box the pulls on a body may cancel. Its error then counts against this share of a
 * neighbour's pull. */
#define LEAST_PULL 0.05

typedef struct {
    double position[MOST][3], softening[MOST], found[MOST][3];
} probes;

static double error_of(const double found[3], const double right[3], double unit, double least) {
    double miss = 0, size = 0;
    for (int axis = 0; axis < 3; axis++) {
        miss = hypot(miss, found[axis] / unit - right[axis]);
        size = hypot(size, right[axis]);
    }
    size = fmax(size, least);
    return size > 0 ? miss / size : 0; /* where the forces cancel exactly, there is no measure */
}

static dc_status check(dc_tree *tree, dc_force_errors *errors) {
    dc_team *team = tree->system.team;
    dc_device *device = tree->device;
    const dc_particles *particles = tree->system.particles;
    const int64_t total = particles->header.total;
    dc_tree_job job = tree->job;
    job.stride = dc_ceil_div(total, (int64_t)fmax(FEWEST, fmin(MOST, AFFORDABLE / (double)total)));
    const int64_t count = dc_ceil_div(total, job.stride),
                  bytes = count * (int64_t)sizeof(double[3]);
    probes *probes = dc_buffer_grow(device, &tree->samples_seen, sizeof *probes, 0);
    job.samples = dc_buffer_grow(device, &tree->samples, bytes, 0);
    job.bodies = tree->latest->memory;
    DC_TRY(dc_agree_on_device(team, device));
    memset(probes, 0, sizeof *probes);
    dc_clear(device, DC_STREAM_COMPUTE, job.samples, bytes);
    DC_TREE_RUN(tree, &job, pick, tree->system.bodies.count);
    dc_download(device, DC_STREAM_COMPUTE, probes->found, job.samples, bytes);
    int64_t self[MOST];
    for (int64_t i = 0; i < count; i++) {
        self[i] = i * job.stride - particles->own.first;
        if (!dc_range_holds(particles->own, i * job.stride))
            continue;
        memcpy(probes->position[i], particles->position + 3 * self[i], sizeof *probes->position);
        probes->softening[i] = particles->softening[self[i]];
    }
    DC_TRY(dc_agree_on_device(team, device));
    dc_team_allgather_in_place(team, probes, sizeof *probes);

    double right[MOST][3], relative[MOST], unit = tree->built.acceleration_unit, least = 0;
    if (job.split.side > 0) {
        DC_TRY(dc_ewald_pull(team, device->isa, particles,
                             (dc_ewald_probes){count, self, *probes->position, probes->softening},
                             *right));
        unit *= particles->header.units.G / tree->frame.acceleration;
        least = LEAST_PULL * dc_neighbour_pull(team, particles);
    } else {
        dc_host_sum_plainly(device->isa,
                            &(dc_plain_job){count, particles->own.count, self, *probes->position,
                                            probes->softening, particles->position, particles->mass,
                                            particles->softening, job.inverse_length,
                                            1 / tree->frame.mass, *right, job.spline});
        dc_team_allreduce_reals(team, DC_SUM, *right, 3 * count);
    }
    for (int64_t i = 0; i < count; i++)
        relative[i] = error_of(probes->found[i], right[i], unit, least);
    *errors =
        (dc_force_errors){dc_quantile(relative, count, 0.5), dc_quantile(relative, count, 0.99)};
    return DC_OK;
}

void dc_tree_measure_errors(dc_tree *tree) {
    const dc_system *system = &tree->system;
    const dc_phase outer = dc_profile_enter(&system->team->profile, DC_PHASE_VERIFY);
    const double started = dc_now();
    check(tree, &tree->errors);
    tree->check_seconds = dc_now() - started;
    dc_profile_enter(&system->team->profile, outer);
    const bool periodic = tree->job.split.side > 0;
    const bool rough = !(tree->errors.median < ROUGH_MEDIAN && tree->errors.p99 < ROUGH_P99);
    dc_team_say(system->team, rough ? DC_WARNING : DC_NOTE,
                "at --theta %g, the %s by %.2g for the median body, and by %.2g "
                "at the 99th percentile%s%s",
                tree->job.theta,
                periodic ? "forces of the tree and the mesh differ from an Ewald sum"
                         : "tree's forces are off",
                tree->errors.median, tree->errors.p99, rough ? "; use a smaller --theta" : "",
                rough && !periodic ? ", or --method direct" : "");
}
