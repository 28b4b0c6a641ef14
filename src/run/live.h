/* Drops a small sample of a run into its folder now and then, for `watch` and `report`.
 *
 * The device takes the sample, and a thread of rank 0 writes it. The run waits for that thread only
 * at its end, and goes on if it fails. */
#pragma once

#include "base/worker.h"
#include "device/staging.h"
#include "io/run_folder.h"

#include <jansson.h>

enum { DC_VALUES_PER_POINT = 4 };

/* What a workload shows of itself. */
typedef struct {
    void *workload;
    dc_device *device;
    int64_t count; /* of the values */
    /* Not collective. Queues a kernel that puts this rank's share of each value into zeroed memory
     * of the device. The shares add up over the ranks. `reached` is the time since the start. */
    void (*take)(void *workload, double reached, double *values);
    json_t *layout; /* the members of a frame's header that say what the values are */
} dc_sampler;

/* Starts zeroed, and then does nothing. It must not be moved. */
typedef struct {
    int64_t points;     /* at most, in a sample; 0 for none */
    json_t *warnings;   /* the job's own list */
    dc_sampler sampler; /* the workload sets it, if there are points */

    dc_team *team;
    const dc_run_folder *folder; /* NULL while it takes no samples */
    dc_twin values;
    json_t *header;
    dc_worker worker;
    int failure; /* errno of the last write */
    int64_t taken;
    double began, next, seconds; /* the last are those that the run has spent on samples */
} dc_live;

/* Call it once the folder is ready. A NULL folder gets no samples. */
void dc_live_open(dc_live *live, dc_team *team, const dc_run_folder *folder);

/* Takes a sample if one is due, or if the run is at its start or its end, which `surely` says. The
 * device must be idle, at the time `reached` after the start. */
void dc_live_offer(dc_live *live, dc_progress progress, double reached, bool surely);

/* Waits for the last write. Not collective, and harmless if it was never opened. */
void dc_live_close(dc_live *live);
