/* Exact principal components, from the covariance matrix of a tall table or the Gram matrix of a
 * wide one. */
#pragma once

#include "learn/model.h"

enum { DC_PCA_SMALLER_SIDE = 32768, DC_PCA_COLUMNS = 1000000000 };

/* Starts zeroed, with the first three members set. */
typedef struct {
    int64_t components; /* with a share, the most that may be kept */
    double share;       /* of the variance that they must hold; or 0 */
    bool standardize;

    dc_model model;
    double *variances;        /* of the scores */
    double *column_variances; /* after the scaling */
    double total;             /* their sum */
} dc_pca;

static inline bool dc_is_wide(const dc_array *table) {
    return table->columns > table->rows;
}

/* Plans the strips of the first pass. Their `need` covers the whole fit. */
dc_strips dc_plan_pca(const dc_learner *learner, const dc_pca *pca);

dc_status dc_pca_fit(const dc_learner *learner, dc_pca *pca);

/* Reads the table again, and adds to `check` how far the mean, the total variance and some of the
 * components are from what defines them. */
dc_status dc_verify_pca(const dc_learner *learner, const dc_pca *pca, dc_array_check *check);

/* For dc_pca_fit. Each fills in the means, the scales and the columns' variances, and adds up the
 * upper triangle of `products`, for the centred and scaled table. */
dc_status dc_tall_products(dc_strips strips, dc_pca *pca, double *products);
dc_status dc_wide_products(dc_strips strips, dc_pca *pca, double *products);

/* Sets the model's weights to `vectors` times the centred and scaled table. */
dc_status dc_wide_components(const dc_learner *learner, dc_pca *pca, const double *vectors);

/* Sets a column's scale and variance from its sum of squared deviations. */
void dc_pca_set_column(dc_pca *pca, int64_t column, double squares, int64_t rows);
