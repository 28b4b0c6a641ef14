/* For each row of X, a formula reduced over all rows of Y.
 *
 * Each rank keeps some rows of X and some tiles of Y. The tiles go to all ranks in their order, a
 * panel at a time, so memory is linear in the rows. */
#pragma once

#include "arrays/verify.h"
#include "formula/evaluator.h"
#include "formula/rows.h"
#include "kernels/pairs/pairs.h"

typedef struct {
    dc_graph graph;
    dc_node root;
    dc_evaluator evaluator;
    dc_pair_reduction reduction;
    bool single; /* a card's arithmetic */
    bool has_card;
    int rows_at_once;       /* in one of its threads */
    int64_t x_rows, y_rows; /* of all ranks */
    dc_row_tiles x, y;      /* the first fields of Y are its coordinates, as many as X has */
} dc_pairs;

/* A rank's rows of Y: whole tiles. */
dc_range dc_pairs_share(const dc_pairs *pairs, int ranks, int rank);

/* As a dc_need_function. It needs the rows' numbers and fields, but not their values. */
dc_memory_need dc_pairs_need(const void *pairs, int ranks);

/* Gives each of the rank's rows of X its result. A row of Y is NaN if a term was. */
dc_status dc_pairs_run(dc_job *job, const dc_pairs *pairs, double *results,
                       dc_pipeline_tally *tally);

/* Compares a sample of the results with plain sums in long double. */
dc_array_check dc_pairs_verify(dc_team *team, const dc_pairs *pairs, const dc_array *result);
