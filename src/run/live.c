#include "run/live.h"

#include "io/live_file.h"
#include "run/record.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

/* Samples come ever more rarely, from the first interval to the second. */
#define SHORTEST_SECONDS 0.5
#define LONGEST_SECONDS 10.0

/* Whatever those say, the run works at least so many times as long as a sample held it up. */
#define WORK_PER_SAMPLE 200.0

enum { MOST_WARNINGS = 20 };

static int64_t bytes_of(const dc_live *live) {
    return live->sampler.count * (int64_t)sizeof(double);
}

void dc_live_open(dc_live *live, dc_team *team, const dc_run_folder *folder) {
    dc_device *device = live->sampler.device;
    if (!folder || folder->keeps_record || !live->sampler.count)
        return;
    live->team = team;
    const bool sound = !device->error.status;
    live->values = dc_twin_create(device, bytes_of(live));
    if (!dc_team_allreduce_integer(team, DC_MAX, device->error.status))
        live->folder = folder;
    else
        live->failure = ENOMEM;
    if (sound && device->error.status) {
        /* The run itself has its memory, and goes on. A launch collects the error that CUDA kept.
         */
        device->error.status = DC_OK;
        DC_LAUNCH(device, DC_STREAM_COMPUTE, trial, &(char){0});
        device->error.status = DC_OK;
    }
    live->began = dc_now();
}

static void write_frame(void *argument, dc_error *error) {
    dc_live *live = argument;
    const int64_t count = live->sampler.count;
    const double *taken = live->values.host;
    float *values = malloc((size_t)count * sizeof *values);
    for (int64_t i = 0; values && i < count; i++)
        values[i] = (float)taken[i];
    live->failure = !values ? ENOMEM
                            : dc_live_file_append(live->folder->path, live->folder->manifest.mode,
                                                  live->folder->plan.room.bytes,
                                                  (dc_new_frame){live->header, values, count});
    free(values);
}

static json_t *header_of(const dc_live *live, dc_progress progress) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    json_t *header = json_deep_copy(live->sampler.layout), *warnings = json_array();
    dc_json_set_integer(header, "id", now.tv_sec * 1000000 + now.tv_nsec / 1000);
    json_object_set_new(header, "command", json_string(live->folder->command));
    dc_json_set_real(header, "time", progress.time);
    dc_json_set_integer(header, "step", progress.step);
    dc_json_set_real(header, "fraction",
                     progress.steps ? (double)progress.step / (double)progress.steps
                                    : progress.fraction);
    dc_json_set_real(header, "seconds_left", progress.seconds_left);
    for (size_t i = 0; i < json_array_size(live->warnings) && i < MOST_WARNINGS; i++)
        json_array_append_new(warnings, json_deep_copy(json_array_get(live->warnings, i)));
    json_object_set_new(header, "warnings", warnings);
    return header;
}

void dc_live_offer(dc_live *live, dc_progress progress, double reached, bool surely) {
    if (!live->folder)
        return;
    dc_team *team = live->team;
    dc_device *device = live->sampler.device;
    const bool due = !team->rank && dc_now() >= live->next && !dc_worker_busy(&live->worker);
    if (!dc_team_allreduce_integer(team, DC_MAX, due || surely))
        return;
    const double before = dc_now();
    const dc_phase outer = dc_profile_enter(&team->profile, DC_PHASE_WRITE);
    dc_worker_join(&live->worker, &(dc_error){0});
    dc_clear(device, DC_STREAM_COMPUTE, live->values.device, bytes_of(live));
    live->sampler.take(live->sampler.workload, reached, live->values.device);
    dc_twin_fetch(device, live->values, bytes_of(live));
    /* A device that has failed ends the run at its next agreement. */
    if (!dc_team_allreduce_integer(team, DC_MAX, device->error.status)) {
        dc_team_allreduce_reals(team, DC_SUM, live->values.host, live->sampler.count);
        if (!team->rank) {
            json_decref(live->header);
            live->header = header_of(live, progress);
            dc_worker_start(&live->worker, write_frame, live);
        }
    }
    dc_profile_enter(&team->profile, outer);
    const double now = dc_now();
    live->taken++;
    live->seconds += now - before;
    live->next = now + fmax(WORK_PER_SAMPLE * (now - before),
                            fmin(fmax(SHORTEST_SECONDS, (now - live->began) / DC_MOST_LIVE_FRAMES),
                                 LONGEST_SECONDS));
}

void dc_live_close(dc_live *live) {
    dc_worker_join(&live->worker, &(dc_error){0});
    if (live->failure && !live->team->error.status)
        dc_team_say(live->team, DC_NOTE,
                    "the last sample for `watch` was not written (%s); the results do not need it",
                    strerror(live->failure));
    json_decref(live->header);
    json_decref(live->sampler.layout);
    live->header = live->sampler.layout = NULL;
    live->folder = NULL;
}
