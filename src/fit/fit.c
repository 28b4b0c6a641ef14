/* A model is fitted by Levenberg and Marquardt's method. So is a loss, with its exact Hessian in
 * place of JᵀJ. That also follows any other method, and shows whether it reached a minimum. */
#include "fit/failure.h"
#include "fit/passes.h"
#include "fit/search.h"
#include "formula/derivative.h"
#include "formula/parse.h"

enum { USUAL_RUNS = 12 };

/* A loss is taken for a negative log-likelihood, which is half of a cost such as chi squared. */
enum { LOSS_TO_COST = 2 };

typedef struct {
    dc_pass pass;
    dc_spectrum scratch;
    dc_descent descent;
    dc_node results[(DC_MOST_PARAMETERS + 2) * (DC_MOST_PARAMETERS + 2) / 2];
} fitting;

static bool all_finite(const double *values, int64_t count) {
    while (count && isfinite(values[count - 1]))
        count--;
    return !count;
}

/* The triangle of the Jacobian, with the residuals as one more column, holds R and q. */
static dc_status expand_model(void *context, const double *point, dc_quadratic *quadratic) {
    dc_pass *pass = &((fitting *)context)->pass;
    DC_TRY(dc_pass_run(pass, point));
    const int64_t size = quadratic->size, width = pass->width;
    for (int64_t i = 0; i < size; i++) {
        for (int64_t k = 0; k < size; k++)
            quadratic->column[k][i] = pass->totals[i * width + k];
        quadratic->q[i] = pass->totals[i * width + size];
    }
    quadratic->magnitude = *dc_pass_sums(pass);
    quadratic->cost = all_finite(pass->totals, width * width) ? quadratic->magnitude : NAN;
    return DC_OK;
}

static dc_status create_model_pass(fitting *work, dc_fit *fit, dc_node weight, double runs) {
    dc_graph *graph = &fit->graph;
    for (int k = 0; k < fit->size; k++)
        work->results[k] = DC_APPLY(graph, MULTIPLY, weight,
                                    dc_derivative(graph, fit->residual, fit->parameter[k]));
    work->results[fit->size] = DC_APPLY(graph, MULTIPLY, weight, fit->residual);
    work->results[fit->size + 1] = fit->cost;
    dc_pass_free(&work->pass);
    return dc_pass_create(&work->pass, fit, work->results, fit->size + 1, 1, runs);
}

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
    fitting *work = context;
    DC_TRY(dc_pass_run(&work->pass, point));
    const double *sums = dc_pass_sums(&work->pass);
    const bool finite = all_finite(sums, work->pass.sums);
    quadratic->cost = finite ? LOSS_TO_COST * sums[0] : NAN;
    quadratic->magnitude = LOSS_TO_COST * sums[1];
    sums += 2;
    for (int k = 0; k < quadratic->size; k++) {
        quadratic->q[k] = *sums++;
        for (int i = 0; i <= k; i++)
            quadratic->column[k][i] = quadratic->column[i][k] = *sums++;
    }
    hold_at_bounds(work->pass.fit, point, quadratic);
    if (finite)
        dc_factor_hessian(quadratic, &work->scratch);
    return DC_OK;
}

static dc_status create_loss_pass(fitting *work, dc_fit *fit) {
    dc_graph *graph = &fit->graph;
    dc_node *next = work->results;
    *next++ = fit->cost;
    *next++ = DC_APPLY(graph, ABS, fit->cost);
    for (int k = 0; k < fit->size; k++) {
        const dc_node slope = *next++ = dc_derivative(graph, fit->cost, fit->parameter[k]);
        for (int i = 0; i <= k; i++)
            *next++ = dc_derivative(graph, slope, fit->parameter[i]);
    }
    return dc_pass_create(&work->pass, fit, work->results, 0, (int)(next - work->results),
                          USUAL_RUNS);
}

static dc_status descend(fitting *work, dc_fit *fit, const double *start) {
    dc_descent *descent = &work->descent;
    *descent = (dc_descent){fit->job->team,
                            work,
                            fit->is_model ? expand_model : expand_loss,
                            fit->size,
                            fit->row_count,
                            fit->lower,
                            fit->upper,
                            fit->most_evaluations,
                            .evaluations = fit->evaluations};
    memcpy(descent->point, start, sizeof descent->point);
    return dc_descend(descent);
}

static dc_status sum_nodes(dc_fit *fit, const dc_node *nodes, int count, double *sums) {
    DC_SCOPED(dc_pass_free) dc_pass pass = {0};
    DC_TRY(dc_pass_create(&pass, fit, nodes, 0, count, 1));
    DC_TRY(dc_pass_run(&pass, fit->point));
    memcpy(sums, dc_pass_sums(&pass), (size_t)count * sizeof *sums);
    return DC_OK;
}

/* The variance times (RᵀR)⁻¹, with NaN for a parameter on a bound. */
static void set_covariance(dc_fit *fit, const dc_spectrum *spectrum, double variance) {
    for (int i = 0; i < fit->size; i++)
        for (int j = 0; j < fit->size; j++) {
            double sum = 0;
            for (int k = 0; k < fit->size; k++)
                if (spectrum->value[k] > 0)
                    sum += spectrum->right[k][i] * spectrum->right[k][j] /
                           (spectrum->value[k] * spectrum->value[k]);
            fit->covariance[i * fit->size + j] =
                fit->held[i] || fit->held[j]
                    ? NAN
                    : variance * sum / (spectrum->scale[i] * spectrum->scale[j]);
        }
}

/* Huber's estimate, with ψ the slope of half the loss: K² Σψ² / (n - p) / mean(ψ')² times the
 * unweighted (JᵀJ)⁻¹, where K = 1 + p var(ψ') / (n mean(ψ')²). */
