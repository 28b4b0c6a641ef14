/* Least squares, plain or robust, by Levenberg and Marquardt's method. */
#include "fit/solver.h"
#include "formula/derivative.h"
#include "formula/parse.h"

/* The triangle of the Jacobian, with the residuals as one more column, holds R and q. */
static dc_status expand_model(void *context, const double *point, dc_quadratic *quadratic) {
    dc_pass *pass = &((dc_solver *)context)->pass;
    DC_TRY(dc_pass_run(pass, point));
    const int64_t size = quadratic->size, width = pass->width;
    for (int64_t i = 0; i < size; i++) {
        for (int64_t k = 0; k < size; k++)
            quadratic->column[k][i] = pass->totals[i * width + k];
        quadratic->q[i] = pass->totals[i * width + size];
    }
    quadratic->magnitude = *dc_pass_sums(pass);
    quadratic->cost = dc_all_finite(pass->totals, width * width) ? quadratic->magnitude : NAN;
    return DC_OK;
}

static dc_status create_model_pass(dc_solver *solver, dc_node weight, double runs) {
    dc_fit *fit = solver->fit;
    dc_graph *graph = &fit->graph;
    for (int k = 0; k < fit->size; k++)
        solver->results[k] = DC_APPLY(graph, MULTIPLY, weight,
                                      dc_derivative(graph, fit->residual, fit->parameter[k]));
    solver->results[fit->size] = DC_APPLY(graph, MULTIPLY, weight, fit->residual);
    solver->results[fit->size + 1] = fit->cost;
    dc_pass_free(&solver->pass);
    return dc_pass_create(&solver->pass, fit, solver->results, fit->size + 1, 1, runs);
}

/* Huber's estimate, with ψ the slope of half the loss: K² Σψ² / (n - p) / mean(ψ')² times the
 * unweighted (JᵀJ)⁻¹, where K = 1 + p var(ψ') / (n mean(ψ')²). */
static dc_status set_robust_covariance(dc_solver *solver) {
    dc_fit *fit = solver->fit;
    dc_graph *graph = &fit->graph;
    const dc_node psi = DC_RULE(graph, "a^2*b", fit->weight, fit->residual);
    const dc_node slope = dc_derivative(graph, psi, fit->residual);
    const dc_node nodes[] = {DC_RULE(graph, "a^2", psi), slope, DC_RULE(graph, "a^2", slope),
                             DC_RULE(graph, "a^2", fit->residual)};
    double sums[DC_COUNT(nodes)];
    DC_TRY(dc_sum_nodes(fit, nodes, DC_COUNT(nodes), sums));
    const double rows = (double)fit->row_count, mean = sums[1] / rows;
    const double correction =
        1 + (rows - (double)fit->freedom) / rows * (sums[2] / rows / (mean * mean) - 1);
    fit->rss = sums[3];
    DC_TRY(create_model_pass(solver, DC_ONE, 1));
    DC_TRY(expand_model(solver, fit->point, &solver->descent.here));
    dc_decompose_evenly(&solver->descent.here, fit->held, &solver->scratch);
    dc_set_covariance(fit, &solver->scratch,
                      mean > 0 && fit->freedom
                          ? correction * correction * sums[0] / (double)fit->freedom / (mean * mean)
                          : NAN);
    return DC_OK;
}

dc_status dc_fit_model(dc_solver *solver) {
    dc_fit *fit = solver->fit;
    dc_descent *descent = &solver->descent;
    DC_TRY(create_model_pass(solver, fit->weight, DC_USUAL_PASSES));
    DC_TRY(dc_solver_descend(solver, expand_model, fit->most_evaluations));
    if (descent->outcome == DC_STALLED && dc_has_kink(dc_of_parameters(fit, fit->residual))) {
        bool arrived;
        memcpy(fit->point, descent->point, sizeof fit->point);
        DC_TRY(dc_follow_kinks(solver, &arrived));
        memcpy(descent->point, fit->point, sizeof fit->point);
        DC_TRY(create_model_pass(solver, fit->weight, 1));
        DC_TRY(expand_model(solver, descent->point, &descent->here));
        dc_descent_settle(descent, arrived ? INFINITY : 0);
    }
    DC_TRY(dc_solver_conclude(solver));
    fit->total = fit->rss = descent->here.cost;
    if (fit->robust)
        return set_robust_covariance(solver);
    const double scatter = fit->freedom ? fit->rss / (double)fit->freedom : NAN;
    dc_set_covariance(fit, &descent->spectrum, fit->has_sigma ? 1 : scatter);
    return DC_OK;
}
