/* Trains an autoencoder from several starts, with checkpoints. */
#pragma once

#include "learn/autoencoder.h"
#include "learn/lbfgs.h"
#include "learn/pca.h"
#include "run/checkpointer.h"

/* Starts zeroed, with the first six members set. It must not be moved. */
typedef struct {
    const dc_learner *learner;
    int64_t starts, iterations;
    uint64_t seed;
    dc_checkpointer checkpointer; /* its step counts the evaluations of all starts */
    dc_pca pca;                   /* fitted, at the bottleneck's width */
    dc_model model;               /* its network; afterwards it has the best weights */

    double error, linear_error; /* mean squares, in the table's units */
    double seconds;             /* of the searches */
    dc_autoencoder coder;
    /* The search from the current start: its best point and value, and its state, which a
     * search that starts led has on rank 0 only. */
    double *point, value;
    int64_t evaluations;
    dc_lbfgs search;
    dc_accord accord;
    double *sums, *trial;
    int64_t start;
    double best_value, began;
    double *saved, *saved_search; /* what a checkpoint holds */
} dc_training;

/* The host's memory for the search, and the folder's for a checkpoint. */
static inline int64_t dc_training_bytes(const dc_model *model) {
    return DC_DOUBLES(dc_lbfgs_size(dc_model_weights(model)) + 3 * dc_model_weights(model));
}

/* Returns DC_STOPPED if the checkpointer stopped it. */
dc_status dc_train(dc_training *training);
