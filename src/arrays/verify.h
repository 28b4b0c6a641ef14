/* Checks an array's results against plain loops in long double, on a sample of them. */
#pragma once

#include "arrays/map.h"
#include "arrays/product.h"
#include "arrays/reduce.h"

/* An error is relative to the sum of the magnitudes of a result's terms. It is NaN if a result was
 * NaN. */
typedef struct {
    int64_t samples;
    double largest, limit;
} dc_array_check;

/* These leave an agreed error in the team if a read fails. */
dc_array_check dc_verify_map(dc_team *team, const dc_map *map, const dc_array *result);
dc_array_check dc_verify_product(dc_team *team, const dc_product *product, const dc_array *result);

/* It reads the whole array again. `lines` holds the lines' results, if there is an axis. */
dc_array_check dc_verify_reduce(dc_team *team, const dc_reduce *reduce, const dc_moments *whole,
                                const dc_array *lines);
