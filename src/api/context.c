#include "api/context.h"

#include "api/arguments.h"
#include "api/cached_device.h"
#include "base/words.h"
#include "mpi/embedded.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

_Static_assert((int)DISTCOMPUTE_FAILED == DC_FAILED && (int)DISTCOMPUTE_REFUSED == DC_REFUSED &&
                   (int)DISTCOMPUTE_STOPPED == DC_STOPPED,
               "statuses pass through the API as they are");

const char *distcompute_version(void) {
    return DC_VERSION;
}

/* Saves the floating-point environment and installs the default one. Returns whether the caller
 * traps exceptions, uses another rounding mode, or flushes subnormals. */
static bool use_default_modes(fenv_t *kept) {
    femode_t modes[2] = {0};
    fegetenv(kept);
    feclearexcept(FE_ALL_EXCEPT);
    fegetmode(&modes[0]);
    fesetenv(FE_DFL_ENV);
    fegetmode(&modes[1]);
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): a false difference only costs time
    return memcmp(&modes[0], &modes[1], sizeof *modes) != 0;
}

/* OpenMP's threads are shared with the caller, and may have inherited its floating-point modes.
 * Each thread saves its own on entry to a call, and restores them on exit. */
static void switch_thread_modes(const dc_caller *caller, bool entering) {
    static _Thread_local fenv_t kept;
    static _Thread_local bool switched;
#pragma omp parallel if (caller->has_custom_modes)
    if (omp_get_thread_num()) {
        if (entering)
            use_default_modes(&kept);
        else if (switched)
            fesetenv(&kept);
        switched = entering;
    }
}

void dc_call_resume(distcompute_context *context) {
    dc_caller *caller = &context->caller;
    *caller = (dc_caller){.locale = dc_use_c_locale(), .threads = omp_get_max_threads()};
    caller->has_custom_modes = use_default_modes(&caller->floating_point);
    if (context->base_job.threads)
        omp_set_num_threads(context->base_job.threads);
    switch_thread_modes(caller, true);
}

void dc_call_pause(distcompute_context *context) {
    uselocale(context->caller.locale);
    switch_thread_modes(&context->caller, false);
    fesetenv(&context->caller.floating_point);
    omp_set_num_threads(context->caller.threads);
}

distcompute_status dc_call_begin(distcompute_context *context) {
    if (!context || !context->usable)
        return DISTCOMPUTE_REFUSED;
    context->outcome = (dc_error){0};
    if (context->busy)
        dc_error_set(&context->outcome, DC_REFUSED,
                     "the context is in another call; an objective needs a context of its own");
    else if (dc_embedded_mpi_finalized(&context->team))
        dc_error_set(&context->outcome, DC_REFUSED, "MPI has ended, and the context needs it");
    if (context->outcome.status)
        return DISTCOMPUTE_REFUSED;
    context->busy = true;
    context->team.error = context->self.error = (dc_error){0};
    context->team.profile = dc_profile_start();
    *context->warnings = '\0';
    dc_call_resume(context);
    return DISTCOMPUTE_OK;
}

distcompute_status dc_call_end(distcompute_context *context) {
    dc_error_adopt(&context->team.error, &context->self.error);
    const dc_status status = dc_team_agree(&context->team);
    context->outcome = status ? context->team.error : (dc_error){0};
    if (status == DC_STOPPED)
        atomic_store(&context->interrupted, false);
    dc_call_pause(context);
    context->busy = false;
    context->stream_count = 0;
    return (distcompute_status)status;
}

static void keep_warning(void *listener, dc_tone tone, const char *message) {
    distcompute_context *context = listener;
    if (tone == DC_WARNING &&
        strlen(context->warnings) + strlen(message) + 1 < sizeof context->warnings)
        dc_append(context->warnings, sizeof context->warnings, "%s\n", message);
}

