/* A support vector classifier: one machine for each pair of classes, and the most votes win. */
#pragma once

#include "learn/model.h"
#include "learn/samples.h"
#include "learn/similarity.h"

enum { DC_MOST_CLASSES = 1000 };

/* Every rank holds all of it, laid out as in LIBSVM. */
typedef struct {
    int64_t classes, columns;
    int64_t starts[DC_MOST_CLASSES + 1]; /* of each class's vectors, and their end */
    double *vectors;
    double *weights; /* for each vector, y α against each other class */
    double *offsets; /* for the pairs (0, 1), (0, 2), … (1, 2), …; above 0, the first class wins */
    dc_similarity similarity;
} dc_classifier;

static inline int64_t dc_class_pairs(int64_t classes) {
    return classes * (classes - 1) / 2;
}

/* Where a vector of class `own` has its weight against another class. */
static inline int64_t dc_weight_place(int64_t own, int64_t other) {
    return other - (other > own);
}

static inline dc_range dc_class_range(const dc_classifier *classifier, int64_t which) {
    return (dc_range){classifier->starts[which],
                      classifier->starts[which + 1] - classifier->starts[which]};
}

/* For a classifier of up to so many vectors. */
dc_memory_need dc_classify_need(const dc_classifier *classifier, int64_t vectors, bool gpu);

/* Gives each of the rank's rows, which are scaled doubles, its class. Unless `check` is NULL, it
 * compares some rows' sums with plain loops. */
dc_status dc_classify(const dc_learner *learner, dc_classifier *classifier, const dc_samples *rows,
                      int32_t *classes, dc_array_check *check);

/* A pair's sum for one row by plain loops, and the sum of its terms' sizes. `scratch` is as for
 * dc_plain_similarity. Not collective. */
double dc_plain_decision(const dc_classifier *classifier, const double *row, int64_t first,
                         int64_t second, double *scratch, double *size);
