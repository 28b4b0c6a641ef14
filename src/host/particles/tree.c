/* Shares the items of a tree kernel among OpenMP's threads. */
#include "host/particles/tree.h"

#include "host/subnormals.h"
#include "host/variants.h"
#include "kernels/particles/tree_let.h"
#include "kernels/particles/tree_transfer.h"

/* Fewer items do not pay for waking the threads. */
enum { THREADED = 2048 };

DC_SIMD_LOOPS(const dc_tree_loops, tree);

// clang-format off
#define EACH(name) \
    DC_KERNEL(tree_##name) { \
        _Pragma("omp parallel for schedule(dynamic, 512) if (job->count > THREADED)") \
        for (int64_t i = 0; i < job->count; i++) \
            dc_tree_##name(job, i); \
    }
// clang-format on
DC_TREE_STEPS(EACH)
DC_TREE_LEVEL_STEPS(EACH)

DC_KERNEL(tree_extent) {
    uint64_t lowest[3] = {UINT64_MAX, UINT64_MAX, UINT64_MAX}, highest[3] = {0};
    // clang-format off
#pragma omp parallel for reduction(min : lowest[:3]) reduction(max : highest[:3]) if (job->count > THREADED)
    // clang-format on
    for (int64_t i = 0; i < job->count; i++)
        for (int axis = 0; axis < 3; axis++) {
            const uint64_t key = dc_key_of(job->bodies[i].position[axis]);
            lowest[axis] = key < lowest[axis] ? key : lowest[axis];
            highest[axis] = key > highest[axis] ? key : highest[axis];
        }
    for (int axis = 0; axis < 3; axis++) {
        job->tally->inverted_lowest[axis] = ~lowest[axis];
        job->tally->highest[axis] = highest[axis];
    }
}

enum { DIGIT_BITS = 11, BUCKETS = 1 << DIGIT_BITS, PASSES = 6, MOST_PORTIONS = 64 };
_Static_assert(PASSES *DIGIT_BITS >= 64 && PASSES % 2 == 0, "the keys must end where they began");

static int64_t portions_for(int64_t count) {
    return dc_min(MOST_PORTIONS, dc_ceil_div(count, 8 * (int64_t)BUCKETS));
}

DC_KERNEL(tree_sort_scratch) {
    *job->bytes = portions_for(job->count) * (int64_t)sizeof(uint32_t[BUCKETS]);
}

/* A radix sort, from the lowest digit up. */
DC_KERNEL(tree_sort) {
    const int64_t portions = portions_for(job->count);
    uint32_t(*places)[BUCKETS] = job->scratch;
#pragma omp parallel if (portions > 1)
    for (int pass = 0; pass < PASSES; pass++) {
        const int from = pass % 2, shift = pass * DIGIT_BITS;
#pragma omp for
        for (int64_t portion = 0; portion < portions; portion++) {
            const dc_range own = dc_split(job->count, portions, portion);
            memset(places[portion], 0, sizeof *places);
            for (int64_t i = own.first; i < dc_range_end(own); i++)
                places[portion][job->keys[from][i] >> shift & (BUCKETS - 1)]++;
        }
#pragma omp single
        for (uint32_t bucket = 0, next = 0; bucket < BUCKETS; bucket++)
            for (int64_t portion = 0; portion < portions; portion++) {
                next += places[portion][bucket];
                places[portion][bucket] = next - places[portion][bucket];
            }
#pragma omp for
        for (int64_t portion = 0; portion < portions; portion++) {
            const dc_range own = dc_split(job->count, portions, portion);
            for (int64_t i = own.first; i < dc_range_end(own); i++) {
                const uint32_t to = places[portion][job->keys[from][i] >> shift & (BUCKETS - 1)]++;
                job->keys[!from][to] = job->keys[from][i];
                job->order[!from][to] = job->order[from][i];
            }
        }
    }
}

/* Only the last faulty body is named, so the groups before one need no walk. A crowd that is too
 * close for its forces would otherwise take the square of its number to be refused. */
static void walk_group(dc_isa isa, const dc_tree_job *job, const dc_group *group,
                       uint64_t counts[2]) {
    const int32_t end = group->first + group->count;
    if (!group->due || end <= __atomic_load_n(&job->tally->fault, __ATOMIC_RELAXED))
        return;
    loops[isa][job->precision]->walk(job, group, counts);
    for (int32_t body = group->first; body < end; body++)
        if (!dc_has_finite_force(&job->bodies[body]))
            DC_RAISE(&job->tally->fault, body + 1);
}

DC_KERNEL(tree_walk) {
    uint64_t counts[2] = {0};
#pragma omp parallel reduction(+ : counts[:2]) if (job->count > 8)
    {
        const unsigned mode = flush_subnormals();
#pragma omp for schedule(dynamic, 4)
        for (int64_t group = job->count - 1; group >= 0; group--)
            walk_group(device->isa, job, &job->groups[group], counts);
        restore_subnormals(mode);
    }
    job->tally->interactions += counts[0];
    job->tally->cost += counts[1];
}

void dc_host_sum_plainly(dc_isa isa, const dc_plain_job *job) {
#pragma omp parallel for schedule(dynamic)
    for (int64_t first = 0; first < job->count; first += DC_PLAIN_TARGETS)
        loops[isa][DC_DOUBLE]->sum_plainly(job, first);
}