static dc_status set_robust_covariance(fitting *work, dc_fit *fit) {
    dc_graph *graph = &fit->graph;
    const dc_node psi = DC_RULE(graph, "a^2*b", fit->weight, fit->residual);
    const dc_node slope = dc_derivative(graph, psi, fit->residual);
    const dc_node nodes[] = {DC_RULE(graph, "a^2", psi), slope, DC_RULE(graph, "a^2", slope),
                             DC_RULE(graph, "a^2", fit->residual)};
    double sums[DC_COUNT(nodes)];
    DC_TRY(sum_nodes(fit, nodes, DC_COUNT(nodes), sums));
    const double rows = (double)fit->row_count, mean = sums[1] / rows;
    const double correction =
        1 + (rows - (double)fit->freedom) / rows * (sums[2] / rows / (mean * mean) - 1);
    fit->rss = sums[3];
    DC_TRY(create_model_pass(work, fit, DC_ONE, 1));
    DC_TRY(expand_model(work, fit->point, &work->descent.here));
    dc_decompose_evenly(&work->descent.here, fit->held, &work->scratch);
    set_covariance(fit, &work->scratch,
                   mean > 0 && fit->freedom
                       ? correction * correction * sums[0] / (double)fit->freedom / (mean * mean)
                       : NAN);
    return DC_OK;
}

static dc_status conclude(fitting *work, dc_fit *fit) {
    const dc_descent *descent = &work->descent;
    if (descent->outcome != DC_CONVERGED || descent->here.saddle)
        return dc_explain_failure(fit, descent);
    memcpy(fit->point, descent->point, sizeof fit->point);
    memcpy(fit->held, descent->held, sizeof fit->held);
    fit->freedom = fit->row_count;
    for (int k = 0; k < fit->size; k++)
        fit->freedom -= !fit->held[k];
    fit->total = fit->rss = descent->here.cost / (fit->is_model ? 1 : LOSS_TO_COST);
    if (fit->robust)
        return set_robust_covariance(work, fit);
    const double scatter = fit->freedom ? fit->rss / (double)fit->freedom : NAN;
    set_covariance(fit, &descent->spectrum, fit->has_sigma || !fit->is_model ? 1 : scatter);
    return DC_OK;
}

static dc_status fit_model(fitting *work, dc_fit *fit) {
    dc_descent *descent = &work->descent;
    DC_TRY(create_model_pass(work, fit, fit->weight, USUAL_RUNS));
    DC_TRY(descend(work, fit, fit->start));
    /* A minimum may lie on a kink, where no slope is 0. The simplex needs none. */
    if (descent->outcome == DC_STALLED &&
        dc_has_kink(&fit->graph, fit->residual, fit->parameter, fit->size)) {
        DC_TRY(dc_fit_search(fit, DC_NELDER_MEAD, descent->point));
        DC_TRY(expand_model(work, descent->point, &descent->here));
        dc_descent_settle(descent, INFINITY);
        if (fit->evaluations >= fit->most_evaluations)
            descent->outcome = DC_EXHAUSTED;
    }
    return conclude(work, fit);
}

/* Without curvature there are no errors, and the simplex has the last word. */
static dc_status fit_kinked_loss(fitting *work, dc_fit *fit) {
    DC_TRY(dc_fit_search(fit, DC_NELDER_MEAD, fit->point));
    memcpy(work->descent.point, fit->point, sizeof fit->point);
    work->descent.outcome = DC_EXHAUSTED;
    if (fit->evaluations >= fit->most_evaluations)
        return dc_explain_failure(fit, &work->descent);
    for (int k = 0; k < fit->size; k++)
        fit->held[k] = fit->point[k] <= fit->lower[k] || fit->point[k] >= fit->upper[k];
    set_covariance(fit, &work->scratch, NAN);
    dc_team_say(fit->job->team, DC_NOTE, "the loss has a kink or a jump, so there are no errors");
    return sum_nodes(fit, &fit->cost, 1, &fit->total);
}

static dc_status fit_loss(fitting *work, dc_fit *fit) {
    DC_TRY(sum_nodes(fit, &fit->cost, 1, &fit->total));
    if (!isfinite(fit->total))
        return dc_explain_start(fit);
    if (fit->method)
        DC_TRY(dc_fit_search(fit, *fit->method, fit->point));
    if (dc_has_kink(&fit->graph, fit->cost, fit->parameter, fit->size))
        return fit_kinked_loss(work, fit);
    DC_TRY(create_loss_pass(work, fit));
    DC_TRY(descend(work, fit, fit->point));
    const dc_outcome outcome = work->descent.outcome;
    if (!fit->method && (outcome == DC_STALLED || outcome == DC_NOT_FINITE)) {
        DC_TRY(dc_fit_search(fit, DC_NELDER_MEAD, fit->point));
        DC_TRY(descend(work, fit, fit->point));
    }
    return conclude(work, fit);
}

dc_status dc_fit_run(dc_fit *fit) {
    DC_SCOPED_ARENA(arena);
    dc_team *team = fit->job->team;
    fitting *work = dc_arena_alloc(&arena, 1, sizeof *work, &team->error);
    if (dc_team_agree(team) || !work)
        return team->error.status;
    dc_profile_enter(&team->profile, DC_PHASE_COMPUTE);
    memcpy(fit->point, fit->start, sizeof fit->point);
    fit->started = dc_now();
    (fit->is_model ? fit_model : fit_loss)(work, fit);
    dc_pass_free(&work->pass);
    dc_fit_set_point(fit, fit->point);
    return dc_team_agree(team);
}
