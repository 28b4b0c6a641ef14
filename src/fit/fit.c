#include "fit/failure.h"
#include "fit/solver.h"

dc_status dc_solver_descend(dc_solver *solver, dc_expansion *expand, int64_t evaluations) {
    const dc_fit *fit = solver->fit;
    solver->descent = (dc_descent){
        .team = fit->job->team,
        .context = solver,
        .expand = expand,
        .size = fit->size,
        .rows = fit->row_count,
        .lower = fit->lower,
        .upper = fit->upper,
        .most_evaluations = dc_min(fit->most_evaluations, fit->evaluations + evaluations),
        .evaluations = fit->evaluations};
    memcpy(solver->descent.point, fit->point, sizeof fit->point);
    return dc_descend(&solver->descent);
}

dc_status dc_solver_conclude(dc_solver *solver) {
    dc_fit *fit = solver->fit;
    const dc_descent *descent = &solver->descent;
    if (!dc_solver_converged(solver))
        return dc_explain_failure(fit, descent);
    memcpy(fit->point, descent->point, sizeof fit->point);
    memcpy(fit->held, descent->held, sizeof fit->held);
    fit->freedom = fit->row_count;
    for (int k = 0; k < fit->size; k++)
        fit->freedom -= !fit->held[k];
    return DC_OK;
}

void dc_set_covariance(dc_fit *fit, const dc_spectrum *spectrum, double variance) {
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

dc_status dc_fit_run(dc_fit *fit) {
    DC_SCOPED_ARENA(arena);
    dc_team *team = fit->job->team;
    dc_solver *solver = dc_arena_alloc(&arena, 1, sizeof *solver, &team->error);
    if (dc_team_agree(team) || !solver)
        return team->error.status;
    dc_profile_enter(&team->profile, DC_PHASE_COMPUTE);
    memcpy(fit->point, fit->start, sizeof fit->point);
    fit->started = dc_now();
    solver->fit = fit;
    (fit->is_model ? dc_fit_model : dc_fit_loss)(solver);
    dc_pass_free(&solver->pass);
    dc_fit_set_point(fit, fit->point);
    return dc_team_agree(team);
}
