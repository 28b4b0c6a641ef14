#include "fit/failure.h"

#include "fit/passes.h"
#include "formula/derivative.h"

/* A parameter with less than this share in a direction without effect is not named. */
#define LEAST_SHARE 1e-6

#define RETRY "Try another --start, or --bounds for a parameter that runs away"

enum { LIST_BYTES = 600 };

dc_status dc_explain_start(dc_fit *fit) {
    dc_team *team = fit->job->team;
    dc_node nodes[DC_MOST_PARAMETERS + 1] = {fit->is_model ? fit->residual : fit->cost};
    for (int k = 0; k < fit->size; k++)
        nodes[k + 1] = dc_derivative(&fit->graph, *nodes, fit->parameter[k]);
    DC_SCOPED_ARENA(arena);
    double *values = dc_arena_alloc(&arena, fit->graph.count, sizeof *values, &team->error);
    double symbols[DC_MOST_SYMBOLS];
    dc_fit_set_point(fit, fit->point);
    for (int64_t row = 0; row < fit->rows.own.count && !team->error.status; row++) {
        dc_fit_row(fit, row, symbols);
        dc_evaluate_plainly(&fit->graph, fit->graph.count, symbols, values);
        int k = 0;
        while (k <= fit->size && isfinite(values[nodes[k]]))
            k++;
        if (k <= fit->size)
            dc_error_set(&team->error, DC_REFUSED,
                         "at the start, the formula%s%s is %s for the row with %s; change --start, "
                         "or leave such rows out",
                         k ? "'s derivative by " : "",
                         k ? dc_excerpt(dc_parameter_symbol(fit, k - 1)->name).text : "",
                         dc_say_real(values[nodes[k]]).text, dc_say_row(fit, row).text);
    }
    DC_TRY(dc_team_agree(team));
    return dc_refuse(&team->error,
                     "at the start, the sums over the rows overflow; change --start, or the units");
}

/* Returns how many there are. */
static int list_undetermined(const dc_fit *fit, const dc_descent *descent, char *list) {
    const dc_spectrum *spectrum = &descent->spectrum;
    int count = 0;
    for (int i = 0; i < fit->size; i++) {
        bool loose = false;
        for (int k = 0; k < fit->size; k++)
            loose |= spectrum->value[k] == 0 && fabs(spectrum->right[k][i]) > LEAST_SHARE;
        if (loose && !descent->held[i])
            dc_append(list, LIST_BYTES, "%s%s", count++ ? ", " : "",
                      dc_excerpt(dc_parameter_symbol(fit, i)->name).text);
    }
    return count;
}

dc_status dc_explain_failure(dc_fit *fit, const dc_descent *descent) {
    dc_error *error = &fit->job->team->error;
    const dc_value_list values = dc_say_point(fit, descent->point);
    const char *point = values.text;
    char loose[LIST_BYTES] = "";
    if (descent->outcome == DC_NOT_FINITE && fit->is_model)
        return dc_explain_start(fit);
    const int count =
        descent->outcome == DC_UNDETERMINED ? list_undetermined(fit, descent, loose) : 0;
    if (count > 1)
        dc_error_set(
            error, DC_FAILED,
            "the data cannot tell %s apart near %s. Give one as NAME=NUMBER, try another "
            "--start, or subtract an offset from a column that lies far from 0, as times do",
            loose, point);
    else if (count)
        dc_error_set(
            error, DC_FAILED,
            "the data does not determine %s near %s. Give it as NAME=NUMBER, or try another "
            "--start",
            loose, point);
    else if (descent->outcome == DC_EXHAUSTED)
        dc_error_set(error, DC_FAILED,
                     "the fit did not converge within --max-evaluations %lld; it got to %s. " RETRY,
                     (long long)fit->most_evaluations, point);
    else
        dc_error_set(error, DC_FAILED,
                     "the fit did not converge: it stopped at %s, which is no minimum. " RETRY,
                     point);
    if (!fit->is_model)
        dc_append(error->message, sizeof error->message,
                  ". The formula has no left side, so its sum was minimised");
    return DC_FAILED;
}
