/* One pass over all ranks' rows, at one point. */
#pragma once

#include "fit/fit.h"
#include "kernels/fit/pass.h"

_Static_assert((DC_MOST_PARAMETERS + 2) * (DC_MOST_PARAMETERS + 2) / 2 <= DC_MOST_RESULTS,
               "a pass must hold a Hessian");

/* Starts zeroed. Its first `width` results make a matrix, whose triangle it finds. It sums the
 * others. */
typedef struct {
    dc_fit *fit;
    dc_evaluator evaluator;
    int width, sums;
    double *totals;   /* the triangle in C order, and then the sums; the same on all ranks */
    double *partials; /* such totals for each thread, or for each rank */
    double *tiles;    /* for each thread */
    dc_arena arena;
} dc_pass;

/* What a fit takes on a card and for it, beside the rows. Not collective. */
dc_memory_need dc_passes_card_need(void);

/* `runs` is an estimate of how often it will run. */
dc_status dc_pass_create(dc_pass *pass, dc_fit *fit, const dc_node *results, int width, int sums,
                         double runs);
void dc_pass_free(dc_pass *pass);

dc_status dc_pass_run(dc_pass *pass, const double *point);

static inline double *dc_pass_sums(const dc_pass *pass) {
    return pass->totals + (int64_t)pass->width * pass->width;
}

/* One pass at the fit's point. */
dc_status dc_sum_nodes(dc_fit *fit, const dc_node *nodes, int count, double *sums);

/* The rest is not collective. */

bool dc_all_finite(const double *values, int64_t count);

void dc_fit_set_point(dc_fit *fit, const double *point);

/* Sets the symbols' values for one of the rank's rows, as dc_evaluate_plainly takes them. */
void dc_fit_row(const dc_fit *fit, int64_t row, double *symbols);

/* The same for an evaluator, and the tile that begins at that row. Returns its number of rows. */
int64_t dc_fit_tile(const dc_fit *fit, int64_t first, const double **columns);

typedef struct {
    char text[600];
} dc_value_list;

/* Both are as in x=1,y=2.5. */
dc_value_list dc_say_row(const dc_fit *fit, int64_t row);
dc_value_list dc_say_point(const dc_fit *fit, const double *point);
