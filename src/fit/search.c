#include "fit/search.h"

#include "fit/passes.h"
#include "formula/derivative.h"

enum { USUAL_RUNS = 100 };

/* The optimiser sees each parameter over a power of two near its start. */
typedef struct {
    dc_pass pass;
    double scale[DC_MOST_PARAMETERS];
} scaled_cost;

/* The pass is collective, so rank 0 gives the whole sum as its share. */
static void evaluate(void *context, const double *scaled, double *sums, dc_error *error) {
    scaled_cost *cost = context;
    const dc_fit *fit = cost->pass.fit;
    double point[DC_MOST_PARAMETERS];
    for (int k = 0; k < fit->size; k++)
        point[k] = scaled[k] * cost->scale[k];
    if (dc_pass_run(&cost->pass, point) || fit->job->team->rank)
        return;
    for (int i = 0; i < cost->pass.sums; i++)
        sums[i] = dc_pass_sums(&cost->pass)[i] * (i ? cost->scale[i - 1] : 1);
}

dc_status dc_fit_search(dc_fit *fit, dc_search_method method, double *point, bool *ended) {
    const bool has_gradient = method == DC_LBFGS;
    dc_node results[DC_MOST_PARAMETERS + 1] = {fit->cost};
    double scaled[DC_MOST_PARAMETERS] = {0}, lower[DC_MOST_PARAMETERS], upper[DC_MOST_PARAMETERS];
    scaled_cost cost = {0};
    for (int k = 0; k < fit->size; k++) {
        results[k + 1] =
            has_gradient ? dc_derivative(&fit->graph, fit->cost, fit->parameter[k]) : 0;
        cost.scale[k] = point[k] != 0 ? ldexp(1, ilogb(point[k])) : 1;
        scaled[k] = point[k] / cost.scale[k];
        lower[k] = fit->lower[k] / cost.scale[k];
        upper[k] = fit->upper[k] / cost.scale[k];
    }
    dc_search search = {scaled, dc_max(1, (fit->most_evaluations - fit->evaluations) / 2),
                        .method = method, .lower = lower, .upper = upper};
    if (!dc_pass_create(&cost.pass, fit, results, 0, 1 + has_gradient * fit->size, USUAL_RUNS))
        dc_minimise(fit->job->team, &(dc_objective){&cost, fit->size, has_gradient, evaluate},
                    &search);
    dc_pass_free(&cost.pass);
    *ended = search.evaluations < search.most_evaluations;
    for (int k = 0; k < fit->size; k++)
        point[k] = scaled[k] * cost.scale[k];
    return fit->job->team->error.status;
}
