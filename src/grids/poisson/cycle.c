#include "grids/poisson/cycle.h"

#include "grids/poisson/problem.h"

/* Each half sweep relaxes one colour. This many come before the coarse correction, and as many
 * after it. */
enum { HALF_SWEEPS = 4 };

/* A periodic axis of odd extent has two neighbours of one colour. They see each other through the
 * halo, as they were before, on any number of ranks; so the half sweep stays symmetric. */
static void relax(dc_level *level, int half_sweep, bool from_zero) {
    if (!from_zero)
        dc_halo_fill(&level->halo, level->x);
    dc_poisson_job job = dc_level_job(level, from_zero ? DC_POISSON_START : DC_POISSON_RELAX, NULL,
                                      level->b, level->x);
    job.colour = half_sweep % 2;
    dc_level_run(level, job);
}

static void descend(dc_level *level) {
    if (level->defect) {
        for (int half_sweep = 0; half_sweep < HALF_SWEEPS; half_sweep++)
            relax(level, half_sweep, !half_sweep);
        dc_halo_fill(&level->halo, level->x);
        dc_level_run(level,
                     dc_level_job(level, DC_POISSON_DEFECT, level->x, level->b, level->defect));
    }
    dc_level_restrict(level, level->defect ? level->defect : level->b, level->next->b);
}

static void ascend(dc_level *level) {
    if (level->agglomerates) {
        dc_halo_redistribute(&level->from_next, level->next->x, level->x);
        return;
    }
    dc_halo_fill(&level->next->halo, level->next->x);
    dc_level_run(level, dc_level_job(level, level->defect ? DC_POISSON_CORRECT : DC_POISSON_PROLONG,
                                     level->next->x, NULL, level->x));
    for (int half_sweep = HALF_SWEEPS - 1; level->defect && half_sweep >= 0; half_sweep--)
        relax(level, half_sweep, false);
}

static void cycle_alone(void *context) {
    dc_level *level = context, *last = level;
    for (; last->next; last = last->next)
        descend(last);
    /* The coarsest level has one unknown, so a half sweep of its colour solves it. */
    const dc_brick unknown = dc_grid_unknowns(&last->grid);
    relax(last, (int)(unknown.axis[0].first + unknown.axis[1].first + unknown.axis[2].first), true);
    while (last != level) {
        last = last->previous;
        ascend(last);
    }
}

/* The coarse levels lie on one rank, and their many small kernels need no message. */
void dc_cycle(dc_level *level) {
    dc_level *last = level;
    for (; last->next && dc_grid_blocks(&last->grid) > 1; last = last->next)
        descend(last);
    if (dc_brick_size(last->storage.own))
        dc_launch_repeated(last->device, DC_STREAM_COMPUTE, &last->cycle, cycle_alone, last);
    while (last != level) {
        last = last->previous;
        ascend(last);
    }
}
