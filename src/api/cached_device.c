#include "api/cached_device.h"

#include "run/route_choice.h"

#define POOL_BYTES (256 * DC_MIB)

static dc_cached_device *cached_for(distcompute_context *context, bool large) {
    const bool automatic = context->base_job.resources.device == DC_DEVICE_AUTO;
    return automatic && !large ? &context->small : &context->large;
}

static bool is_capped(const dc_job *job) {
    return job->resources.memory || job->resources.gpu_memory;
}

dc_status dc_cached_device_open(distcompute_context *context, bool large) {
    dc_cached_device *cached = cached_for(context, large);
    dc_job *job = &cached->job;
    *job = context->base_job;
    if (dc_job_take_device(job, cached == &context->large ? NULL : DC_TOO_SMALL)) {
        dc_cached_device_close(cached);
        return job->team->error.status;
    }
    /* Profiling is off, since a profiler's range would stay open between calls. */
    dc_timing_stop(&job->device);
    job->device.timing = NULL;
    job->device.profile = NULL;
    /* There is no pool under a memory cap, since its idle memory would count against the cap. */
    cached->pool = (dc_memory_pool){.most_idle_bytes = POOL_BYTES, .keeps_device_memory = true};
    job->device.pool = dc_job_on_gpu(job) && !is_capped(job) ? &cached->pool : NULL;
    return DC_OK;
}

void dc_cached_device_close(dc_cached_device *cached) {
    dc_pool_empty(&cached->job.device);
    dc_job_close_device(&cached->job);
}

static void swap_arenas(dc_cached_device *cached) {
    const dc_arena other = cached->persistent;
    cached->persistent = cached->job.device.arena;
    cached->job.device.arena = other;
}

dc_cached_device *dc_cached_device_acquire(distcompute_context *context, bool large) {
    dc_cached_device *cached = cached_for(context, large);
    dc_device *device = &cached->job.device;
    if (dc_job_on_gpu(&cached->job))
        device->backend->choose(device);
    else if (!device->backend && dc_cached_device_open(context, large))
        return NULL;
    swap_arenas(cached);
    return cached;
}

/* The caller takes and frees memory between calls, so what is left is measured anew for each. */
static void measure_memory(dc_job *job) {
    job->placement.memory =
        dc_min(dc_machine_free_memory() / job->placement.ranks_on_node, dc_machine_process_room());
}

bool dc_cached_device_has_memory(dc_cached_device *cached, dc_need_function need,
                                 const void *problem) {
    dc_job *job = &cached->job;
    const dc_memory_need wanted = need(problem, job->team->size);
    const bool small = !is_capped(job) && wanted.host + wanted.device <= POOL_BYTES;
    if (dc_team_allreduce_integer(job->team, DC_MIN, small))
        return true;
    measure_memory(job);
    return dc_job_has_memory(job, need, problem);
}

void dc_cached_device_start_blas(dc_cached_device *cached, int threads) {
    dc_device *device = &cached->job.device;
    swap_arenas(cached);
    if (dc_is_cpu(device) || !device->blas)
        device->backend->start_blas(device, threads);
    swap_arenas(cached);
    dc_error_adopt(&cached->job.team->error, &device->error);
}

dc_budget dc_cached_device_budget(dc_cached_device *cached) {
    dc_job *job = &cached->job;
    measure_memory(job);
    return (dc_budget){.ranks = job->team->size,
                       .threads = (int)dc_team_allreduce_integer(job->team, DC_MAX, job->threads),
                       .gpu = dc_job_on_gpu(job),
                       .room = dc_job_room(job)};
}

void dc_cached_device_release(dc_cached_device *cached) {
    dc_device *device = &cached->job.device;
    dc_device_release(device, NULL);
    dc_arena_free(&device->arena);
    swap_arenas(cached);
    dc_error_adopt(&cached->job.team->error, &device->error);
    if (dc_team_allreduce_integer(cached->job.team, DC_MAX, device->error.status))
        dc_cached_device_close(cached);
}
