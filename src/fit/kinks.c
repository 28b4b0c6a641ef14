/* A minimum may lie on a kink, where no slope is 0. A simplex stops short of it, but the minima of
 * smooth neighbours lead there. */
#include "fit/solver.h"
#include "formula/parse.h"

/* From one stage to the next, and the most evaluations for each. */
#define NARROWING 0.1
enum { STAGES = 17, STAGE_EVALUATIONS = 600 };

/* The change that rounding off makes to the cost, as a share of its size: to stop, and to count as
 * the cost's own minimum. */
#define CLOSE 1e-12
#define CLOSE_ENOUGH 1e-7

typedef struct {
    dc_fit *fit;
    dc_node share; /* of the first widths: a symbol that no formula can name */
} widths;

/* At first a kink is as wide as its gap is on average. */
static dc_node width_of(void *context, dc_node gap) {
    const widths *all = context;
    dc_graph *graph = &all->fit->graph;
    double sum = 0;
    dc_sum_nodes(all->fit, (dc_node[]){DC_APPLY(graph, ABS, gap)}, 1, &sum);
    const double mean = sum > 0 && isfinite(sum) ? sum / (double)all->fit->row_count : 1;
    return DC_APPLY(graph, MULTIPLY, all->share, dc_constant(graph, mean));
}

dc_status dc_follow_kinks(dc_solver *solver, bool *arrived) {
    dc_fit *fit = solver->fit;
    dc_graph *graph = &fit->graph;
    const dc_descent *descent = &solver->descent;
    widths all = {fit, dc_symbol_node(graph, (dc_symbol){""})};
    const dc_node smooth = dc_round_kinks_off(dc_of_parameters(fit, fit->cost), width_of, &all);
    *arrived = false;
    if (dc_team_agree(fit->job->team) || smooth == fit->cost)
        return graph->error->status;
    enum { COST, SIZE, CHANGE };
    const dc_node measures[] = {[COST] = fit->cost,
                                [SIZE] = DC_APPLY(graph, ABS, fit->cost),
                                [CHANGE] = DC_RULE(graph, "abs(a - b)", smooth, fit->cost)};
    double best[DC_MOST_PARAMETERS], least = INFINITY, change = INFINITY, first_size = 0;
    double *share = &graph->numbers[*graph->terms[all.share].operand], sums[DC_COUNT(measures)];
    memcpy(best, fit->point, sizeof best);
    *share = 1;
    for (int stage = 0; stage < STAGES && change > CLOSE; stage++, *share *= NARROWING) {
        DC_TRY(stage ? dc_newton_again(solver, STAGE_EVALUATIONS)
                     : dc_newton(solver, smooth, STAGE_EVALUATIONS));
        /* A wide rounding may have no minimum, though a narrow one has. The narrowest are too sharp
         * to prove theirs, but still gain. */
        const bool converged = descent->outcome == DC_CONVERGED && !descent->here.saddle;
        if (!converged && !*arrived)
            continue;
        memcpy(fit->point, descent->point, sizeof fit->point);
        DC_TRY(dc_sum_nodes(fit, measures, DC_COUNT(measures), sums));
        first_size = first_size > 0 ? first_size : descent->here.magnitude;
        change = sums[CHANGE] / (sums[SIZE] + CLOSE_ENOUGH * first_size); /* the cost may reach 0 */
        *arrived |= change <= CLOSE_ENOUGH;
        if (*arrived && sums[COST] < least) {
            least = sums[COST];
            memcpy(best, fit->point, sizeof best);
        }
    }
    memcpy(fit->point, best, sizeof best);
    return DC_OK;
}
