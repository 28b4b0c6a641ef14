#include "diagnosis/acceptance.h"

#include "base/words.h"
#include "device/modules.h"
#include "diagnosis/acceptance_result.h"
#include "diagnosis/links.h"
#include "diagnosis/rates.h"
#include "host/backend.h"
#include "run/resources.h"
#include "run/route_choice.h"

/* The ranks of a node take turns, or they would measure contention for its memory and its bus. */
enum { MOST_TURNS = 8 };

/* Other work on a node can spoil one measurement, so an outlier must stay one this many times. */
enum { MOST_ROUNDS = 3 };

typedef struct {
    dc_job *job;
    dc_test_sizes sizes;
    dc_reading own, *readings;
    dc_finding *findings;
    double *scratch;
} cluster_test;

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
    return dc_job_open_routes(job);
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

/* All cards use one size, and so do all CPUs, since a rate depends on it. */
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

static void measure_devices(cluster_test *test) {
    dc_job *job = test->job;
    int64_t turns =
        dc_min(MOST_TURNS, dc_team_allreduce_integer(job->team, DC_MAX, test->own.ranks_on_node));
    for (int turn = 0; turn < turns; turn++) {
        if (job->placement.rank_on_node % MOST_TURNS == turn)
            dc_measure_device(&job->device, test->sizes, &test->own);
        dc_team_agree(job->team); /* keeps the turns apart */
    }
}

/* Each rank compares itself with its peers. Returns whether any is an outlier. */
static bool find_outliers(cluster_test *test) {
    dc_team *team = test->job->team;
    const dc_error *error = &test->job->device.error;
    dc_finding own = {0};
    bool outlier = false;
    dc_team_allgather(team, &test->own, test->readings, sizeof test->own);
    for (dc_measure measure = 0; measure < DC_MEASURES; measure++) {
        own.verdict[measure] =
            dc_find_outliers(test->readings, team->size, team->rank, measure, test->scratch);
        outlier |= own.verdict[measure].outlier;
    }
    dc_append(own.failure, sizeof own.failure, "%s", error->status ? error->message : "");
    dc_team_allgather(team, &own, test->findings, sizeof own);
    return dc_team_allreduce_integer(team, DC_MAX, outlier);
}

static dc_status run_test(cluster_test *test) {
    dc_job *job = test->job;
    dc_team *team = job->team;
    DC_TRY(open_device(job));
    test->readings = dc_arena_alloc(&job->arena, team->size, sizeof(dc_reading), &team->error);
    test->findings = dc_arena_alloc(&job->arena, team->size, sizeof(dc_finding), &team->error);
    test->scratch = dc_arena_alloc(&job->arena, team->size, sizeof(double), &team->error);
    DC_TRY(describe_rank(job, &test->own));
    test->sizes = choose_sizes(job);
    dc_team_allgather(team, &test->own, test->readings, sizeof test->own);
    dc_profile_enter(&team->profile, DC_PHASE_COMPUTE);
    double started = dc_now();
    for (int round = 0; round < MOST_ROUNDS; round++) {
        measure_devices(test);
        DC_TRY(dc_measure_links(team, &job->device, test->readings, &test->own));
        if (!find_outliers(test))
            break;
    }
    job->work_seconds = dc_now() - started;
    return DC_OK;
}

dc_status dc_test_cluster(dc_job *job, const dc_placement *all) {
    cluster_test test = {job};
    DC_TRY(run_test(&test));
    json_t *result = dc_acceptance_result(job->team->size, all, test.readings, test.findings);
    json_object_set_new(job->result, "test", result);
    const json_t *faults = json_object_get(result, "faults");
    size_t count = json_array_size(faults);
    if (!count)
        return DC_OK;
    return dc_fail(&job->team->error, "the test found %zu fault%s: %s", count,
                   count > 1 ? "s; the first" : "",
                   json_string_value(json_object_get(json_array_get(faults, 0), "message")));
}
