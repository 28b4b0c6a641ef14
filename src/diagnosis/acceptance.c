#include "diagnosis/acceptance.h"

#include "base/words.h"
#include "device/modules.h"
#include "diagnosis/acceptance_result.h"
#include "diagnosis/links.h"
#include "diagnosis/rates.h"
#include "host/backend.h"
#include "kernels/arrays/arrays.h"
#include "run/resources.h"

/* The ranks of a host take turns, or they would measure their fight for its memory and its bus. */
enum { MOST_TURNS = 8 };

/* Other work on a host can spoil one measurement, so an outlier must stay one this many times. */
enum { MOST_ROUNDS = 3 };

typedef struct {
    dc_job *job;
    dc_test_sizes sizes;
    dc_reading own, *readings;
    dc_finding *findings;
    double *scratch;
} survey;

/* A rank without a card tests its CPU. A card that fails is a finding, not the end of the test. */
static dc_status open_device(dc_job *job) {
    dc_team *team = job->team;
    bool card = job->placement.binding.card >= 0 && job->resources.device != DC_DEVICE_CPU;
    const dc_backend *backend = card ? dc_load_gpu_backend(&team->error) : &dc_host_backend;
    dc_isa isa;
    dc_choose_isa(&isa, &team->error);
    DC_TRY(dc_team_agree(team));
    if (!dc_device_open(&job->device, backend, job->placement.card.index, isa))
        backend->start_blas(&job->device, job->threads);
    return dc_job_settle_buffers(job);
}

static dc_status describe_rank(dc_job *job, dc_reading *own) {
    dc_team *team = job->team;
    const dc_binding *binding = &job->placement.binding;
    int *neighbours =
        dc_arena_alloc(&job->arena, job->placement.ranks_on_node, sizeof *neighbours, &team->error);
    DC_TRY(dc_team_agree(team));
    dc_team_allgather_node(team, &team->rank, neighbours, sizeof *neighbours);
    own->node = neighbours[0];
    own->card = dc_job_on_gpu(job);
    own->shared = binding->shares_core ||
                  (own->card ? binding->ranks_on_card > 1 : job->threads > binding->threads);
    own->ranks_on_node = job->placement.ranks_on_node;
    own->threads = job->threads;
    if (own->card)
        dc_append(own->model, sizeof own->model, "%s", job->placement.card.name);
    else
        dc_machine_cpu_name(own->model, sizeof own->model);
    return DC_OK;
}

/* One size for all cards and one for all CPUs, since a rate depends on it. */
static dc_test_sizes choose_sizes(dc_job *job) {
    dc_device *device = &job->device;
    int64_t room = job->placement.memory / 2;
    if (job->resources.memory)
        room = dc_min(room, job->resources.memory);
    if (dc_job_on_gpu(job) && !device->error.status) {
        int64_t share = device->backend->free_memory(device) / job->placement.binding.ranks_on_card;
        room = device->error.status ? room : dc_min(room, share / 2);
    }
    return dc_test_sizes_for(dc_job_on_gpu(job),
                             dc_team_allreduce_integer(job->team, DC_MIN, room));
}

static void measure_devices(survey *survey) {
    dc_job *job = survey->job;
    int64_t turns =
        dc_min(MOST_TURNS, dc_team_allreduce_integer(job->team, DC_MAX, survey->own.ranks_on_node));
    for (int turn = 0; turn < turns; turn++) {
        if (job->placement.rank_on_node % MOST_TURNS == turn)
            dc_measure_device(&job->device, survey->sizes, &survey->own);
        dc_team_agree(job->team); /* keeps the turns apart */
    }
}

/* Each rank judges itself. Returns whether any is an outlier. */
static bool judge(survey *survey) {
    dc_team *team = survey->job->team;
    const dc_error *error = &survey->job->device.error;
    dc_finding own = {0};
    bool outlier = false;
    dc_team_allgather(team, &survey->own, survey->readings, sizeof survey->own);
    for (dc_measure measure = 0; measure < DC_MEASURES; measure++) {
        own.verdict[measure] =
            dc_find_outliers(survey->readings, team->size, team->rank, measure, survey->scratch);
        outlier |= own.verdict[measure].outlier;
    }
    dc_append(own.failure, sizeof own.failure, "%s", error->status ? error->message : "");
    dc_team_allgather(team, &own, survey->findings, sizeof own);
    return dc_team_allreduce_integer(team, DC_MAX, outlier);
}

static dc_status take_survey(survey *survey) {
    dc_job *job = survey->job;
    dc_team *team = job->team;
    DC_TRY(open_device(job));
    survey->readings = dc_arena_alloc(&job->arena, team->size, sizeof(dc_reading), &team->error);
    survey->findings = dc_arena_alloc(&job->arena, team->size, sizeof(dc_finding), &team->error);
    survey->scratch = dc_arena_alloc(&job->arena, team->size, sizeof(double), &team->error);
    DC_TRY(describe_rank(job, &survey->own));
    survey->sizes = choose_sizes(job);
    dc_team_allgather(team, &survey->own, survey->readings, sizeof survey->own);
    dc_profile_enter(&team->profile, DC_PHASE_COMPUTE);
    double started = dc_now();
    for (int round = 0; round < MOST_ROUNDS; round++) {
        measure_devices(survey);
        DC_TRY(dc_measure_links(team, &job->device, survey->readings, &survey->own));
        if (!judge(survey))
            break;
    }
    job->work_seconds = dc_now() - started;
    return DC_OK;
}

dc_status dc_accept_cluster(dc_job *job, const dc_placement *all) {
    survey survey = {job};
    DC_TRY(take_survey(&survey));
    json_t *test = dc_acceptance_result(job->team->size, all, survey.readings, survey.findings);
    json_object_set_new(job->result, "test", test);
    const json_t *faults = json_object_get(test, "faults");
    size_t count = json_array_size(faults);
    if (!count)
        return DC_OK;
    return dc_fail(&job->team->error, "the test found %zu fault%s: %s", count,
                   count > 1 ? "s; the first" : "",
                   json_string_value(json_object_get(json_array_get(faults, 0), "message")));
}
