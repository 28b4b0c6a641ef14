/* What a name of map stands for at each place of the result: an array that is broadcast, one of its
 * neighbours, a table's column, or an index. Nothing here is collective. */
#pragma once

#include "formula/graph.h"
#include "io/arrays/array.h"
#include "io/video/video.h"

/* What lies beyond an array's ends, in the order of the choices of --boundary. */
typedef enum {
    DC_BEYOND_MIRRORED,
    DC_BEYOND_PERIODIC,
    DC_BEYOND_NEAREST,
    DC_BEYOND_ZERO,
    DC_BEYOND_MISSING
} dc_beyond;

typedef struct {
    int symbol;
    const dc_array *array;              /* NULL for an index */
    dc_shape shape;                     /* the array's, or a column's */
    int64_t column;                     /* or -1 for the whole array */
    int axis;                           /* of an index */
    int64_t offset[DC_MOST_DIMENSIONS]; /* along each axis of its own shape */
    dc_beyond beyond;
    const dc_video *video; /* that has the values in place of the array; or NULL */
} dc_operand;

/* A part of the result: a range along each axis. After the first axis come some ranges of one
 * index, then any range, and then whole axes. So it is a rectangle of the result as a matrix. */
typedef struct {
    dc_range along[DC_MOST_DIMENSIONS];
} dc_box;

dc_rectangle dc_box_rectangle(const dc_box *box, const dc_shape *shape);

/* Whether it has the result's shape, and no offset. */
bool dc_is_aligned(const dc_operand *operand, const dc_shape *result);

/* Fills `to` with its values in the box, in C order. `scratch` has room for as many. */
dc_status dc_operand_read(const dc_operand *operand, const dc_shape *result, const dc_box *box,
                          double *to, double *scratch, dc_error *error);
