/* A fitted model: layers that map a row to its scores, and the scores back to a row. */
#pragma once

#include "arrays/verify.h"
#include "learn/strips.h"

/* A row goes in as (row - mean) / scale. All ranks hold all of it. */
typedef struct {
    dc_network network;
    bool linear; /* PCA: the weights are the components, and their transpose decodes */
    double *mean, *scale, *weights;
    const char *names; /* as in dc_array */
} dc_model;

static inline int64_t dc_model_columns(const dc_model *model) {
    return model->network.width[0];
}

static inline int64_t dc_model_scores(const dc_model *model) {
    return model->network.width[model->network.bottleneck];
}

int64_t dc_model_weights(const dc_model *model);

/* A linear model's network. */
dc_network dc_linear_network(int64_t columns, int64_t components);

/* 1 / scale for each column, on the device. Not collective. */
const double *dc_mirror_inverse_scale(const dc_learner *learner, const dc_model *model);

/* Queues one layer on some rows. `weights` is the device's copy of the model's. */
void dc_model_queue_layer(const dc_model *model, dc_device *device, const double *weights,
                          int layer, int64_t rows, const double *in, double *out);

/* Passes one row through the first `layers`, by plain loops. `scratch` holds twice the widest
 * layer, and the result lies within it. After the last layer, the result is in the table's
 * units. */
const double *dc_model_apply(const dc_model *model, const double *row, int layers, double *scratch);

dc_strips dc_plan_projection(const dc_learner *learner, const dc_model *model, int layers);

/* Passes each row through the first `layers`, and writes the result. */
dc_status dc_project(const dc_learner *learner, const dc_model *model, int layers,
                     const dc_array_sink *sink);

/* Checks a sample of its rows against dc_model_apply. A failed read leaves an agreed error in the
 * team. */
dc_array_check dc_verify_projection(const dc_learner *learner, const dc_model *model, int layers,
                                    const dc_array *result);

/* Calls `visit` on each of this rank's rows, in double. Not collective. */
void dc_each_row(const dc_learner *learner, void (*visit)(void *context, const double *row),
                 void *context);

/* Raises a check's largest error to this one. NaN counts as infinite. */
static inline void dc_check_include(dc_array_check *check, double error) {
    check->largest = fmax(check->largest, isnan(error) ? INFINITY : error);
}

static inline void dc_check_relative(dc_array_check *check, double found, double right) {
    dc_check_include(check, found == right ? 0 : fabs(found - right) / fabs(right));
}
