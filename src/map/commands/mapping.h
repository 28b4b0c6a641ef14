/* The job of map, which project also runs for a fitted formula. */
#pragma once

#include "arrays/commands/arrays.h"
#include "formula/columns.h"
#include "map/stream.h"

typedef struct {
    const char *formula;
    const dc_named *named;
    int named_count;
    const char *table; /* or NULL */
    dc_shape shape;    /* to broadcast to */
    dc_beyond beyond;
    const dc_precision *precision; /* of the output; NULL for that of the arrays */

    /* From a fit; else NULL. */
    const char *missing; /* the marks of a missing value, unless the line gives some */
    const json_t *units; /* that the table's columns must have, if they have any */
    const char *name;    /* of the result, if the formula has no left side */
} dc_map_request;

/* It must not be moved. */
typedef struct {
    dc_arrays arrays; /* its first input is the table */
    dc_map_request request;
    dc_statement statement;
    dc_array *named;  /* for each of the request's; zeroed unless the formula reads it */
    dc_video *videos; /* likewise; one that is open has only its shape in `named` */
    dc_formula_map map;
    bool streams; /* an input or the output is a video */
    dc_frame_stream stream;
    dc_encoder encoder;
} dc_mapping;

/* Opens the inputs that the formula names, and sets the operands and the result's shape. */
dc_status dc_mapping_bind(dc_mapping *mapping);

dc_status dc_run_mapping(dc_job *job, dc_map_request request);
