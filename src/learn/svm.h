/* Trains a support vector classifier, one pair of classes after another.
 *
 * Each iteration takes the rows that are farthest from optimal as a working set. The device finds
 * their kernel matrix, rank 0 solves within it, and all ranks' devices bring the slopes of all rows
 * up to date. No kernel value is kept, so the memory is linear in the rows. */
#pragma once

#include "host/learn/smo.h"
#include "learn/classifier.h"
#include "learn/iteration.h"

/* Starts zeroed, with the first three members set. It must not be moved. */
typedef struct {
    const dc_learner *learner;
    double cost;
    /* Its vectors are all the training rows, and it has no weights or offsets yet. Afterwards it
     * has those, and only the rows that have a weight. */
    dc_classifier *classifier;

    dc_iteration iteration;
    dc_normed_rows rows;
    dc_twin chosen, values, changes;
    double *keys;
    bool *taken;
    dc_working_set set;
    int64_t steps; /* within the working sets, in this run */
} dc_svm;

/* The gap in the slopes at which it stops, as LIBSVM does. */
#define DC_SVM_TOLERANCE 1e-3

/* For a classifier with its classes and columns, and so many rows. */
int64_t dc_svm_state(const dc_classifier *classifier, int64_t rows);
dc_memory_need dc_svm_need(const dc_classifier *classifier, int64_t rows, bool gpu);

/* Unless `check` is NULL, it tests by plain loops that some rows lie where their weights say:
 * beyond the margin, on it, or within it. */
dc_status dc_svm_train(dc_svm *svm, dc_array_check *check);
