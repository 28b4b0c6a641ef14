#include "learn/pca.h"

#include "host/blas.h"

/* Loadings that differ by less count as equal, so that rounding does not choose a sign. */
#define TIE 1e-10

static int64_t smaller_side(const dc_array *table) {
    return dc_min(table->rows, table->columns);
}

dc_strips dc_plan_pca(const dc_learner *learner, const dc_pca *pca) {
    const dc_array *table = learner->table;
    const int64_t side = smaller_side(table);
    const bool wide = dc_is_wide(table);
    return dc_plan_strips(
        learner, (dc_strip_spec){.of_columns = wide,
                                 .in = side * dc_real_bytes(wide ? DC_DOUBLE : table->precision),
                                 .scratch = wide ? 0 : DC_DOUBLES(side + 1),
                                 .mirrored = DC_DOUBLES(side * (side + 2)),
                                 .host = DC_DOUBLES(side * pca->components + 3 * table->columns)});
}

void dc_pca_set_column(dc_pca *pca, int64_t column, double squares, int64_t rows) {
    const double variance = squares < 0 ? 0 : squares / (double)(rows - 1);
    const bool scaled = pca->standardize && variance > 0 && isfinite(variance);
    pca->model.scale[column] = scaled ? sqrt(variance) : 1;
    pca->column_variances[column] = scaled ? 1 : variance;
}

/* Gives the cores back to OpenMP, and reports a failure of LAPACK. */
static void end_lapack(dc_team *team, const dc_blas *lapack, int code) {
    lapack->set_threads(1);
    if (code)
        dc_error_set(&team->error, DC_FAILED, "LAPACK failed with code %d", code);
}

static void reverse_rows(double *matrix, int64_t rows, int64_t columns) {
    for (int64_t top = 0, bottom = rows - 1; top < bottom; top++, bottom--)
        for (int64_t i = 0; i < columns; i++) {
            const double kept = matrix[top * columns + i];
            matrix[top * columns + i] = matrix[bottom * columns + i];
            matrix[bottom * columns + i] = kept;
        }
}

static int64_t components_for_share(const dc_pca *pca) {
    int64_t count = 1;
    for (double held = pca->variances[0]; count < pca->components && held < pca->share * pca->total;
         count++)
        held += pca->variances[count];
    return count;
}

/* One rank solves, so that all have the same vectors where eigenvalues coincide. */
static dc_status solve(const dc_learner *learner, dc_pca *pca, double *products, double *vectors) {
    dc_team *team = learner->team;
    const int64_t side = smaller_side(learner->table);
    const dc_blas *lapack =
        team->rank ? NULL : dc_load_blas(learner->budget.threads, &learner->team->error);
    if (lapack) {
        end_lapack(
            team, lapack,
            lapack->eigen(products, (int)side, (int)pca->components, pca->variances, vectors));
        reverse_rows(pca->variances, pca->components, 1);
        reverse_rows(vectors, pca->components, side);
        for (int64_t k = 0; k < pca->components; k++)
            pca->variances[k] =
                pca->variances[k] > 0 ? pca->variances[k] / (double)(learner->table->rows - 1) : 0;
        if (pca->share > 0 && pca->share < 1)
            pca->components = components_for_share(pca);
    }
    DC_TRY(dc_team_agree(team));
    dc_team_broadcast(team, 0, &pca->components, sizeof pca->components);
    dc_team_broadcast(team, 0, pca->variances, DC_DOUBLES(pca->components));
    dc_team_broadcast(team, 0, vectors, DC_DOUBLES(pca->components * side));
    return DC_OK;
}

static dc_status find_vectors(const dc_learner *learner, dc_pca *pca, double *products,
                              double *vectors) {
    const dc_array *table = learner->table;
    DC_TRY(dc_team_agree(learner->team));
    DC_TRY((dc_is_wide(table) ? dc_wide_products : dc_tall_products)(dc_plan_pca(learner, pca), pca,
                                                                     products));
    for (int64_t i = 0; i < table->columns; i++)
        pca->total += pca->column_variances[i];
    if (!isfinite(pca->total * (double)table->rows))
        return dc_refuse(
            &learner->team->error,
            "%s has values whose squares are beyond double precision; use larger units",
            table->name);
    return solve(learner, pca, products, vectors);
}

/* The components are normalised by orthonormalising them, since dividing by the singular values
 * would fail for those without variance. */
static dc_status find_wide_components(const dc_learner *learner, dc_pca *pca,
                                      const double *vectors) {
    dc_team *team = learner->team;
    DC_TRY(dc_wide_components(learner, pca, vectors));
    const dc_blas *lapack =
        team->rank ? NULL : dc_load_blas(learner->budget.threads, &learner->team->error);
    if (lapack)
        end_lapack(team, lapack,
                   lapack->orthonormalise(pca->model.weights, (int)pca->components,
                                          (int)learner->table->columns));
    dc_team_broadcast(team, 0, pca->model.weights, DC_DOUBLES(dc_model_weights(&pca->model)));
    return dc_team_agree(team);
}

static void make_largest_positive(double *component, int64_t columns) {
    int64_t largest = 0;
    for (int64_t i = 1; i < columns; i++)
        if (fabs(component[i]) > (1 + TIE) * fabs(component[largest]))
            largest = i;
    const double sign = copysign(1, component[largest]);
    for (int64_t i = 0; i < columns; i++)
        component[i] *= sign;
}

dc_status dc_pca_fit(const dc_learner *learner, dc_pca *pca) {
    const dc_array *table = learner->table;
    const int64_t side = smaller_side(table), columns = table->columns;
    pca->model = (dc_model){.linear = true,
                            .names = table->names,
                            .mean = dc_learner_reals(learner, columns),
                            .scale = dc_learner_reals(learner, columns),
                            .weights = dc_learner_reals(learner, pca->components * side)};
    pca->column_variances = dc_learner_reals(learner, columns);
    pca->variances = dc_learner_reals(learner, side);
    dc_arena arena = {0};
    double *products = dc_arena_alloc(&arena, side * side, sizeof *products, &learner->team->error);
    dc_status status = find_vectors(learner, pca, products, pca->model.weights);
    dc_arena_free(&arena);
    DC_TRY(status);
    pca->model.network = dc_linear_network(columns, pca->components);
    if (dc_is_wide(table))
        DC_TRY(find_wide_components(learner, pca, pca->model.weights));
    for (int64_t k = 0; k < pca->components; k++)
        make_largest_positive(pca->model.weights + k * columns, columns);
    return DC_OK;
}
