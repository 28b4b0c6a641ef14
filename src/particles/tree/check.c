/* Measures the tree's force error on a sample of the bodies. */
#include "particles/tree/parts.h"

#include "base/quantile.h"
#include "host/particles/tree.h"

#include <string.h>

/* As many samples as take about this many interactions, within these bounds. */
#define AFFORDABLE 2e9
enum { FEWEST = 256, MOST = 2048 };

typedef struct {
    double position[MOST][3], softening[MOST], found[MOST][3];
} probes;

static double error_of(const double found[3], const double right[3], double unit) {
    double miss = 0, size = 0;
    for (int axis = 0; axis < 3; axis++) {
        miss = hypot(miss, found[axis] / unit - right[axis]);
        size = hypot(size, right[axis]);
    }
    return size > 0 ? miss / size : 0; /* where the forces cancel exactly, there is no measure */
}

dc_status dc_tree_check(dc_tree *tree, dc_force_errors *errors) {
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

    double right[MOST][3], relative[MOST];
    dc_host_sum_plainly(device->isa,
                        &(dc_plain_job){count, particles->own.count, self, *probes->position,
                                        probes->softening, particles->position, particles->mass,
                                        particles->softening, job.inverse_length,
                                        1 / tree->frame.mass, *right, job.spline});
    dc_team_allreduce_reals(team, DC_SUM, *right, 3 * count);
    for (int64_t i = 0; i < count; i++)
        relative[i] = error_of(probes->found[i], right[i], tree->frame.acceleration);
    *errors =
        (dc_force_errors){dc_quantile(relative, count, 0.5), dc_quantile(relative, count, 0.99)};
    return DC_OK;
}
