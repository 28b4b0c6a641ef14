#include "run/resources.h"

#include "base/words.h"
#include "device/modules.h"
#include "host/backend.h"
#include "mpi/topology.h"
#include "run/record.h"
#include "run/route_choice.h"

#include <inttypes.h>
#include <string.h>

DC_DEFINE_OPTION(dc_opt_device, "Running", "device", DC_CHOICE, "NAME", "where to compute", "auto",
                 DC_CHOICES("auto", "gpu", "cpu", "hybrid"));
DC_DEFINE_OPTION(dc_opt_threads, "Running", "threads", DC_INTEGER, "N",
                 "for each rank; by default its share of the cores", .least = 1,
                 .most = DC_MOST_THREADS);
DC_DEFINE_OPTION(dc_opt_memory, "Running", "memory", DC_SIZE, "SIZE",
                 "a cap on each rank's host memory, as in 64M or 8G");
DC_DEFINE_OPTION(dc_opt_gpu_memory, "Running", "gpu-memory", DC_SIZE, "SIZE",
                 "the same for its card");

enum { MOST_RANKS = 1 << 20 };

/* So much stays free on a card, for kernels' code, cuBLAS's workspace and IPC's mailboxes. */
#define LIBRARY_BYTES (128 * DC_MIB)

static int64_t given_or(const dc_invocation *invocation, const dc_option *option, int64_t other) {
    const dc_value value = dc_value_of(invocation, option);
    return value.given ? value.integer : other;
}

dc_resources dc_resources_of(const dc_invocation *invocation, dc_resources resources) {
    resources.device = (dc_device_choice)given_or(invocation, &dc_opt_device, resources.device);
    resources.threads = (int)given_or(invocation, &dc_opt_threads, resources.threads);
    resources.memory = given_or(invocation, &dc_opt_memory, resources.memory);
    resources.gpu_memory = given_or(invocation, &dc_opt_gpu_memory, resources.gpu_memory);
    resources.transport =
        (dc_transport)given_or(invocation, &dc_opt_mpi_buffers, resources.transport);
    return resources;
}

static void choose_card(dc_job *job, const dc_backend *gpu, const dc_error *why_none) {
    dc_placement *placement = &job->placement;
    dc_card cards[DC_MOST_CARDS];
    char known[256] = "";
    const int count = gpu ? gpu->list_cards(cards, DC_MOST_CARDS, &(dc_error){0}) : 0;
    for (int i = 0; i < count; i++) {
        dc_append(known, sizeof known, "%s %d", i ? "," : "its usable cards are", cards[i].index);
        if (cards[i].index == job->resources.card) {
            placement->binding.card = i;
            placement->card = cards[i];
            placement->card.numa_node = -1;
            dc_locate_cards(&(dc_rank_view){.cores = placement->cores, .card_count = 1},
                            &placement->card);
            return;
        }
    }
    dc_error_set(&job->team->error, DC_REFUSED, "rank %d on %s has no card %d: %s", job->team->rank,
                 job->team->node_name, job->resources.card, count ? known : why_none->message);
}

/* The ranks on a card share its memory, so all count their sharers again if any rank has chosen its
 * own card. */
static dc_status take_chosen_cards(dc_job *job, const dc_backend *gpu, const dc_error *why_none) {
    dc_team *team = job->team;
    dc_placement *own = &job->placement;
    if (!dc_team_allreduce_integer(team, DC_MAX, job->resources.has_card))
        return DC_OK;
    if (job->resources.has_card)
        choose_card(job, gpu, why_none);
    DC_SCOPED_ARENA(arena);
    dc_card *taken = dc_arena_alloc(&arena, own->ranks_on_node, sizeof *taken, &team->error);
    if (!dc_team_agree(team)) {
        dc_team_allgather_node(team, &own->card, taken, sizeof *taken);
        own->binding.ranks_on_card = own->binding.idle_cards = 0; /* the caller left those idle */
        for (int rank = 0; rank < own->ranks_on_node && own->binding.card >= 0; rank++)
            own->binding.ranks_on_card += !strcmp(taken[rank].uuid, own->card.uuid);
    }
    return team->error.status;
}

dc_status dc_job_find_cards(dc_job *job, const dc_backend **gpu, dc_error *why_not) {
    dc_team *team = job->team;
    *gpu = dc_load_gpu_backend(why_not);
    DC_TRY(dc_place(team, *gpu, &job->placement, why_not));
    DC_TRY(take_chosen_cards(job, *gpu, why_not));
    bool lacking = job->placement.binding.card < 0;
    if (dc_team_allreduce_integer(team, DC_MAX, !lacking) && lacking)
        dc_append(why_not->message, sizeof why_not->message, " for rank %d on %s", team->rank,
                  team->node_name);
    if (dc_team_share_first(team, lacking, why_not->message, sizeof why_not->message))
        *gpu = NULL;
    return DC_OK;
}

