/* The schedule of Hermite's block steps: which kernels, copies and messages make one.
 *
 * One rank queues many steps at a time, and reads afterwards what they were. On several ranks each
 * adds the pull of its own sources, and one integer reduction joins the sums. They know the targets
 * from a replica (see rounds.c), or else gather them. */
#pragma once

#include "kernels/particles/hermite.h"
#include "particles/hermite/replica.h"
#include "run/timeline.h"

enum { DC_LONGEST_BATCH = 64 }; /* of steps that are queued without a wait */

/* It must not be moved. */
typedef struct {
    dc_team *team;
    dc_device *device;
    dc_hermite_job job; /* what all launches share */
    double clock;       /* the time of the last block step, in ticks */
    double body_steps;  /* since the run's first start */
    double targets;     /* of all evaluations since this start */
    bool collapsed;

    int64_t batch, room;
    dc_block_step *steps, *seen_steps;
    dc_event *batch_done;
    dc_target *own;      /* this rank's list, with room for all its slots */
    dc_target *seen_own; /* pinned, and as large; free between evaluations */
    dc_target *gathered; /* a part of all ranks' lists */
    dc_exchange targets_exchange, sums_exchange;
    struct dc_next_step *next_steps;
    dc_replica replica;
    double period; /* of the large blocks, in ticks */
} dc_blocks;

dc_memory_need dc_blocks_need(int64_t slots, int ranks);

/* Allocates, and leaves the errors in the team and the device. The caller fills in the job, and
 * may add a replica. */
void dc_blocks_create(dc_blocks *blocks, dc_team *team, dc_device *device,
                      const dc_partition *partition, dc_arena *arena);

/* Queues a stage for all bodies. It keeps its message schedule after an error. */
void dc_blocks_evaluate(dc_blocks *blocks, dc_hermite_stage stage, double time);

/* Takes up to `most` steps up to the time `until`, for about so many seconds; at least one, if one
 * is left. It ends early at a collapse or a device's error. */
void dc_blocks_advance(dc_blocks *blocks, double until, int64_t most, double seconds,
                       dc_advance *advance);

/* Waits for the device, agrees on its errors, and sets `collapsed`. */
dc_status dc_blocks_settle(dc_blocks *blocks);

/* Brings this rank's bodies, as predicted for the clock, into `seen_own`. Not collective. */
void dc_blocks_list_all(dc_blocks *blocks);

/* Gives the kernels these masses for all own sources, to the end of the last tile. It overwrites
 * the list. Not collective. */
void dc_blocks_upload_masses(dc_blocks *blocks, const double *mass, double unit);

/* The steps of this rank's slots, in the memory of that list. Not collective. */
const double *dc_blocks_fetch_steps(dc_blocks *blocks);

/* For a body in that list, which one rank names and the others give as -1. It fills in `target`,
 * and returns the index of the nearest source with the square of its softened distance; or
 * INT64_MAX. */
int64_t dc_blocks_nearest_source(const dc_blocks *blocks, int64_t body, dc_target *target,
                                 double *distance2);

/* The parts that blocks.c and rounds.c share. */
void dc_blocks_predict(dc_blocks *blocks, dc_hermite_job *job, bool list, bool tiles);
void dc_blocks_pull(dc_blocks *blocks, const dc_hermite_job *job);
void dc_blocks_count_step(dc_blocks *blocks, double time, int64_t count, dc_advance *advance);
void dc_blocks_take_rounds(dc_blocks *blocks, double until, int64_t most, double deadline,
                           dc_advance *advance);

/* The slot of the source with an index among all, or -1 if another rank has it. */
static inline int64_t dc_source_slot(const dc_hermite_job *job, int64_t index) {
    return dc_range_holds((dc_range){job->first_source, job->sources}, index)
               ? index - job->first_source
               : -1;
}
