/* Spreads masses or charges over a mesh with B-splines, and sums them in integers. */
#pragma once

#include "mesh/mesh.h"

enum { DC_HIGHEST_SPLINE_ORDER = 8 };

typedef struct {
    int64_t count;                   /* on this rank, which may hold points from anywhere */
    const double *position, *weight; /* triples within the box, and a number of either sign */
    double side;
    int order;    /* the mesh points along an axis that each one touches; 2 is cloud-in-cell */
    double shift; /* in cells, from 0 to 1; it is added to every coordinate */
} dc_assignment;

/* Sets each value to the weight that falls to it. The magnitudes must have a finite sum. */
dc_status dc_mesh_assign(dc_mesh *mesh, const dc_assignment *assignment);

/* About the memory that this takes beside the mesh, for so many points on a rank. */
int64_t dc_assignment_bytes(int64_t count, int order);

/* The factor by which an assignment damps a wave along one axis. */
double dc_assignment_window(int order, int64_t wave, int64_t size);
