#include "formula/evaluator.h"

#include "formula/compiler.h"
#include "formula/program.h"
#include "formula/source.h"
#include "host/formula/formula.h"
#include "mpi/agree.h"
#include "run/resources.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

DC_DEFINE_OPTION(dc_opt_evaluator, "Running", "evaluator", DC_CHOICE, "NAME",
                 "how the formula runs; on the CPU, both ways give the same bits", "auto",
                 DC_CHOICES("auto", "compiler", "interpreter"), .traits = DC_INCIDENTAL);

enum { AUTO, COMPILER, INTERPRETER };

/* Estimates: the seconds that cc takes to start and for each instruction, and those that compiled
 * code saves on one instruction for one item. */
#define COMPILER_START 0.08
#define COMPILER_SECONDS 2e-3
#define SAVED_SECONDS 2e-10

/* From this cost up, a job repays the second that a card takes to start and to get its kernel. */
#define CARD_COST 3e10

static double cost_of(dc_operation operation) {
    if (operation == DC_OP_DIVIDE || operation == DC_OP_SQRT || operation == DC_OP_EXP ||
        operation == DC_OP_LOG)
        return 8;
    const bool calls =
        operation > DC_OP_SQRT || operation == DC_OP_MODULO || operation == DC_OP_POWER;
    return operation >= DC_OP_CONSTANT ? 0 : calls ? 64 : 1;
}

double dc_formula_cost(const dc_graph *graph, dc_node root) {
    DC_SCOPED_ARENA(arena);
    const bool *needed = dc_needed_nodes(graph, &root, 1, &arena);
    double cost = 1;
    for (dc_node node = 0; needed && node <= root; node++)
        cost += needed[node] * cost_of(graph->terms[node].operation);
    return cost;
}

const char *dc_why_formula_on_cpu(dc_job *job, double cost) {
    job->cpu_only = dc_job_integer(job, &dc_opt_evaluator) == INTERPRETER;
    return job->cpu_only ? "a card has no interpreter" : cost < CARD_COST ? DC_TOO_SMALL : NULL;
}

dc_status dc_evaluator_create(dc_evaluator *evaluator, const dc_job *job, const dc_graph *graph,
                              const dc_node *results, int count) {
    *evaluator = (dc_evaluator){{.symbols = graph->symbol_count,
                                 .places = graph->places,
                                 .numbers = graph->numbers,
                                 .interpret = dc_host_interpreter(job->device.isa)}};
    return dc_program_of(graph, results, count, &evaluator->code.program);
}

/* The loader knows a library by its path. So the descriptor stays open for as long as the library
 * is loaded, or a later formula could get this one's code. */
static dc_word path_of(int descriptor) {
    return dc_word_printf("/proc/self/fd/%d", descriptor);
}

void dc_evaluator_free(dc_evaluator *evaluator) {
    if (evaluator->library) {
        dlclose(evaluator->library);
        if (!dlopen(path_of(evaluator->descriptor).text, RTLD_NOW | RTLD_NOLOAD))
            close(evaluator->descriptor);
    }
    if (evaluator->card && evaluator->code.card_kernel) {
        dc_device_drain(evaluator->card);
        evaluator->card->backend->compiler->unload(evaluator->card, evaluator->code.card_kernel);
    }
    evaluator->library = evaluator->code.card_kernel = evaluator->card = NULL;
    evaluator->code.compiled = NULL;
}

/* From memory, since a scratch folder may forbid code. */
static void load(dc_evaluator *evaluator, const void *library, int64_t bytes, dc_error *error) {
    const int descriptor = memfd_create("formula", MFD_CLOEXEC);
    if (descriptor < 0 || write(descriptor, library, (size_t)bytes) != bytes)
        dc_error_set(error, DC_FAILED, "the code found no room: %s", strerror(errno));
    else if (!(evaluator->library = dlopen(path_of(descriptor).text, RTLD_NOW)))
        dc_error_set(error, DC_FAILED, "the code did not load: %s", dlerror());
    else if (!(*(void **)&evaluator->code.compiled = dlsym(evaluator->library, DC_FORMULA_SYMBOL)))
        dc_error_set(error, DC_FAILED, "cc made a library without the formula");
    evaluator->descriptor = descriptor;
    if (!evaluator->library && descriptor >= 0)
        close(descriptor);
}

/* All ranks have one instruction set, so rank 0 compiles for them. */
static dc_status compile(dc_evaluator *evaluator, dc_team *team, dc_isa isa) {
    DC_SCOPED_ARENA(arena);
    dc_error *error = &team->error;
    int64_t bytes = 0;
    void *library =
        team->rank ? NULL : dc_compile(&evaluator->code.program, isa, &bytes, &arena, error);
    dc_team_broadcast(team, 0, &bytes, sizeof bytes);
    if (team->rank)
        library = dc_arena_alloc(&arena, bytes, 1, error);
    DC_TRY(dc_team_agree(team));
    dc_team_broadcast(team, 0, library, bytes);
    load(evaluator, library, bytes, error);
    return dc_team_agree(team);
}

/* For the card if there is a frame. Returns whether that worked. */
static bool try_compiling(dc_evaluator *evaluator, dc_job *job, const dc_card_frame *frame) {
    dc_team *team = job->team;
    evaluator->card = frame ? &job->device : NULL;
    if (evaluator->code.program.count > DC_MOST_COMPILED)
        dc_error_set(&team->error, DC_FAILED, "it has more than %d operations", DC_MOST_COMPILED);
    else if (!(frame ? dc_card_compile(team, &job->device, frame, &evaluator->code,
                                       &evaluator->card_numbers, &job->arena)
                     : compile(evaluator, team, job->device.isa)))
        return true;
    const dc_error cause = team->error;
    dc_evaluator_free(evaluator);
    if (dc_team_allreduce_integer(team, DC_MAX, job->device.error.status))
        return false;
    team->error = (dc_error){0};
    if (dc_job_integer(job, &dc_opt_evaluator) == COMPILER)
        dc_error_set(&team->error, DC_REFUSED,
                     "the formula cannot be compiled, as %s; leave out --evaluator", cause.message);
    else
        dc_team_say(team, frame ? DC_WARNING : DC_NOTE, "%s, as %s",
                    frame ? "the CPU works the formula out" : "interpreting the formula",
                    cause.message);
    return false;
}

dc_status dc_evaluator_speed_up(dc_evaluator *evaluator, dc_job *job, double items,
                                const dc_card_frame *frame) {
    dc_team *team = job->team;
    DC_TRY(dc_team_agree(team));
    const int64_t choice = dc_job_integer(job, &dc_opt_evaluator);
    const double threads = (double)dc_team_allreduce_integer(team, DC_SUM, job->threads);
    const double size = evaluator->code.program.count;
    const bool pays =
        items * size * SAVED_SECONDS / threads > COMPILER_START + size * COMPILER_SECONDS;
    const dc_phase outer = dc_profile_enter(&team->profile, DC_PHASE_START);
    if (dc_job_on_gpu(job) && try_compiling(evaluator, job, frame))
        dc_card_send_numbers(&job->device, &evaluator->code, &evaluator->card_numbers);
    else if (!team->error.status && (choice == COMPILER || (choice == AUTO && pays)))
        try_compiling(evaluator, job, NULL);
    dc_profile_enter(&team->profile, outer);
    if (json_object_get(job->options, dc_opt_evaluator.name))
        json_object_set_new(
            job->options, dc_opt_evaluator.name,
            json_string(evaluator->card || evaluator->code.compiled ? "compiler" : "interpreter"));
    return dc_agree_on_device(team, &job->device);
}
