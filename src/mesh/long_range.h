/* The long-range half of an Ewald sum in a rectangular periodic box, by way of a mesh.
 *
 * A weight w has the potential w erf(alpha r) / r, and the field is minus the potential's gradient.
 * So like weights repel, and gravity takes the factor -G. A point feels all others and all images,
 * but not itself, and a uniform background cancels the sum of the weights. With the pairs'
 * w erfc(alpha r) / r added, the results are the whole Ewald sum, whatever alpha is. */
#pragma once

#include "device/device.h"
#include "kernels/mesh/points.h"
#include "mpi/team.h"

enum { DC_LOWEST_LONG_RANGE_ORDER = 3, DC_HIGHEST_LONG_RANGE_ORDER = 8 };

typedef struct {
    double box[3]; /* it reaches from 0 to these */
    double alpha;
    dc_precision precision; /* of the mesh; single is good for errors down to about 1e-5 */
    int64_t points;         /* on all ranks */
    double magnitudes;      /* the sum of |w| over all ranks, or a little more */

    int64_t mesh[3]; /* its cells along each axis; see dc_mesh_size_from */
    int order;       /* of the B-splines: the cells along an axis that a point touches */
} dc_long_range_spec;

/* These four are not collective, and need no device. */

/* The least size from `least` up that suits a mesh. */
int64_t dc_mesh_size_from(double least);

/* Hockney and Eastwood's estimate, which depends mostly on the order and on alpha times the cell.
 * Among points at random, the field's rms error is this times sqrt(alpha sum(w^2) / volume). */
double dc_long_range_error(const dc_long_range_spec *spec);

/* Sets `mesh` to the coarsest whose error is at most `error`; and `order`, if that is 0, to the one
 * that is then quickest. Returns false if no mesh is fine enough. */
bool dc_long_range_choose(dc_long_range_spec *spec, double error);

/* On one of so many ranks, if each holds its share of the points in a compact region. */
dc_memory_need dc_long_range_need(const dc_long_range_spec *spec, int ranks);

typedef struct dc_long_range dc_long_range;

/* Its memory belongs to the device. Free it, before the device is closed, even if this fails. */
dc_status dc_long_range_create(dc_team *team, dc_device *device, const dc_long_range_spec *spec,
                               dc_long_range **made);
/* Not collective, and harmless on NULL. */
void dc_long_range_free(dc_long_range *sum);

/* Over all ranks, without any factor. */
typedef struct {
    double energy; /* half the sum of w times the potential */
    double virial; /* -3 V dE/dV at a fixed alpha, which matches the pairs' sum of -r dV/dr */
} dc_long_range_totals;

/* Queues its work on the first compute stream; the points and the results are in device memory. A
 * point's results depend neither on the order of the points nor on which rank holds it. `totals`
 * may be NULL, on all ranks; else it waits for the device. After an error of the device it keeps
 * its message schedule, and a status other than DC_OK has been agreed. */
dc_status dc_long_range_add(dc_long_range *sum, const dc_mesh_points *points,
                            const dc_mesh_results *results, dc_long_range_totals *totals);