static dc_resources resources_of(dc_team *team, const distcompute_options *options) {
    static const dc_device_choice devices[] = {[DISTCOMPUTE_DEVICE_AUTO] = DC_DEVICE_AUTO,
                                               [DISTCOMPUTE_DEVICE_CPU] = DC_DEVICE_CPU,
                                               [DISTCOMPUTE_DEVICE_GPU] = DC_DEVICE_GPU};
    const bool known = dc_check_count(team, "device", options->device, 0, DC_COUNT(devices) - 1);
    dc_check_count(team, "threads", options->threads, 0, DC_MOST_THREADS);
    dc_check_count(team, "memory", options->memory, 0, INT64_MAX / 2);
    dc_check_count(team, "gpu_memory", options->gpu_memory, 0, INT64_MAX / 2);
    if (options->card && !options->has_card)
        dc_error_set(&team->error, DC_REFUSED,
                     "on rank %d, card is set, and has_card is not; set both", team->rank);
    return (dc_resources){.device = devices[known ? options->device : 0],
                          .has_card = options->has_card,
                          .card = options->card,
                          .threads = options->threads,
                          .memory = options->memory,
                          .gpu_memory = options->gpu_memory};
}

static dc_status configure(distcompute_context *context, const distcompute_options *given) {
    dc_team *team = &context->team;
    distcompute_options options;
    dc_take_options(team, &options, sizeof options, offsetof(distcompute_options, has_card), given);
    context->base_job = (dc_job){.team = team, .resources = resources_of(team, &options)};
    dc_embedded_init(&context->self, NULL);
    dc_error_adopt(&team->error, &context->self.error);
    DC_TRY(DC_AGREE_ON_CALL(team, DC_SAME(options.device)));
    team->listener = (dc_listener){context, keep_warning};
    team->interrupted = &context->interrupted;
    DC_TRY(dc_job_place(&context->base_job));
    /* A card that is not there is refused now, and not at the first large call. */
    dc_job trial = context->base_job;
    const dc_backend *gpu;
    if (dc_team_allreduce_integer(team, DC_MAX, trial.resources.has_card))
        DC_TRY(dc_job_find_cards(&trial, &gpu, &(dc_error){0}));
    return options.device == DISTCOMPUTE_DEVICE_GPU ? dc_cached_device_open(context, true) : DC_OK;
}

static distcompute_status start(distcompute_context *context, const int *communicator,
                                const distcompute_options *options) {
    if (dc_embedded_init(&context->team, communicator)) {
        context->outcome = context->team.error;
        return (distcompute_status)context->outcome.status;
    }
    dc_call_resume(context);
    configure(context, options);
    const distcompute_status status = dc_call_end(context);
    context->usable = !status;
    return status;
}

static void clear(distcompute_context *context) {
    dc_cached_device_close(&context->small);
    dc_cached_device_close(&context->large);
    dc_embedded_free(&context->self);
    dc_embedded_free(&context->team);
    dc_arena_free(&context->arena);
}

static distcompute_status create(const int *communicator, const distcompute_options *options,
                                 distcompute_context **made) {
    if (made)
        *made = calloc(1, sizeof **made);
    if (made && *made)
        return start(*made, communicator, options);
    /* Without a context, this rank must still join the collectives that the others wait in. */
    distcompute_context placeholder = {0};
    dc_error_set(&placeholder.team.error, made ? DC_FAILED : DC_REFUSED,
                 made ? "out of memory at the start" : "the place for the context is NULL");
    const distcompute_status status = start(&placeholder, communicator, options);
    clear(&placeholder);
    return status;
}

distcompute_status distcompute_create(const distcompute_options *options,
                                      distcompute_context **context) {
    return create(NULL, options, context);
}

distcompute_status distcompute_create_mpi(int communicator, const distcompute_options *options,
                                          distcompute_context **context) {
    return create(&communicator, options, context);
}

void distcompute_destroy(distcompute_context *context) {
    if (context)
        clear(context);
    free(context);
}

const char *distcompute_message(const distcompute_context *context) {
    return context ? context->outcome.message : "the context is NULL";
}

const char *distcompute_warnings(const distcompute_context *context) {
    return context ? context->warnings : "";
}

void distcompute_interrupt(distcompute_context *context) {
    if (context)
        atomic_store(&context->interrupted, true);
}
