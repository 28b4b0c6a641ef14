/* Masses or charges as the mesh sees them, in whatever layout their owner has. */
#pragma once

#include "base/block.h"

/* Each dc_rows has a row for each point, with a stride in reals of its own precision. So the
 * positions of an array of structs are {bodies->position, sizeof *bodies / sizeof(double),
 * DC_DOUBLE}. The mesh is quickest if points that follow each other lie close together. */
typedef struct {
    int64_t count;    /* on this rank, which may hold points from anywhere, or none */
    dc_rows position; /* triples; one outside the box stands for its image inside */
    dc_rows weight;   /* of either sign; with a stride of 0 all have the first */
    /* Or NULL. Else a point's weight is in the row type[point * type_stride]. */
    const int64_t *type;
    int64_t type_stride;
} dc_mesh_points;

/* Where the results go. Either array's `reals` may be NULL, but then on all ranks that have
 * points. */
typedef struct {
    dc_rows field; /* triples, to which `field_factor` times the field is added */
    double field_factor;
    bool times_weight; /* and times the point's own weight, which makes it a force */
    dc_rows potential; /* to which `potential_factor` times the potential is added */
    double potential_factor;
} dc_mesh_results;
