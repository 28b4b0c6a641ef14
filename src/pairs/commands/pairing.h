/* The job of pairs: its inputs, and what its formula's names mean. */
#pragma once

#include "arrays/commands/arrays.h"
#include "formula/columns.h"
#include "pairs/pairs.h"

/* A field of Y beyond its coordinates. */
typedef struct {
    const dc_array *array;
    int64_t column;
} dc_pair_vector;

/* It must not be moved. */
typedef struct {
    dc_arrays arrays; /* X and Y */
    dc_array whole_y; /* with all its columns, if a list chose the coordinates */
    dc_array *named;  /* for each of the line's; zeroed unless the formula reads it */
    dc_pair_vector *vectors;
    dc_statement statement;
    dc_pairs pairs;
} dc_pairing;

/* Parses the formula, opens the inputs, and sets all of `pairs` but the rows' values. */
dc_status dc_pairing_open(dc_pairing *pairing);

dc_status dc_pairing_read(dc_pairing *pairing);
