/* What follows from a spline's aliases: the influence function, a point's force on itself, and the
 * mesh's error. All of it runs on the host, and none of it is collective. */
#pragma once

#include "kernels/mesh/assign.h"
#include "kernels/mesh/influence.h"
#include "mesh/long_range.h"

/* Fills a row for each wave number up to half the mesh. Lengths count in `1 / alpha`. */
void dc_tabulate_influence(const dc_long_range_spec *spec, int axis, dc_influence_row *rows);

/* Sets `self` and `self_mean`, for potentials in units of alpha. */
void dc_find_self_potential(const dc_long_range_spec *spec, dc_assign_job *job);
