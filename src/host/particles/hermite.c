/* Shares the work of the Hermite kernels among OpenMP's threads. Most block steps are small, and
 * for those even an idle parallel region would cost more than the work. */
#include "host/particles/hermite.h"

#include "host/variants.h"
#include "kernels/particles/contact.h"

#include <omp.h>

enum { THREADED_BODIES = 4096, THREADED_TARGETS = 256, THREADED_PAIRS = 1 << 16 };

/* A piece of work: so many targets, which share each of so many tiles in the first-level cache. */
enum { GROUP = 8, SPAN = 16 };

DC_SIMD_DOUBLE_LOOPS(dc_tile_pull, hermite);

typedef void task(const dc_hermite_job *job, dc_isa isa, dc_range items);

static void share(task *work, const dc_device *device, const dc_hermite_job *job, int64_t items,
                  bool threaded) {
    if (!threaded) {
        work(job, device->isa, (dc_range){0, items});
        return;
    }
#pragma omp parallel
    work(job, device->isa, dc_split(items, omp_get_num_threads(), omp_get_thread_num()));
}

static void schedule_some(const dc_hermite_job *job, dc_isa isa, dc_range bodies) {
    uint64_t soonest = 0;
    for (int64_t body = bodies.first; body < dc_range_end(bodies); body++) {
        uint64_t key = dc_due_key(job, body);
        soonest = key > soonest ? key : soonest;
    }
#pragma omp critical(dc_hermite_schedule)
    if (soonest > job->block->soonest)
        job->block->soonest = soonest;
}

DC_KERNEL(hermite_schedule) {
    int64_t bodies = dc_hermite_bodies(job);
    share(schedule_some, device, job, bodies, bodies > 4 * (int64_t)THREADED_BODIES);
}

static void predict_some(const dc_hermite_job *job, dc_isa isa, dc_range bodies) {
    for (int64_t body = bodies.first; body < dc_range_end(bodies); body++) {
        int64_t place = dc_plain_place(job, body);
        if (dc_joins_block(job, body)) {
#pragma omp atomic capture
            place = job->block->count++;
        }
        dc_predict_body(job, body, place);
    }
}

DC_KERNEL(hermite_predict) {
    int64_t bodies = dc_hermite_bodies(job);
    if (dc_hermite_runs(job))
        share(predict_some, device, job, bodies, bodies > THREADED_BODIES);
}

static dc_range bodies_of(const dc_hermite_job *job, int64_t group) {
    return dc_range_overlap((dc_range){group * DC_HERMITE_TILE, DC_HERMITE_TILE},
                            (dc_range){0, dc_hermite_bodies(job)});
}

static dc_due_group survey(const dc_hermite_job *job, dc_range bodies) {
    dc_due_group found = {.holds = true};
    for (int64_t body = bodies.first; body < dc_range_end(bodies); body++) {
        const uint64_t key = dc_due_key(job, body);
        if (key > found.soonest)
            found = (dc_due_group){key, 0, true};
        found.count += key == found.soonest;
    }
    return found;
}

DC_KERNEL(hermite_survey) {
    for (int64_t group = 0; group < dc_due_groups(job); group++) {
        dc_due_group *at = job->groups + group;
        if (!at->holds)
            *at = survey(job, bodies_of(job, group));
        if (at->soonest > job->block->soonest)
            job->block->soonest = at->soonest;
    }
}

static void list_some(const dc_hermite_job *job, dc_isa isa, dc_range groups) {
    int64_t place = 0;
    for (int64_t group = 0; group < groups.first; group++)
        place += dc_due_in_group(job, group);
    for (int64_t group = groups.first; group < dc_range_end(groups); group++) {
        if (!dc_due_in_group(job, group))
            continue;
        const dc_range bodies = bodies_of(job, group);
        for (int64_t body = bodies.first; body < dc_range_end(bodies); body++)
            if (dc_due_key(job, body) == job->block->soonest)
                dc_predict_body(job, body, place++);
        job->groups[group].holds = false;
    }
}

DC_KERNEL(hermite_list) {
    int64_t due = 0;
    for (int64_t group = 0; group < dc_due_groups(job); group++)
        due += dc_due_in_group(job, group);
    job->block->due = due;
    job->block->count = dc_block_fits(job, due) ? due : 0;
    if (job->block->count)
        share(list_some, device, job, dc_due_groups(job), due > THREADED_TARGETS);
}

static void add_sums(dc_target_sums *sums, const dc_target_sums *part) {
    for (int limb = 0; limb < DC_LIMBS_DOUBLE; limb++)
        for (int c = 0; c < DC_HERMITE_SUMS; c++)
            if (part->limb[limb][c]) {
#pragma omp atomic
                sums->limb[limb][c] += part->limb[limb][c];
            }
    if (part->unfit) {
#pragma omp atomic
        sums->unfit += part->unfit;
    }
}

static int64_t spans_of(const dc_hermite_job *job) {
    return dc_ceil_div(dc_source_tiles(job), SPAN);
}

static void pull_some(const dc_hermite_job *job, dc_isa isa, dc_range pieces) {
    const int64_t count = dc_hermite_count(job), groups = dc_ceil_div(count, GROUP);
    for (int64_t piece = pieces.first; piece < dc_range_end(pieces); piece++) {
        const dc_range group = dc_split(count, groups, piece % groups);
        const dc_range span = dc_split(dc_source_tiles(job), spans_of(job), piece / groups);
        const dc_target *targets = job->targets + group.first;
        dc_target_sums sums[GROUP];
        memset(sums, 0, (size_t)group.count * sizeof *sums);
        for (int64_t tile = span.first; tile < dc_range_end(span); tile++) {
            const int64_t first = tile * DC_HERMITE_TILE;
            for (int k = 0; k < group.count; k++)
                loops[isa](job->tiles + tile, (int)dc_min(DC_HERMITE_TILE, job->sources - first),
                           targets[k].source - job->first_source - first, job->spline, targets + k,
                           sums + k);
        }
        for (int k = 0; k < group.count; k++)
            add_sums(job->sums + group.first + k, sums + k);
    }
}

DC_KERNEL(hermite_pull) {
    int64_t count = dc_hermite_count(job);
    share(pull_some, device, job, dc_ceil_div(count, GROUP) * spans_of(job),
          count * job->sources > THREADED_PAIRS);
}

static void touch_some(const dc_hermite_job *job, dc_isa isa, dc_range places) {
    for (int64_t place = places.first; place < dc_range_end(places); place++)
        for (int64_t slot = 0; slot < job->sources; slot++)
            if (dc_touches(job, job->targets + place, slot))
                job->sums[place].unfit |= DC_CONTACT;
}

DC_KERNEL(hermite_touch) {
    int64_t count = dc_hermite_count(job);
    share(touch_some, device, job, count, count * job->sources > THREADED_PAIRS);
}

static void correct_some(const dc_hermite_job *job, dc_isa isa, dc_range places) {
    for (int64_t place = places.first; place < dc_range_end(places); place++)
        dc_correct_target(job, place, true);
}

DC_KERNEL(hermite_correct) {
    int64_t count = dc_hermite_count(job);
    share(correct_some, device, job, count, count > THREADED_TARGETS);
}
