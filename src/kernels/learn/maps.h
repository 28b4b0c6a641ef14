/* The sums over all pairs of points with which mds and layout move them. */
#pragma once

#include "base/sizes.h"
#include "device/kernel.h"

#include <math.h>

enum { DC_MOST_MAP_AXES = 16 };

/* A point's sums are its pull along each axis, and then these. */
enum { DC_MAP_STRESS, DC_MAP_SQUARES, DC_MAP_TOTALS };

/* For some points i, and over all j: the sum of δ/d (zᵢ - zⱼ), of (δ - d)² and of d², where δ is
 * the wanted distance and d the map's. */
typedef struct {
    dc_range tile;
    int64_t points;
    int axes;
    const double *places; /* axis by axis */
    const double
        *pairs; /* for each point of the tile and each j: δ², or with `norms` the rows' product */
    const double *norms;
    double *sums; /* for the tile's points */
} dc_stress_job;

DC_INLINE double dc_wanted_distance2(const dc_stress_job *job, int64_t i, int64_t j, double pair) {
    const double square = job->norms ? job->norms[i] + job->norms[j] - 2 * pair : pair;
    return square > 0 && i != j ? square : 0;
}

/* For some nodes i, and over all j: the sum of mⱼ (zᵢ - zⱼ) / d². */
typedef struct {
    dc_range own;
    int64_t nodes;
    const float *places; /* x, y, m and a gap, for each node */
    double *pushes;      /* x and y, for the own nodes */
} dc_repulsion_job;

/* Terms are added up in single over so many nodes at a time. */
enum { DC_REPULSION_BATCH = 256 };

/* It is added to d², so that a node does not push itself. */
#define DC_REPULSION_SOFTENING2 1e-6F

/* For both there must be a point. */
DC_DECLARE_KERNEL(stress_sums, dc_stress_job);
DC_DECLARE_KERNEL(repulsion_sums, dc_repulsion_job);
