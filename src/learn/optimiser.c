#include "learn/optimiser.h"

#include "base/arena.h"

#include <math.h>
#include <nlopt.h>
#include <string.h>

/* The steps that L-BFGS remembers. */
enum { HISTORY = 40 };

/* A run of NLopt that improves the value by less than this fraction has converged. */
#define LEAST_GAIN 1e-12

/* The first step is divided by 4 up to MOST_QUARTERINGS times. If the value rises in proportion to
 * the step PROOF_OF_RISE times in a row, the gradient points the wrong way. */
enum { MOST_QUARTERINGS = 60, PROOF_OF_RISE = 8 };

#define UNBOUNDED 1e300

typedef struct {
    dc_team *team;
    const dc_objective *objective;
    dc_search *search;
    dc_accord accord;
    double *trial;
    double *sums, *start;
    /* NLopt sees (point - origin) / x_scale, and value / f_scale. */
    double *origin, *downhill;
    double x_scale, f_scale;
    const char *fault;
    bool halted;
    nlopt_opt method;
} descent;

/* Whether this rank's NLopt is to go on. */
static bool steers(const descent *run) {
    return !run->halted && !(run->accord.led && run->team->rank);
}

static void evaluate_next(descent *run) {
    const int64_t count = run->objective->parameters;
    dc_search *search = run->search;
    run->halted =
        dc_evaluate_trial(run->team, run->objective, &run->accord, run->trial, run->sums) ||
        run->trial[count] == 0;
    if (run->halted)
        return;
    search->evaluations++;
    if (run->sums[0] < search->value) {
        search->value = run->sums[0];
        memcpy(search->point, run->trial, (size_t)count * sizeof *run->trial);
    }
    search->was_interrupted = run->accord.alerted;
    run->halted = search->was_interrupted || search->evaluations >= search->most_evaluations;
}

static double within_bounds(const dc_search *search, unsigned i, double value) {
    return search->lower ? fmin(search->upper[i], fmax(search->lower[i], value)) : value;
}

static double scaled_objective(unsigned count, const double *point, double *gradient,
                               void *argument) {
    descent *run = argument;
    if (steers(run)) { /* a line search may ask again after a stop */
        for (unsigned i = 0; i < count; i++)
            run->trial[i] = within_bounds(run->search, i, run->origin[i] + run->x_scale * point[i]);
        run->trial[count] = 1;
        evaluate_next(run);
    }
    if (!steers(run))
        nlopt_force_stop(run->method);
    for (unsigned i = 0; gradient && i < count; i++)
        gradient[i] = run->sums[1 + i] * run->x_scale / run->f_scale;
    return isnan(run->sums[0]) ? HUGE_VAL : run->sums[0] / run->f_scale;
}

/* NLopt's first step and its gradient test assume a slope of about 1 over a length of about 1. This
 * finds scales that make it so at the best point, and returns false if no step leads down from
 * there. */
static bool find_scales(descent *run, unsigned count) {
    const bool first = !run->search->evaluations;
    memcpy(run->origin, run->search->point, count * sizeof *run->origin);
    memset(run->start, 0, count * sizeof *run->start);
    run->x_scale = run->f_scale = 1;
    const double value = scaled_objective(count, run->start, run->downhill, run);
    double slope = 0;
    for (unsigned i = 0; i < count; i++) {
        if (within_bounds(run->search, i, -copysign(INFINITY, run->downhill[i])) == run->origin[i])
            run->downhill[i] = 0;
        slope = hypot(slope, run->downhill[i]);
    }
    if (steers(run) && isfinite(value) && !isfinite(slope))
        run->fault = "the gradient is not finite where the value is";
    if (!steers(run) || !isfinite(value + slope) || slope == 0)
        return false;
    for (unsigned i = 0; i < count; i++)
        run->downhill[i] /= -slope;
    run->x_scale = value != 0 ? fabs(value) / slope : 1;
    for (int tries = 0, rises = 0; tries < MOST_QUARTERINGS && steers(run); tries++) {
        const double rise = scaled_objective(count, run->downhill, NULL, run) - value,
                     fall = run->x_scale * slope;
        if (rise < 0) {
            run->f_scale = fall;
            return true;
        }
        rises = rise > fall / 16 && rise < 16 * fall ? rises + 1 : 0;
        if (first && rises == PROOF_OF_RISE)
            run->fault =
                "the value rises where the gradient says that it falls; check the gradient";
        if (rise == 0 || run->fault)
            break;
        run->x_scale /= 4;
    }
    return false;
}

