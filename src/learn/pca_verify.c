/* Checks that components are unit eigenvectors of the covariance, without forming it. */
#include "learn/pca.h"

enum { CHECKED = 3 }; /* the first component, a middle one and the last */

typedef struct {
    const dc_pca *pca;
    int64_t columns;
    double *centred;
    /* One row each for the deviations, their squares, and every checked component. */
    double *sums;
} checking;

static int64_t checked_component(const dc_pca *pca, int index) {
    return (pca->components - 1) * index / (CHECKED - 1);
}

static double dot(const double *a, const double *b, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static void add_row(void *context, const double *row) {
    const checking *state = context;
    const dc_model *model = &state->pca->model;
    const int64_t columns = state->columns;
    for (int64_t i = 0; i < columns; i++) {
        const double value = state->centred[i] = (row[i] - model->mean[i]) / model->scale[i];
        state->sums[i] += value;
        state->sums[columns + i] += value * value;
    }
    for (int k = 0; k < CHECKED; k++) {
        const double score = dot(
            state->centred, model->weights + checked_component(state->pca, k) * columns, columns);
        for (int64_t i = 0; i < columns; i++)
            state->sums[(2 + k) * columns + i] += score * state->centred[i];
    }
}

static void check_component(const checking *state, int index, double rows, double unit,
                            dc_array_check *check) {
    const dc_pca *pca = state->pca;
    const int64_t columns = state->columns, k = checked_component(pca, index);
    const double *component = pca->model.weights + k * columns,
                 *product = state->sums + (2 + index) * columns;
    const double mean_score = dot(state->sums, component, columns) / rows;
    for (int64_t i = 0; i < columns; i++) {
        const double covariance = (product[i] - mean_score * state->sums[i]) / (rows - 1);
        dc_check_include(check, fabs(covariance - pca->variances[k] * component[i]) / unit);
    }
    for (int64_t other = 0; other < pca->components; other++)
        dc_check_include(check, fabs(dot(component, pca->model.weights + other * columns, columns) -
                                     (other == k)));
}

dc_status dc_verify_pca(const dc_learner *learner, const dc_pca *pca, dc_array_check *check) {
    dc_team *team = learner->team;
    const int64_t columns = learner->table->columns, count = (2 + CHECKED) * columns;
    const double rows = (double)learner->table->rows, unit = pca->total > 0 ? pca->total : 1;
    checking state = {pca, columns, dc_learner_reals(learner, columns),
                      dc_learner_reals(learner, count)};
    dc_each_row(learner, add_row, &state);
    DC_TRY(dc_team_agree(team));
    dc_team_allreduce_reals(team, DC_SUM, state.sums, count);
    double total = 0;
    for (int64_t i = 0; i < columns; i++) {
        const double offset = state.sums[i] / rows;
        dc_check_include(check, fabs(offset) /
                                    (sqrt(unit) + fabs(pca->model.mean[i] / pca->model.scale[i])));
        total += (state.sums[columns + i] - offset * state.sums[i]) / (rows - 1);
    }
    dc_check_include(check, fabs(total - pca->total) / unit);
    for (int k = 0; k < CHECKED; k++)
        check_component(&state, k, rows, unit, check);
    check->largest = dc_team_allreduce_real(team, DC_MAX, check->largest);
    return DC_OK;
}
