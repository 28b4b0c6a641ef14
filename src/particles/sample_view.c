#include "particles/sample_view.h"

#include "kernels/particles/sample_view.h"
#include "particles/direct/direct.h"
#include "particles/hermite/hermite.h"

static void count_as(dc_pick_job *pick, const dc_partition *partition) {
    const int64_t sources = partition->own[DC_SOURCES].count;
    pick->shift[0] = partition->own[DC_SOURCES].first;
    pick->shift[1] = dc_partition_index(partition, sources) - sources;
}

/* Hermite's is the one system that selects no view: it keeps each body at a time of its own. */
static void aim_at_hermite(dc_pick_job *pick, const dc_hermite *hermite, double reached) {
    const dc_hermite_job *job = &hermite->blocks.job;
    const int64_t gap = dc_partition_slot(&hermite->partition, DC_TARGETS) - job->sources;
    pick->bodies =
        (dc_body_view){{job->state.position, job->state.velocity, job->state.acceleration},
                       job->sources + job->massless,
                       3,
                       {job->sources, gap}};
    count_as(pick, &hermite->partition);
    pick->time = job->state.time;
    pick->tick = job->tick;
    pick->now = (reached - hermite->collisions.origin) / job->tick;
    pick->radius = job->radius;
    pick->far = DC_FAR / 8 / job->inverse_length;
}

static void take(void *workload, double reached, double *values) {
    const dc_body_sampler *sampler = workload;
    const dc_system *system = sampler->integrator->system;
    dc_pick_job job = {.bodies = system->bodies,
                       .index_in_tag = sampler->by_tree,
                       .total = system->particles->header.total,
                       .picked = sampler->picked,
                       .values = values};
    if (!system->table->select)
        aim_at_hermite(&job, (const dc_hermite *)system, reached);
    else if (!sampler->by_tree)
        count_as(&job, &((const dc_direct *)system)->partition);
    if (job.bodies.count)
        DC_LAUNCH(system->device, DC_STREAM_COMPUTE, view_pick, &job);
}

void dc_body_sampler_attach(dc_body_sampler *sampler, dc_live *live) {
    const dc_system *system = sampler->integrator->system;
    const json_int_t total = system->particles->header.total;
    sampler->picked = dc_min(total, live->points);
    if (sampler->picked)
        live->sampler =
            (dc_sampler){sampler, system->device, DC_SHOWN_REALS * sampler->picked, take,
                         json_pack("{s:s, s:I}", "kind", "bodies", "total", total)};
}
