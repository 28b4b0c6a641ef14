#include "workloads/optimiser.h"

#include "base/arena.h"

#include <math.h>
#include <nlopt.h>
#include <string.h>

/* The steps that L-BFGS remembers. */
enum { HISTORY = 40 };

/* A descent that gains a smaller share of the value has converged. */
#define LEAST_GAIN 1e-12

typedef struct {
    dc_team *team;
    const dc_objective *objective;
    dc_search *search;
    double *order; /* from rank 0: a point, and then 1, or 0 for the end */
    double *sums, *start;
    bool halted;
    nlopt_opt method;
} descent;

int64_t dc_search_bytes(int64_t parameters) {
    return (2 * HISTORY + 12) * parameters * (int64_t)sizeof(double);
}

dc_status dc_evaluate(dc_team *team, const dc_objective *objective, const double *point,
                      double *sums) {
    const int64_t count = 1 + (objective->has_gradient ? objective->parameters : 0);
    memset(sums, 0, (size_t)count * sizeof *sums);
    objective->evaluate(objective->context, point, sums, &team->error);
    sums[count] = team->error.status != DC_OK; /* failures ride along, which saves an agreement */
    dc_team_reduce_reals(team, DC_SUM, sums, count + 1);
    return sums[count] > 0 ? dc_team_agree(team) : DC_OK;
}

/* Takes rank 0's order. False if that is the end. */
static bool serve(descent *run) {
    const int64_t count = run->objective->parameters, width = sizeof(double);
    dc_search *search = run->search;
    dc_team_broadcast(run->team, 0, run->order, (count + 1) * width);
    if (run->order[count] == 0)
        return false;
    run->halted = dc_evaluate(run->team, run->objective, run->order, run->sums);
    if (run->halted)
        return true;
    search->evaluations++;
    if (run->sums[0] < search->value) {
        search->value = run->sums[0];
        memcpy(search->point, run->order, (size_t)(count * width));
    }
    run->halted = (search->goes_on && !search->goes_on(search->watcher)) ||
                  search->evaluations >= search->most_evaluations;
    return true;
}

static double answer(unsigned count, const double *point, double *gradient, void *argument) {
    descent *run = argument;
    if (!run->halted) { /* a line search may ask again after a stop */
        memcpy(run->order, point, count * sizeof *point);
        run->order[count] = 1;
        serve(run);
    }
    if (run->halted)
        nlopt_force_stop(run->method);
    if (gradient)
        memcpy(gradient, run->sums + 1, count * sizeof *gradient);
    return isnan(run->sums[0]) ? HUGE_VAL : run->sums[0];
}

/* A line search that fails ends NLopt's run, so it starts again for as long as that gains. */
static nlopt_result drive(descent *run) {
    const unsigned count = (unsigned)run->objective->parameters;
    run->method =
        nlopt_create(run->objective->has_gradient ? NLOPT_LD_LBFGS : NLOPT_LN_NELDERMEAD, count);
    if (!run->method)
        return NLOPT_OUT_OF_MEMORY;
    nlopt_set_min_objective(run->method, answer, run);
    nlopt_set_vector_storage(run->method, HISTORY);
    nlopt_set_ftol_rel(run->method, LEAST_GAIN);
    nlopt_set_xtol_rel(run->method, LEAST_GAIN);
    nlopt_result result;
    double before, ignored;
    do {
        before = run->search->value;
        memcpy(run->start, run->search->point, count * sizeof *run->start);
        result = nlopt_optimize(run->method, run->start, &ignored);
    } while (!run->halted && before - run->search->value > LEAST_GAIN * fabs(run->search->value));
    nlopt_destroy(run->method);
    return result;
}

dc_status dc_minimise(dc_team *team, const dc_objective *objective, dc_search *search) {
    const int64_t count = objective->parameters;
    dc_arena arena = {0};
    descent run = {team,
                   objective,
                   search,
                   dc_arena_alloc(&arena, count + 1, sizeof(double), &team->error),
                   dc_arena_alloc(&arena, count + 2, sizeof(double), &team->error),
                   dc_arena_alloc(&arena, count, sizeof(double), &team->error)};
    search->value = INFINITY;
    if (!dc_team_agree(team)) {
        const nlopt_result result = team->rank ? NLOPT_SUCCESS : drive(&run);
        run.order[count] = 0;
        while (serve(&run))
            continue;
        if (result == NLOPT_OUT_OF_MEMORY || result == NLOPT_INVALID_ARGS)
            dc_error_set(&team->error, DC_FAILED, "NLopt could not start (code %d)", result);
        if (!isfinite(search->value))
            dc_error_set(&team->error, DC_FAILED,
                         "the objective is not finite where the search starts");
    }
    dc_arena_free(&arena);
    return dc_team_agree(team);
}