void dc_job_try_cards(dc_job *job, const dc_backend **gpu, dc_error *why_not) {
    dc_team *team = job->team;
    if (!*gpu || team->fixed_placement) /* a server has tried them at its start */
        return;
    dc_error failure = {0};
    if (dc_try_card(*gpu, job->placement.card.index, &failure))
        dc_error_set(why_not, DC_REFUSED, "the card of rank %d on %s runs no kernel: %s",
                     team->rank, team->node_name, failure.message);
    if (dc_team_share_first(team, failure.status, why_not->message, sizeof why_not->message))
        *gpu = NULL;
}

/* Adds the text of the lowest rank that has the problem, if any has it. */
DC_PRINTF(4)
static void add_problem(dc_team *team, json_t *problems, bool applies, const char *format, ...) {
    char text[256] = "";
    DC_FORMAT_ARGUMENTS(text, sizeof text, format);
    if (dc_team_share_first(team, applies, text, sizeof text))
        json_array_append_new(problems, dc_json_text(text));
}

json_t *dc_job_placement_problems(dc_job *job, bool computes_on_cpu) {
    const dc_placement *own = &job->placement;
    const dc_binding *binding = &own->binding;
    json_t *problems = json_array();
    add_problem(job->team, problems, binding->ranks_on_card > 1 && binding->idle_cards,
                "on %s, %d ranks share a GPU while %d stand%s idle; let each rank see its own, or "
                "all of them",
                own->node_name, binding->ranks_on_card, binding->idle_cards,
                binding->idle_cards == 1 ? "s" : "");
    add_problem(
        job->team, problems, computes_on_cpu && binding->idle_cores && !job->resources.threads,
        "on %s, the launcher bound the ranks so that %d core%s idle; give mpirun --bind-to "
        "none, or srun --cpus-per-task",
        own->node_name, binding->idle_cores, binding->idle_cores == 1 ? " stands" : "s stand");
    add_problem(job->team, problems, job->threads > binding->threads,
                "on %s, --threads %d is more than this rank's share of the cores, which is %d",
                own->node_name, job->threads, binding->threads);
    return problems;
}

void dc_job_warn_of_placement(dc_job *job, bool computes_on_cpu) {
    json_auto_t *problems = dc_job_placement_problems(job, computes_on_cpu);
    for (size_t i = 0; i < json_array_size(problems); i++)
        dc_team_say(job->team, DC_WARNING, "%s", json_string_value(json_array_get(problems, i)));
}

dc_status dc_job_refuse_device(dc_job *job, const char *why_no_card) {
    return dc_refuse(&job->team->error, "--device %s needs a GPU, but %s; use --device cpu or auto",
                     dc_opt_device.choices[job->resources.device], why_no_card);
}

static void say_choice(dc_job *job, bool automatic, const char *why_cpu) {
    dc_team *team = job->team;
    bool cpu = dc_is_cpu(&job->device);
    int64_t sharing = dc_team_allreduce_integer(team, DC_MAX, job->placement.binding.ranks_on_card);
    if (automatic && cpu)
        dc_team_say(team, DC_NOTE, "using the CPU (%s, %d thread%s a rank), as %s",
                    dc_isa_name(job->device.isa), job->threads, job->threads > 1 ? "s" : "",
                    why_cpu);
    else if (automatic)
        dc_team_say(team, DC_NOTE,
                    "using the GPU (%s, %" PRId64 " rank%s a card), as the job is large "
                    "enough to gain from it",
                    job->placement.card.name, sharing, sharing > 1 ? "s" : "");
    dc_job_warn_of_placement(job, cpu);
}

dc_status dc_job_take_device(dc_job *job, const char *why_cpu) {
    dc_team *team = job->team;
    dc_phase outer = dc_profile_enter(&team->profile, DC_PHASE_START);
    const dc_device_choice choice = job->resources.device;
    const bool automatic = choice == DC_DEVICE_AUTO,
               wanted = automatic ? !why_cpu : choice != DC_DEVICE_CPU;
    const dc_backend *gpu = NULL;
    dc_error why_not = {0};
    if (wanted)
        DC_TRY(dc_job_find_cards(job, &gpu, &why_not));
    if (!job->cpu_only)
        dc_job_try_cards(job, &gpu, &why_not);
    if (wanted && !gpu && !automatic)
        return dc_job_refuse_device(job, why_not.message);
    if (job->cpu_only && gpu)
        dc_team_say(team, DC_NOTE, "using the CPU in spite of --device %s, as %s",
                    dc_opt_device.choices[choice], why_cpu);
    gpu = job->cpu_only ? NULL : gpu;
    dc_isa isa;
    dc_choose_isa(&isa, &team->error);
    /* One instruction set for all, or the bits would depend on which rank took which tile. */
    isa = (dc_isa)dc_team_allreduce_integer(team, DC_MIN, isa);
    dc_device_open(&job->device, gpu ? gpu : &dc_host_backend, job->placement.card.index, isa);
    dc_error failure = job->device.error;
    if (automatic &&
        dc_team_share_first(team, failure.status, failure.message, sizeof failure.message)) {
        snprintf(why_not.message, sizeof why_not.message, "a card would not open: %.1000s",
                 failure.message);
        dc_device_close(&job->device);
        dc_device_open(&job->device, &dc_host_backend, 0, isa);
    }
    job->device.sharers = (int)dc_max(1, job->placement.binding.ranks_on_card);
    job->device.numa_node = dc_job_on_gpu(job) ? job->placement.card.numa_node : -1;
    job->device.pool =
        team->fixed_placement && dc_job_on_gpu(job) ? team->fixed_placement->pool : NULL;
    dc_error_adopt(&team->error, &job->device.error);
    DC_TRY(dc_team_agree(team));
    say_choice(job, automatic, wanted ? why_not.message : why_cpu);
    DC_TRY(dc_job_open_routes(job));
    dc_device_watch(&job->device, &team->profile);
    dc_profile_enter(&team->profile, outer);
    return DC_OK;
}

