/* Any sum over the rows, by Newton's method. That also follows any other method, and shows whether
 * it reached a minimum. */
#include "fit/failure.h"
#include "fit/search.h"
#include "fit/solver.h"
#include "formula/derivative.h"

/* A loss is taken for a negative log-likelihood, which is half of a cost such as chi squared. */
enum { LOSS_TO_COST = 2 };

/* For a loss with kinks, which Newton's method gets past only if none lies near the minimum. */
enum { KINKED_EVALUATIONS = 300 };

/* The curvature beyond a bound does not count, so it must not mix with the rest. */
static void hold_at_bounds(const dc_fit *fit, const double *point, dc_quadratic *quadratic) {
    for (int k = 0; k < fit->size; k++) {
        const double slope = quadratic->q[k];
        if (slope > 0 ? point[k] <= fit->lower[k] : slope < 0 && point[k] >= fit->upper[k])
            for (int i = 0; i < fit->size; i++)
                quadratic->column[k][i] = quadratic->column[i][k] =
                    i == k
                        ? fmax(fabs(quadratic->column[k][k]), slope * slope / quadratic->magnitude)
                        : 0;
    }
}

/* The sums are the loss, its magnitude, and for each parameter its slope and a row of the Hessian's
 * lower half. */
static dc_status expand_loss(void *context, const double *point, dc_quadratic *quadratic) {
    dc_solver *solver = context;
    DC_TRY(dc_pass_run(&solver->pass, point));
    const double *sums = dc_pass_sums(&solver->pass);
    const bool finite = dc_all_finite(sums, solver->pass.sums);
    quadratic->cost = finite ? LOSS_TO_COST * sums[0] : NAN;
    quadratic->magnitude = LOSS_TO_COST * sums[1];
    sums += 2;
    for (int k = 0; k < quadratic->size; k++) {
        quadratic->q[k] = *sums++;
        for (int i = 0; i <= k; i++)
            quadratic->column[k][i] = quadratic->column[i][k] = *sums++;
    }
    hold_at_bounds(solver->fit, point, quadratic);
    if (finite)
        dc_factor_hessian(quadratic, &solver->scratch);
    return DC_OK;
}

dc_status dc_newton_again(dc_solver *solver, int64_t evaluations) {
    return dc_solver_descend(solver, expand_loss, evaluations);
}

dc_status dc_newton(dc_solver *solver, dc_node function, int64_t evaluations) {
    dc_fit *fit = solver->fit;
    dc_graph *graph = &fit->graph;
    dc_node *next = solver->results;
    *next++ = function;
    *next++ = DC_APPLY(graph, ABS, function);
    for (int k = 0; k < fit->size; k++) {
        const dc_node slope = *next++ = dc_derivative(graph, function, fit->parameter[k]);
        for (int i = 0; i <= k; i++)
            *next++ = dc_derivative(graph, slope, fit->parameter[i]);
    }
    dc_pass_free(&solver->pass);
    DC_TRY(dc_pass_create(&solver->pass, fit, solver->results, 0, (int)(next - solver->results),
                          DC_USUAL_PASSES));
    return dc_newton_again(solver, evaluations);
}

static dc_status conclude(dc_solver *solver) {
    DC_TRY(dc_solver_conclude(solver));
    solver->fit->total = solver->descent.here.cost / LOSS_TO_COST;
    dc_set_covariance(solver->fit, &solver->descent.spectrum, 1);
    return DC_OK;
}

static dc_status fit_kinked(dc_solver *solver) {
    dc_fit *fit = solver->fit;
    bool arrived, ended = true;
    DC_TRY(dc_newton(solver, fit->cost, KINKED_EVALUATIONS));
    if (dc_solver_converged(solver))
        return conclude(solver);
    DC_TRY(dc_follow_kinks(solver, &arrived));
    if (!arrived)
        DC_TRY(dc_fit_search(fit, DC_NELDER_MEAD, fit->point, &ended));
    DC_TRY(dc_newton(solver, fit->cost, KINKED_EVALUATIONS));
    if (dc_solver_converged(solver))
        return conclude(solver);
    if (!ended) {
        memcpy(solver->descent.point, fit->point, sizeof fit->point);
        solver->descent.outcome = DC_EXHAUSTED;
        return dc_explain_failure(fit, &solver->descent);
    }
    for (int k = 0; k < fit->size; k++)
        fit->held[k] = fit->point[k] <= fit->lower[k] || fit->point[k] >= fit->upper[k];
    dc_set_covariance(fit, &solver->scratch, NAN);
    if (arrived)
        dc_team_say(fit->job->team, DC_NOTE, "the minimum lies on a kink, so there are no errors");
    else
        dc_team_say(
            fit->job->team, DC_WARNING,
            "the loss has jumps, so this is only where Nelder-Mead stopped, without errors; "
            "compare other starts");
    return dc_sum_nodes(fit, &fit->cost, 1, &fit->total);
}

dc_status dc_fit_loss(dc_solver *solver) {
    dc_fit *fit = solver->fit;
    DC_TRY(dc_sum_nodes(fit, &fit->cost, 1, &fit->total));
    if (!isfinite(fit->total))
        return dc_explain_start(fit);
    if (fit->method)
        DC_TRY(dc_fit_search(fit, *fit->method, fit->point, &(bool){0}));
    if (dc_has_kink(dc_of_parameters(fit, fit->cost)))
        return fit_kinked(solver);
    DC_TRY(dc_newton(solver, fit->cost, fit->most_evaluations));
    const dc_outcome outcome = solver->descent.outcome;
    if (!fit->method && (outcome == DC_STALLED || outcome == DC_NOT_FINITE)) {
        DC_TRY(dc_fit_search(fit, DC_NELDER_MEAD, fit->point, &(bool){0}));
        DC_TRY(dc_newton_again(solver, fit->most_evaluations));
    }
    return conclude(solver);
}
