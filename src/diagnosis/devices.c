#include "base/words.h"
#include "diagnosis/acceptance.h"
#include "diagnosis/summary.h"
#include "mpi/topology.h"
#include "run/record.h"
#include "run/resources.h"

static DC_DEFINE_OPTION(opt_test, "Acceptance", "test", DC_FLAG, NULL,
                        "measure each card and link, and name the outliers");

#define TEST_OPTIONS &dc_opt_device, &dc_opt_threads, &dc_opt_memory, &dc_opt_mpi_buffers

static json_t *describe(int rank, const dc_placement *placement) {
    const dc_binding *binding = &placement->binding;
    const int numa_node = placement->card.numa_node;
    char cores[5 * DC_MOST_CORES];
    dc_list_cores(&placement->cores, cores, sizeof cores);
    json_t *gpu = json_null();
    if (binding->card >= 0)
        gpu = json_pack("{s:i, s:o, s:s, s:I, s:i, s:o?}", "index", placement->card.index, "name",
                        dc_json_text(placement->card.name), "uuid", placement->card.uuid, "memory",
                        (json_int_t)placement->card.memory, "ranks", binding->ranks_on_card,
                        "numa_node", numa_node < 0 ? NULL : json_integer(numa_node));
    return json_pack("{s:i, s:o, s:o, s:s, s:i, s:I}", "rank", rank, "host",
                     dc_json_text(placement->node_name), "gpu", gpu, "cores", cores, "threads",
                     binding->threads, "memory", (json_int_t)placement->memory);
}

static void add_problem(json_t *problems, const char *format, const char *text, int number) {
    char problem[DC_MESSAGE_SIZE + 256] = "";
    dc_append(problem, sizeof problem, format, text, number);
    json_array_append_new(problems, dc_json_text(problem));
}

/* These deserve no warning in every run, so only `devices` lists them. */
static void add_remarks(json_t *problems, const dc_placement *all, int ranks) {
    bool cores = false, cards = false, idle = false;
    for (const dc_placement *own = all; own < all + ranks; own++) {
        const dc_binding *binding = &own->binding;
        if (binding->shares_core && !cores)
            add_problem(problems,
                        "on %s, the %d ranks share cores: results are the same, but fewer "
                        "ranks would be faster",
                        own->node_name, own->ranks_on_node);
        if (binding->ranks_on_card > 1 && !cards)
            add_problem(problems,
                        "on %s, %d ranks share a GPU: results are the same, but one rank "
                        "for each GPU would be faster",
                        own->node_name, binding->ranks_on_card);
        if (binding->idle_cards && binding->ranks_on_card == 1 && !idle)
            add_problem(problems, "on %s, GPUs stand idle: there is room for %d more ranks",
                        own->node_name, binding->idle_cards);
        cores |= binding->shares_core;
        cards |= binding->ranks_on_card > 1;
        idle |= binding->idle_cards && binding->ranks_on_card == 1;
    }
}

static dc_status check_options(dc_job *job, const dc_backend *gpu, const dc_error *why_not) {
    dc_error *error = &job->team->error;
    const dc_option *option = dc_job_first_given(job, DC_OPTIONS(TEST_OPTIONS));
    if (option && !dc_job_has(job, &opt_test))
        return dc_refuse(error, "--%s does nothing without --test", option->name);
    if (!gpu && dc_needs_card(job->resources))
        return dc_job_refuse_device(job, why_not->message);
    return DC_OK;
}

static dc_status run(dc_job *job) {
    dc_team *team = job->team;
    const dc_backend *gpu;
    dc_error why_not = {0};
    DC_TRY(dc_job_find_cards(job, &gpu, &why_not));
    DC_TRY(check_options(job, gpu, &why_not));
    dc_job_try_cards(job, &gpu, &why_not);
    dc_placement *all = dc_arena_alloc(&job->arena, team->size, sizeof *all, &team->error);
    DC_TRY(dc_team_agree(team));
    dc_team_allgather(team, &job->placement, all, sizeof *all);
    json_t *placement = json_array(), *problems = dc_job_placement_problems(job, true);
    for (int rank = 0; rank < team->size; rank++)
        json_array_append_new(placement, describe(rank, &all[rank]));
    if (!gpu)
        add_problem(problems, "jobs run on the CPU, as %s", why_not.message, 0);
    add_remarks(problems, all, team->size);
    json_object_set_new(job->result, "placement", placement);
    json_object_set_new(job->result, "problems", problems);
    return dc_job_has(job, &opt_test) ? dc_test_cluster(job, all) : DC_OK;
}

const dc_command dc_devices_command = {
    .name = "devices",
    .usage = "[--test]",
    .summary = "show each rank's host, GPU and cores",
    .details = "Also says what is wrong with that placement. Start it as you would start a job.\n"
               "--test also measures each card (or CPU) and each link to the next rank, checks\n"
               "their answers, and exits 1 if one is wrong or much slower than its peers.",
    .examples = {"mpirun -np 8 distcompute devices", "srun distcompute devices --test --json"},
    .options = DC_COMMAND_OPTIONS(&opt_test, TEST_OPTIONS),
    .run = run,
    .summarize = dc_summarize_devices,
    .shown_on_failure = "test",
};
