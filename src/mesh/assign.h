/* Spreads masses or charges over a mesh with B-splines, sums them in integers, and interpolates the
 * mesh's values at their places. It queues its work as the mesh does. */
#pragma once

#include "device/staging.h"
#include "kernels/mesh/assign.h"
#include "mesh/mesh.h"

typedef struct {
    dc_mesh *mesh;
    dc_assign_job job; /* the caller fills in what an interpolation needs */
    dc_buffer records, slots;
    dc_exchange exchange;
    dc_twin counts, starts; /* by rank */
    int64_t *sent, *received;
} dc_assignment;

/* Beside the mesh, if a rank has so many points at a time and gets as many. Not collective. */
dc_memory_need dc_assignment_need(const dc_mesh_spec *spec, int64_t points, int ranks);

/* `magnitudes` is at least the sum of |w| over all ranks. The mesh counts weights in units of the
 * job's `weight_unit`. The memory belongs to the mesh and its device. */
dc_status dc_assignment_create(dc_mesh *mesh, const double box[3], double magnitudes,
                               dc_assignment *assignment);

/* Clears the sums. `shift` is in cells, from 0 to 1, and is added to every coordinate. */
void dc_assignment_begin(dc_assignment *assignment, double shift);
dc_status dc_assignment_add(dc_assignment *assignment, const dc_mesh_points *points);
/* Leaves the modes of the sums in the mesh. */
void dc_assignment_transform(dc_assignment *assignment);

/* From the mesh's values, for the points that were added last. It can be done only once. */
dc_status dc_assignment_interpolate(dc_assignment *assignment);

/* The factor by which an assignment damps a wave of so many periods in a cell. */
double dc_assignment_window(int order, double periods);
