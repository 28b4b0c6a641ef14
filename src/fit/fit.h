/* A formula's parameters, fitted to rows that are spread over the ranks. */
#pragma once

#include "arrays/verify.h"
#include "fit/descent.h"
#include "formula/evaluator.h"
#include "formula/rows.h"
#include "learn/optimiser.h"

/* A symbol that is a field of the rows. */
typedef struct {
    int symbol;
    int64_t column;
} dc_fit_field;

typedef struct {
    dc_job *job;
    dc_graph graph;
    int size; /* the parameters' number */
    dc_node parameter[DC_MOST_PARAMETERS];
    double start[DC_MOST_PARAMETERS], lower[DC_MOST_PARAMETERS], upper[DC_MOST_PARAMETERS];
    dc_fit_field *fields;
    dc_row_tiles rows;
    int64_t row_count; /* of all ranks */
    struct {
        double *rows, *totals, *seen_totals; /* the last is pinned */
    } card;

    /* A row's share of what is minimised. For a model it is the residual's square, or a robust loss
     * in its place. */
    dc_node cost;
    dc_node size_of_cost; /* of which its rounding is a share */
    bool is_model, robust;
    dc_node residual; /* over sigma */
    dc_node weight;   /* the root of the robust loss's slope */
    bool has_sigma;
    const dc_search_method *method; /* for a loss; NULL to choose one */
    int64_t most_evaluations;

    /* What the fit finds. */
    double point[DC_MOST_PARAMETERS];
    bool held[DC_MOST_PARAMETERS];                              /* by a bound */
    double covariance[DC_MOST_PARAMETERS * DC_MOST_PARAMETERS]; /* size by size; NaN if unknown */
    double total, rss;
    int64_t freedom, evaluations;
    double started;
} dc_fit;

static inline const dc_symbol *dc_parameter_symbol(const dc_fit *fit, int k) {
    return &fit->graph.symbols[*fit->graph.terms[fit->parameter[k]].operand];
}

/* Fails, with the cause, unless it finds a minimum that fixes every parameter. */
dc_status dc_fit_run(dc_fit *fit);

/* Checks with plain sums that the cost is the one found, and is no lower nearby. */
dc_array_check dc_fit_verify(dc_fit *fit);
