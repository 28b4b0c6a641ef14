/* A quantity that is a number or a field in a file, and the reading and writing of a rank's
 * block. */
#pragma once

#include "grids/grid.h"
#include "io/arrays/sink.h"

typedef enum { DC_ANY_SIGN, DC_NOT_NEGATIVE, DC_ABOVE_ZERO } dc_sign_rule;

/* Starts zeroed. */
typedef struct {
    const char *name; /* of the option, without its dashes; NULL for a command's input */
    dc_sign_rule rule;
    bool is_field;
    double number;
    dc_array array;

    /* These are set when it is read. */
    double least, most;
    double least_positive; /* or infinity */
    uint64_t checksum;
} dc_quantity;

/* Whether the value is finite in that precision, and has an allowed sign. Not collective. */
bool dc_quantity_allows(const dc_quantity *quantity, dc_precision precision, double value);

/* The rule in words, such as "0 or more, and finite". Not collective. */
const char *dc_quantity_rule(const dc_quantity *quantity, dc_precision precision);

/* Reads a brick into contiguous memory. Not collective. */
dc_status dc_brick_read(const dc_array *array, const dc_grid *grid, dc_brick brick,
                        dc_precision precision, void *values, dc_error *error);

/* Writes each rank's brick of an array, by two-phase I/O. It may leave `values` reordered. The sink
 * may hold several such arrays in a row, of which this has that index. */
dc_status dc_brick_write(dc_team *team, const dc_array_sink *sink, int64_t index,
                         const int64_t extent[DC_AXES], dc_brick own, void *values);

/* Fills this rank's block. Refuses a value that is not allowed, and gives its index. */
dc_status dc_quantity_read(dc_team *team, const dc_grid *grid, dc_quantity *quantity,
                           dc_precision precision, void *values);