void dc_job_plan(dc_job *job, const char *key, int64_t value) {
    if (!job->invocation || !dc_job_has(job, &dc_opt_dry_run))
        return;
    if (!json_object_get(job->sections, "plan"))
        json_object_set_new(job->sections, "plan", json_object());
    dc_json_set_integer(json_object_get(job->sections, "plan"), key, value);
}

typedef struct {
    dc_need_function need;
    const void *problem;
    bool gpu;
    dc_memory_need room;
} budget;

static dc_memory_need need_on(const budget *budget, int ranks) {
    dc_memory_need need = budget->need(budget->problem, ranks);
    return budget->gpu ? need : (dc_memory_need){.host = need.host + need.device};
}

static bool fits(const budget *budget, int ranks) {
    dc_memory_need need = need_on(budget, ranks);
    return need.host <= budget->room.host && need.device <= budget->room.device;
}

static int64_t room_for(dc_job *job, int64_t cap, int64_t available) {
    return dc_team_allreduce_integer(job->team, DC_MIN, cap ? dc_min(cap, available) : available);
}

dc_memory_need dc_job_room(dc_job *job) {
    dc_device *device = &job->device;
    dc_memory_need room = {.host = room_for(job, job->resources.memory, job->placement.memory)};
    if (dc_job_on_gpu(job))
        room.device = room_for(
            job, job->resources.gpu_memory,
            dc_max(0, device->backend->free_memory(device) / job->placement.binding.ranks_on_card -
                          LIBRARY_BYTES));
    return room;
}

bool dc_job_has_memory(dc_job *job, dc_need_function need, const void *problem) {
    return fits(&(budget){need, problem, dc_job_on_gpu(job), dc_job_room(job)}, job->team->size);
}

dc_status dc_job_check_memory(dc_job *job, dc_need_function need, const void *problem) {
    dc_team *team = job->team;
    budget budget = {need, problem, dc_job_on_gpu(job), dc_job_room(job)};
    dc_memory_need now = need_on(&budget, team->size);
    dc_job_plan(job, "memory_per_rank", now.host);
    dc_job_plan(job, "gpu_memory_per_rank", now.device);
    if (fits(&budget, team->size))
        return DC_OK;

    int low = team->size, high = MOST_RANKS;
    while (high - low > 1) {
        int middle = low + (high - low) / 2;
        *(fits(&budget, middle) ? &high : &low) = middle;
    }
    bool host = now.host > budget.room.host;
    int64_t cap = host ? job->resources.memory : job->resources.gpu_memory;
    int64_t room = host ? budget.room.host : budget.room.device;
    char remedy[160] = "";
    if (!host && !room)
        dc_append(remedy, sizeof remedy, "put fewer ranks on each card, or free its memory");
    else if (fits(&budget, high))
        dc_append(remedy, sizeof remedy, "it needs %d ranks with that much each", high);
    else
        dc_append(remedy, sizeof remedy, "no number of ranks makes it fit");
    if (cap && cap == room)
        dc_append(remedy, sizeof remedy, ", so raise --%s", host ? "memory" : "gpu-memory");
    else if (fits(&budget, high))
        dc_append(remedy, sizeof remedy, ", so use more %s", host ? "nodes" : "cards");
    const char *input = job->invocation ? job->invocation->input[0] : "the call";
    return dc_refuse(&team->error,
                     "%s needs %s of %s memory for each of %d rank%s, and a rank has %s; %s",
                     input ? input : "the job", dc_say_bytes(host ? now.host : now.device).text,
                     host ? "host" : "GPU", team->size, team->size > 1 ? "s" : "",
                     dc_say_bytes(room).text, remedy);
}
