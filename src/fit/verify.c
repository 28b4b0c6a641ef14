#include "fit/passes.h"

/* Of the sum of the terms' sizes. */
#define LIMIT 1e-10

/* Each parameter is moved both ways, by these shares of itself. */
static const double nudges[] = {1e-3, -1e-3, 1e-6, -1e-6};

static double plain_cost(dc_fit *fit, const double *point, double *values, double *size) {
    long double cost = 0, sizes = 0;
    double symbols[DC_MOST_SYMBOLS];
    dc_fit_set_point(fit, point);
    for (int64_t row = 0; row < fit->rows.own.count; row++) {
        dc_fit_row(fit, row, symbols);
        dc_evaluate_plainly(&fit->graph, (int)dc_max(fit->cost, fit->size_of_cost) + 1, symbols,
                            values);
        cost += values[fit->cost];
        sizes += values[fit->size_of_cost];
    }
    *size = dc_team_allreduce_real(fit->job->team, DC_SUM, (double)sizes);
    return dc_team_allreduce_real(fit->job->team, DC_SUM, (double)cost);
}

dc_array_check dc_fit_verify(dc_fit *fit) {
    DC_SCOPED_ARENA(arena);
    dc_team *team = fit->job->team;
    double *values = dc_arena_alloc(&arena, fit->graph.count, sizeof *values, &team->error);
    if (dc_team_agree(team))
        return (dc_array_check){0};
    double size, point[DC_MOST_PARAMETERS];
    const double cost = plain_cost(fit, fit->point, values, &size);
    double worst = fabs(cost - fit->total);
    for (int k = 0; k < fit->size; k++)
        for (int i = 0; i < DC_COUNT(nudges); i++) {
            memcpy(point, fit->point, sizeof point);
            point[k] = fmin(fit->upper[k], fmax(fit->lower[k], point[k] * (1 + nudges[i])));
            const double gain = cost - plain_cost(fit, point, values, &(double){0});
            worst = gain > worst ? gain : worst;
        }
    dc_fit_set_point(fit, fit->point);
    return (dc_array_check){fit->row_count, worst == 0 ? 0 : worst / size, LIMIT};
}
