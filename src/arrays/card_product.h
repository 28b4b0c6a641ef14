/* C = A B for matrices of doubles that lie in the ranks' devices, split by rows in any way.
 *
 * Each rank sends its rows of B to all others in panels, while earlier panels are multiplied. */
#pragma once

#include "mpi/exchange.h"

typedef struct {
    int64_t rows, inner, columns; /* the first is this rank's */
    const double *a, *b;
    double *c;
    const dc_range *b_rows; /* the rows of B that each rank owns */
} dc_card_product;

/* The device's BLAS must have been started. `room` is what the panels may take. */
dc_status dc_card_product_run(dc_team *team, dc_device *device, const dc_card_product *product,
                              dc_memory_need room);
