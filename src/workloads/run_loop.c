#include "workloads/run_loop.h"

#include <math.h>

/* Ranks run free for about this long between agreements. It has no bearing on any result. */
#define BATCH_SECONDS 0.2

typedef struct {
    int64_t step, steps, batch;
    double started;
} pace;

static dc_status advance(dc_team *team, const dc_timeline *timeline, const dc_stepper *stepper,
                         const dc_moment *goal, pace *pace) {
    while (pace->step < goal->step) {
        int64_t count = dc_min(pace->batch, goal->step - pace->step);
        double before = dc_now();
        for (int64_t i = 0; i < count; i++) {
            pace->step++;
            stepper->step(stepper->workload, pace->step,
                          pace->step == goal->step && goal->offset == 0);
        }
        DC_TRY(stepper->settle(stepper->workload));
        double now = dc_now(), each = dc_team_real(team, DC_MAX, now - before) / (double)count;
        pace->batch = dc_max(1, (int64_t)fmin(BATCH_SECONDS / each, 8.0 * (double)pace->batch));
        double left = (double)(pace->steps - pace->step) / (double)pace->step;
        dc_team_progress(team,
                         (dc_progress){.step = pace->step,
                                       .steps = pace->steps,
                                       .time = timeline->start + (double)pace->step * timeline->dt,
                                       .seconds_left = left * (now - pace->started)});
    }
    return DC_OK;
}

dc_status dc_run_loop(dc_team *team, const dc_timeline *timeline, const dc_stepper *stepper) {
    pace pace = {.steps = dc_timeline_steps(timeline), .batch = 1, .started = dc_now()};
    for (dc_moment moment = dc_timeline_first(timeline);;
         moment = dc_timeline_next(timeline, &moment)) {
        DC_TRY(advance(team, timeline, stepper, &moment, &pace));
        DC_TRY(stepper->observe(stepper->workload, &moment));
        if (moment.last)
            return DC_OK;
    }
}
