/* The entries of a sparse Matrix Market file, without its dense form. Nothing here is collective.
 */
#pragma once

#include "io/arrays/array.h"

typedef struct {
    uint64_t row, column; /* from 1 */
    double value;
} dc_market_entry;

/* As they are stored, so a symmetric matrix has one triangle; or -1 for any other kind of array. */
int64_t dc_market_entry_count(const dc_array *array);

/* The array must not have been prepared. */
dc_status dc_market_read_entries(const dc_array *array, dc_range range, dc_market_entry *entries,
                                 dc_error *error);