/* Runs NLopt once, and returns whether the value improved. NLopt sizes its simplex by the starting
 * point, which may be tiny, so `wide` asks for sides of at least 1. */
static bool descend(descent *run, unsigned count, bool wide, nlopt_result *result) {
    const dc_search *search = run->search;
    const double before = search->value;
    memcpy(run->start, search->point, count * sizeof *run->start);
    for (unsigned i = 0; wide && i < count; i++)
        run->downhill[i] = fmax(1, fabs(run->start[i]));
    nlopt_set_initial_step(run->method, wide ? run->downhill : NULL);
    if (run->objective->has_gradient && !find_scales(run, count))
        return false;
    for (unsigned i = 0; search->lower && i < count; i++) {
        nlopt_set_lower_bound(run->method, (int)i,
                              (search->lower[i] - run->origin[i]) / run->x_scale);
        nlopt_set_upper_bound(run->method, (int)i,
                              (search->upper[i] - run->origin[i]) / run->x_scale);
    }
    *result = nlopt_optimize(run->method, run->start, &(double){0});
    return before - search->value > LEAST_GAIN * fabs(search->value);
}

/* A failed line search ends NLopt's run, so it is restarted for as long as the value improves. */
static nlopt_result run_nlopt(descent *run) {
    const unsigned count = (unsigned)run->objective->parameters;
    const bool powell = run->search->method == DC_POWELL;
    run->method = nlopt_create(run->objective->has_gradient ? NLOPT_LD_LBFGS
                               : powell                     ? NLOPT_LN_PRAXIS
                                                            : NLOPT_LN_NELDERMEAD,
                               count);
    if (powell) /* which draws random numbers, by default from the clock */
        nlopt_srand(0);
    if (!run->method)
        return NLOPT_OUT_OF_MEMORY;
    nlopt_set_min_objective(run->method, scaled_objective, run);
    nlopt_set_vector_storage(run->method, HISTORY);
    nlopt_set_ftol_rel(run->method, LEAST_GAIN);
    nlopt_set_xtol_rel(run->method, LEAST_GAIN);
    nlopt_result result = NLOPT_SUCCESS;
    const bool widens = !run->objective->has_gradient;
    for (bool gained = true; gained && steers(run);)
        gained = descend(run, count, false, &result) ||
                 (widens && steers(run) && descend(run, count, true, &result));
    nlopt_destroy(run->method);
    return result;
}

dc_status dc_minimise(dc_team *team, const dc_objective *objective, dc_search *search) {
    const int64_t count = objective->parameters;
    DC_SCOPED_ARENA(arena);
    const int64_t state = count * (objective->has_gradient ? 2 * (int64_t)HISTORY : count);
    descent run = {
        team,
        objective,
        search,
        {dc_needs_a_leader(state * (int64_t)sizeof(double)), search->interrupted, INFINITY},
        .x_scale = 1,
        .f_scale = 1};
    double **vectors[] = {&run.trial, &run.sums, &run.start, &run.origin, &run.downhill};
    for (int i = 0; i < DC_COUNT(vectors); i++)
        *vectors[i] = dc_arena_alloc(&arena, count + DC_EXTRA_SUMS, sizeof(double), &team->error);
    search->value = INFINITY;
    if (!dc_team_agree(team)) {
        const nlopt_result result = steers(&run) ? run_nlopt(&run) : NLOPT_SUCCESS;
        run.trial[count] = 0;
        while (!run.halted)
            evaluate_next(&run);
        /* The ranks' last bits may differ, and so their choice of the best point. */
        dc_team_broadcast(team, 0, search->point, count * (int64_t)sizeof *search->point);
        dc_team_broadcast(team, 0, &search->value, sizeof search->value);
        if (!team->rank && (result == NLOPT_OUT_OF_MEMORY || result == NLOPT_INVALID_ARGS))
            dc_error_set(&team->error, DC_FAILED, "NLopt could not start (code %d)", result);
        if (!team->rank && run.fault)
            dc_error_set(&team->error, DC_FAILED, "%s", run.fault);
        if (search->value < -UNBOUNDED)
            dc_error_set(&team->error, DC_FAILED, "the objective falls without end");
        if (!isfinite(search->value))
            dc_error_set(&team->error, DC_FAILED,
                         "the objective is not finite where the search starts");
    }
    return dc_team_agree(team);
}
