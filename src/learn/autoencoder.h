/* The objective of nlpca: a network's mean squared error on rows that stay on the device. */
#pragma once

#include "learn/model.h"
#include "learn/objective.h"

/* Starts zeroed, with the first two members set. Its memory lasts as long as the device. */
typedef struct {
    dc_strips strips; /* from dc_plan_autoencoder */
    const dc_model *model;
    bool in_table_units; /* else the error is that of the scaled rows */

    double *staged, *returned; /* pinned: the weights, and the sums */
    dc_event *summed;
    double *weights, *sums; /* on the device, as are all below */
    double *scratch;
    const double *ones, *mean, *inverse_scale;
    void *rows;
} dc_autoencoder;

/* The bytes that it keeps on each rank's device, with this many ranks. */
int64_t dc_autoencoder_bytes(const dc_array *table, const dc_network *network, int ranks);

dc_strips dc_plan_autoencoder(const dc_learner *learner, const dc_network *network);

/* Reads this rank's rows onto the device, centred and scaled. */
dc_status dc_autoencoder_load(dc_autoencoder *coder);

dc_objective dc_autoencoder_objective(dc_autoencoder *coder);

/* Adds to `check` how far the error and one directional derivative, in the table's units, are from
 * those of plain loops and finite differences. */
dc_status dc_verify_autoencoder(dc_autoencoder *coder, dc_array_check *check);
