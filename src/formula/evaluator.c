#include "formula/evaluator.h"

#include "formula/compiler.h"
#include "formula/program.h"
#include "formula/source.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

DC_DEFINE_OPTION(dc_opt_evaluator, "Running", "evaluator", DC_CHOICE, "NAME",
                 "how the formula runs; both ways give the same bits", "auto",
                 DC_CHOICES("auto", "compiler", "interpreter"), .traits = DC_INCIDENTAL);

enum { AUTO, COMPILER, INTERPRETER };

/* Estimates: the seconds that cc takes to start and for each instruction, and those that compiled
 * code saves on one instruction for one item. */
#define COMPILER_START 0.08
#define COMPILER_SECONDS 2e-3
#define SAVED_SECONDS 2e-10

/* Beyond so many instructions, the compiler's time and memory grow much faster than the formula. */
enum { MOST_COMPILED = 2000 };

dc_status dc_evaluator_create(dc_evaluator *evaluator, const dc_job *job, const dc_graph *graph,
                              const dc_node *results, int count) {
    *evaluator = (dc_evaluator){.interpret = dc_host_interpreter(job->device.isa)};
    return dc_program_of(graph, results, count, &evaluator->program);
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
    evaluator->library = NULL;
    evaluator->compiled = NULL;
}

/* From memory, since a scratch folder may forbid code. */
static void load(dc_evaluator *evaluator, const void *library, int64_t bytes, dc_error *error) {
    const int descriptor = memfd_create("formula", MFD_CLOEXEC);
    if (descriptor < 0 || write(descriptor, library, (size_t)bytes) != bytes)
        dc_error_set(error, DC_FAILED, "the code found no room: %s", strerror(errno));
    else if (!(evaluator->library = dlopen(path_of(descriptor).text, RTLD_NOW)))
        dc_error_set(error, DC_FAILED, "the code did not load: %s", dlerror());
    else if (!(*(void **)&evaluator->compiled = dlsym(evaluator->library, DC_FORMULA_SYMBOL)))
        dc_error_set(error, DC_FAILED, "cc made a library without the formula");
    evaluator->descriptor = descriptor;
    if (!evaluator->library && descriptor >= 0)
        close(descriptor);
}

/* All ranks have one instruction set, so rank 0 compiles for them. */
static dc_status compile(dc_evaluator *evaluator, dc_team *team, dc_isa isa) {
    DC_SCOPED_ARENA(arena);
    dc_error *error = &team->error;
    if (evaluator->program.count > MOST_COMPILED)
        return dc_fail(error, "it has more than %d operations", MOST_COMPILED);
    int64_t bytes = 0;
    void *library = team->rank ? NULL : dc_compile(&evaluator->program, isa, &bytes, &arena, error);
    dc_team_broadcast(team, 0, &bytes, sizeof bytes);
    if (team->rank)
        library = dc_arena_alloc(&arena, bytes, 1, error);
    DC_TRY(dc_team_agree(team));
    dc_team_broadcast(team, 0, library, bytes);
    load(evaluator, library, bytes, error);
    return dc_team_agree(team);
}

dc_status dc_evaluator_speed_up(dc_evaluator *evaluator, dc_job *job, double items) {
    dc_team *team = job->team;
    DC_TRY(dc_team_agree(team));
    const int64_t choice = dc_job_integer(job, &dc_opt_evaluator);
    const double threads = (double)dc_team_allreduce_integer(team, DC_SUM, job->threads);
    const double size = evaluator->program.count;
    const bool pays =
        items * size * SAVED_SECONDS / threads > COMPILER_START + size * COMPILER_SECONDS;
    const dc_phase outer = dc_profile_enter(&team->profile, DC_PHASE_START);
    if ((choice == COMPILER || (choice == AUTO && pays)) &&
        compile(evaluator, team, job->device.isa)) {
        const dc_error cause = team->error;
        team->error = (dc_error){0};
        dc_evaluator_free(evaluator);
        if (choice == COMPILER)
            return dc_refuse(&team->error,
                             "the formula cannot be compiled, as %s; leave out --evaluator",
                             cause.message);
        dc_team_say(team, DC_NOTE, "interpreting the formula, as %s", cause.message);
    }
    dc_profile_enter(&team->profile, outer);
    if (json_object_get(job->options, dc_opt_evaluator.name))
        json_object_set_new(job->options, dc_opt_evaluator.name,
                            json_string(evaluator->compiled ? "compiler" : "interpreter"));
    return dc_team_agree(team);
}
