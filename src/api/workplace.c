#include "api/workplace.h"

#include "kernels/arrays/arrays.h"

#define POOL_BYTES (256 * DC_MIB)

static dc_workplace *place_for(distcompute_context *context, bool large) {
    const bool automatic = context->blank.resources.device == DC_DEVICE_AUTO;
    return automatic && !large ? &context->small : &context->large;
}

static bool is_capped(const dc_job *job) {
    return job->resources.memory || job->resources.gpu_memory;
}

dc_status dc_workplace_open(distcompute_context *context, bool large) {
    dc_workplace *place = place_for(context, large);
    dc_job *job = &place->job;
    *job = context->blank;
    if (dc_job_take_device(job, place == &context->large ? NULL : DC_TOO_SMALL)) {
        dc_workplace_close(place);
        return job->team->error.status;
    }
    /* A profiler's range would stay open between calls. */
    dc_timing_stop(&job->device);
    job->device.timing = NULL;
    job->device.profile = NULL;
    /* Idle memory would count against a cap. */
    place->pool = (dc_memory_pool){.most_idle_bytes = POOL_BYTES, .keeps_device_memory = true};
    job->device.pool = dc_job_on_gpu(job) && !is_capped(job) ? &place->pool : NULL;
    return DC_OK;
}

void dc_workplace_close(dc_workplace *place) {
    dc_pool_empty(&place->job.device);
    dc_device_close(&place->job.device);
}

static void swap_arenas(dc_workplace *place) {
    const dc_arena other = place->lasting;
    place->lasting = place->job.device.arena;
    place->job.device.arena = other;
}

dc_workplace *dc_workplace_enter(distcompute_context *context, bool large) {
    dc_workplace *place = place_for(context, large);
    dc_device *device = &place->job.device;
    if (dc_job_on_gpu(&place->job))
        device->backend->choose(device);
    else if (!device->backend && dc_workplace_open(context, large))
        return NULL;
    swap_arenas(place);
    return place;
}

/* The caller takes and frees memory between calls, so what is left is measured anew for each. */
static void measure_memory(dc_job *job) {
    job->placement.memory =
        dc_min(dc_machine_free_memory() / job->placement.ranks_on_node, dc_machine_process_room());
}

dc_status dc_workplace_check_memory(dc_workplace *place, dc_need_function need,
                                    const void *problem) {
    dc_job *job = &place->job;
    const dc_memory_need wanted = need(problem, job->team->size);
    const bool small = !is_capped(job) && wanted.host + wanted.device <= POOL_BYTES;
    if (dc_team_allreduce_integer(job->team, DC_MIN, small))
        return DC_OK;
    measure_memory(job);
    return dc_job_check_memory(job, need, problem);
}

void dc_workplace_start_blas(dc_workplace *place, int threads) {
    dc_device *device = &place->job.device;
    swap_arenas(place);
    if (dc_is_cpu(device) || !device->blas)
        device->backend->start_blas(device, threads);
    swap_arenas(place);
    dc_error_adopt(&place->job.team->error, &device->error);
}

dc_means dc_workplace_means(dc_workplace *place) {
    dc_job *job = &place->job;
    measure_memory(job);
    return (dc_means){.ranks = job->team->size,
                      .threads = (int)dc_team_allreduce_integer(job->team, DC_MAX, job->threads),
                      .gpu = dc_job_on_gpu(job),
                      .room = dc_job_room(job)};
}

void dc_workplace_leave(dc_workplace *place) {
    dc_device *device = &place->job.device;
    dc_device_release(device, NULL);
    dc_arena_free(&device->arena);
    swap_arenas(place);
    dc_error_adopt(&place->job.team->error, &device->error);
    if (dc_team_allreduce_integer(place->job.team, DC_MAX, device->error.status))
        dc_workplace_close(place);
}
