/* Runs the optimiser on the caller's objective function. */
#include "api/arguments.h"
#include "api/context.h"
#include "learn/optimiser.h"

#include <inttypes.h>

/* NLopt counts its working memory in an int, and Nelder-Mead's grows as the square. */
enum { MOST_PARAMETERS = 1 << 24, MOST_WITHOUT_GRADIENT = 10000, DEFAULT_EVALUATIONS = 10000 };

typedef struct {
    distcompute_context *context;
    distcompute_objective function;
    void *data;
    dc_objective objective;
} minimisation;

static void evaluate(void *argument, const double *point, double *sums, dc_error *error) {
    const minimisation *call = argument;
    dc_call_pause(call->context);
    const int code = call->function(call->data, call->objective.parameters, point, sums,
                                    call->objective.has_gradient ? sums + 1 : NULL);
    dc_call_resume(call->context);
    if (code)
        dc_error_set(error, DC_FAILED, "the objective failed with code %d", code);
}

distcompute_status distcompute_minimize(distcompute_context *context,
                                        const distcompute_minimize_options *given,
                                        distcompute_objective objective, void *data, int64_t count,
                                        double *point, double *value, int64_t *evaluations) {
    if (dc_call_begin(context))
        return DISTCOMPUTE_REFUSED;
    dc_team *team = &context->team;
    distcompute_minimize_options options;
    dc_take_options(team, &options, sizeof options, sizeof options, given);
    options.no_gradient = options.no_gradient != 0;
    dc_check_count(team, "options.max_evaluations", options.max_evaluations, 0, INT64_MAX);
    dc_check_count(team, "the number of parameters", count, 1,
                   options.no_gradient ? MOST_WITHOUT_GRADIENT : MOST_PARAMETERS);
    dc_check_values(team, "point", point, count, 1, -INFINITY);
    if (!objective)
        dc_error_set(&team->error, DC_REFUSED, "on rank %d, objective is NULL", team->rank);
    if (DC_AGREE_ON_CALL(team, DC_SAME(options.max_evaluations), DC_SAME(options.no_gradient),
                         {"the starting point", point, (size_t)count * sizeof *point}))
        return dc_call_end(context);

    minimisation call = {context, objective, data, {&call, count, !options.no_gradient, evaluate}};
    dc_search search = {point,
                        options.max_evaluations ? options.max_evaluations : DEFAULT_EVALUATIONS,
                        &context->interrupted};
    dc_minimise(team, &call.objective, &search);
    if (search.was_interrupted || search.evaluations >= search.most_evaluations)
        dc_error_set(&team->error, DC_STOPPED, "the search %s after %" PRId64 " evaluations",
                     search.was_interrupted ? "was interrupted" : "had not converged",
                     search.evaluations);
    if (value)
        *value = search.value;
    if (evaluations)
        *evaluations = search.evaluations;
    return dc_call_end(context);
}
