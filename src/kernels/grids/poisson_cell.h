/* The Poisson solver's work on one cell, in the one order of operations that gives the CPU and the
 * GPU the same bits. Callers pass the operation and the form as constants. */
#pragma once

#include "kernels/grids/poisson.h"

#ifdef __CUDACC__
#define DC_ON_CELL static __device__ __forceinline__
#else
#define DC_ON_CELL static inline __attribute__((always_inline))
#endif

typedef struct {
    int64_t z, y, x;
} dc_place_3d;

DC_ON_CELL int64_t dc_along(dc_place_3d cell, int axis) {
    return axis == 0 ? cell.z : axis == 1 ? cell.y : cell.x;
}

DC_ON_CELL dc_place_3d dc_moved(dc_place_3d cell, int axis, int64_t to) {
    dc_place_3d moved = {axis == 0 ? to : cell.z, axis == 1 ? to : cell.y, axis == 2 ? to : cell.x};
    return moved;
}

DC_ON_CELL int64_t dc_stride(const dc_poisson_matrix *level, int axis) {
    return axis == 0 ? level->plane : axis == 1 ? level->pitch : 1;
}

DC_ON_CELL int64_t dc_stored_at(const dc_poisson_matrix *level, dc_place_3d cell) {
    return (cell.z - level->origin[0]) * level->plane + (cell.y - level->origin[1]) * level->pitch +
           (cell.x - level->origin[2]);
}

/* A number for each of a cell's two sides along an axis. */
typedef struct {
    double low, high;
} dc_sides;

/* The conductances of a cell's two faces along an axis, without the factor dc_area. */
DC_ON_CELL dc_sides dc_faces(const dc_poisson_matrix *level, dc_place_3d cell, int axis, int form) {
    const bool varied = (form & DC_POISSON_VARIED) != 0;
    const int64_t at =
        varied ? dc_stored_at(level, cell) : dc_along(cell, axis) - level->origin[axis];
    dc_sides faces = {level->face[axis][at - (varied ? dc_stride(level, axis) : 1)],
                      level->face[axis][at]};
    return faces;
}

DC_ON_CELL double dc_width(const dc_poisson_matrix *level, dc_place_3d cell, int axis, int form) {
    return axis == 1 && !(form & DC_POISSON_3D)
               ? 1
               : level->width[axis][dc_along(cell, axis) - level->origin[axis]];
}

DC_ON_CELL double dc_area(const dc_poisson_matrix *level, dc_place_3d cell, int axis, int form) {
    return form & DC_POISSON_VARIED ? 1
                                    : dc_width(level, cell, (axis + 1) % DC_AXES, form) *
                                          dc_width(level, cell, (axis + 2) % DC_AXES, form);
}

DC_ON_CELL double dc_conductance(const dc_poisson_matrix *level, dc_place_3d cell, int axis,
                                 int form) {
    const dc_sides faces = dc_faces(level, cell, axis, form);
    return dc_area(level, cell, axis, form) * (faces.low + faces.high);
}

DC_ON_CELL double dc_diagonal(const dc_poisson_matrix *level, dc_place_3d cell, int form) {
    double sum = dc_conductance(level, cell, 0, form);
    if (form & DC_POISSON_3D)
        sum += dc_conductance(level, cell, 1, form);
    sum += dc_conductance(level, cell, 2, form);
    return form & DC_POISSON_LEAKS ? sum + level->leak[dc_stored_at(level, cell)] : sum;
}

DC_ON_CELL double dc_flow_along(const dc_poisson_matrix *level, const double *u, double centre,
                                dc_place_3d cell, int axis, int form) {
    const dc_sides faces = dc_faces(level, cell, axis, form);
    const int64_t at = dc_stored_at(level, cell), stride = dc_stride(level, axis);
    return dc_area(level, cell, axis, form) *
           (faces.low * (u[at - stride] - centre) + faces.high * (u[at + stride] - centre));
}

/* The cell's entry of -A u, with `centre` as its own value. Taking differences first avoids
 * cancellation where u is large and smooth. */
DC_ON_CELL double dc_flow_in(const dc_poisson_matrix *level, const double *u, double centre,
                             dc_place_3d cell, int form) {
    double sum = dc_flow_along(level, u, centre, cell, 0, form);
    if (form & DC_POISSON_3D)
        sum += dc_flow_along(level, u, centre, cell, 1, form);
    sum += dc_flow_along(level, u, centre, cell, 2, form);
    return form & DC_POISSON_LEAKS ? sum - level->leak[dc_stored_at(level, cell)] * centre : sum;
}

/* The last level of a problem without fixed faces is one cell, with a diagonal of 0. So is a
 * cell that is cut off. */
DC_ON_CELL double dc_ratio_or_zero(double above, double below) {
    const double ratio = above / below;
    return below > 0 ? ratio : 0;
}

/* A fine cell that is not on the coarse level is interpolated so that the flux along the axis
 * balances. Its weight for a coarse neighbour is near / (near + far). Written this way, the weight
 * needs only that neighbour's own faces, and is 0 where two coarse cells are adjacent. */
DC_ON_CELL double dc_weight(double near, double in_series) {
    return dc_ratio_or_zero(near > in_series ? near - in_series : 0, near);
}

DC_ON_CELL dc_place_3d dc_fine_cell(const dc_poisson_job *job, dc_place_3d coarse, int axis) {
    return dc_moved(coarse, axis, dc_fine_place(dc_along(coarse, axis), job->short_interval));
}

DC_ON_CELL dc_sides dc_weights(const dc_poisson_job *job, dc_place_3d coarse, int axis, int form) {
    const dc_sides near = dc_faces(&job->level, dc_fine_cell(job, coarse, axis), axis, form);
    const dc_sides whole = dc_faces(&job->coarse, coarse, axis, form);
    dc_sides weights = {dc_weight(near.low, whole.low), dc_weight(near.high, whole.high)};
    return weights;
}

/* Restricts `a` to a coarse cell. `factor` is 1/2 where both neighbours are the same cell, and 1
 * elsewhere. */
DC_ON_CELL double dc_restrict(const dc_poisson_job *job, dc_sides weights, dc_place_3d coarse,
                              int axis) {
    const int64_t at = dc_stored_at(&job->level, dc_fine_cell(job, coarse, axis)),
                  stride = dc_stride(&job->level, axis);
    return job->a[at] +
           job->factor * (weights.low * job->a[at - stride] + weights.high * job->a[at + stride]);
}

DC_ON_CELL double dc_interpolate(const dc_poisson_job *job, dc_place_3d cell, int axis, int form) {
    const int64_t halves = dc_coarse_halves(dc_along(cell, axis), job->short_interval);
    const int64_t at = dc_stored_at(&job->coarse, dc_moved(cell, axis, halves >> 1));
    const dc_sides faces = dc_faces(&job->level, cell, axis, form);
    const double both = faces.low + faces.high, dropped = (double)(int)(halves & 1);
    const double weight = dc_ratio_or_zero(faces.high, both) * dropped;
    /* A dropped cell without faces gives nothing to the coarse level, and so takes nothing. */
    return job->a[at] * (both > 0 ? 1 : 1 - dropped) +
           weight * (job->a[at + dc_stride(&job->coarse, axis)] - job->a[at]);
}

/* A coarse face along the halved axis. */
DC_ON_CELL double dc_in_series(const dc_poisson_job *job, dc_place_3d coarse, int axis) {
    const int64_t at = dc_stored_at(&job->level, dc_fine_cell(job, coarse, axis));
    const double first = job->a[at], second = job->a[at + dc_stride(&job->level, axis)];
    return dc_along(coarse, axis) == job->short_interval
               ? first
               : first * dc_ratio_or_zero(second, first + second);
}

/* A coarse face along the one other axis. It takes a share of the dropped faces beside it: the mean
 * weight of their two cells. */
DC_ON_CELL double dc_in_parallel(const dc_poisson_job *job, dc_place_3d coarse, int axis) {
    const int other = job->other_axes >> 1;
    const dc_place_3d next = dc_moved(coarse, other, dc_along(coarse, other) + 1);
    const dc_sides here = dc_weights(job, coarse, axis, DC_POISSON_VARIED),
                   there = dc_weights(job, next, axis, DC_POISSON_VARIED);
    dc_sides mean = {(here.low + there.low) / 2, (here.high + there.high) / 2};
    return dc_restrict(job, mean, coarse, axis);
}

/* This axis's fraction of the cell's conductance along `other_axes`, which include it. */
DC_ON_CELL double dc_share(const dc_poisson_job *job, dc_place_3d cell, int axis, int form) {
    const dc_poisson_matrix *level = &job->level;
    double all = (job->other_axes & 1) * dc_conductance(level, cell, 0, DC_POISSON_VARIED) +
                 (job->other_axes >> 2) * dc_conductance(level, cell, 2, DC_POISSON_VARIED);
    if (form & DC_POISSON_3D)
        all += (job->other_axes >> 1 & 1) * dc_conductance(level, cell, 1, DC_POISSON_VARIED);
    return dc_ratio_or_zero(dc_conductance(level, cell, axis, DC_POISSON_VARIED), all);
}

/* The least of `a` in a cell and in the neighbours that it conducts to. */
DC_ON_CELL double dc_least_around(const dc_poisson_job *job, dc_place_3d cell, int form) {
    const double *own = job->a + dc_stored_at(&job->level, cell);
    double least = *own;
    for (int axis = 0; axis < DC_AXES; axis += form & DC_POISSON_3D ? 1 : 2) {
        const dc_sides faces = dc_faces(&job->level, cell, axis, DC_POISSON_VARIED);
        const double low = own[-dc_stride(&job->level, axis)],
                     high = own[dc_stride(&job->level, axis)];
        least = faces.low > 0 && low < least ? low : least;
        least = faces.high > 0 && high < least ? high : least;
    }
    return least;
}

/* What flows up the axis through a cell's two faces, added together. */
DC_ON_CELL double dc_flow_through(const dc_poisson_job *job, dc_place_3d cell, int axis, int form) {
    const dc_sides faces = dc_faces(&job->level, cell, axis, form);
    const double *u = job->a + dc_stored_at(&job->level, cell);
    const int64_t stride = dc_stride(&job->level, axis);
    return dc_area(&job->level, cell, axis, form) *
           (faces.low * (u[-stride] - *u) + faces.high * (*u - u[stride]));
}

/* Returns the cell's term, for an operation that has a tally. */
DC_ON_CELL double dc_poisson_cell(const dc_poisson_job *job, dc_poisson_operation operation,
                                  int form, int64_t z, int64_t y, int64_t x) {
    const dc_poisson_matrix *level = &job->level;
    const dc_place_3d cell = {z, y, x};
    const int axis = form / DC_POISSON_AXIS_1;
    const int64_t at = dc_stored_at(level, cell), coarse_at = dc_stored_at(&job->coarse, cell);
    const double *a = job->a, *b = job->b;
    double *out = job->out;
    switch (operation) {
    case DC_POISSON_START: /* RELAX from x = 0, which also clears the other colour */
        out[at] = dc_ratio_or_zero(b[at], dc_diagonal(level, cell, form)) *
                  (double)(((int)(z + y) + (int)x + job->colour + 1) & 1);
        return 0;
    case DC_POISSON_RELAX: /* Gauss-Seidel on A out = b; the loop picks the cells of one colour */
        out[at] = dc_ratio_or_zero(b[at] + dc_flow_in(level, out, 0, cell, form),
                                   dc_diagonal(level, cell, form));
        return 0;
    case DC_POISSON_DEFECT:
    case DC_POISSON_RESIDUAL: {
        const double residual = out[at] = b[at] + dc_flow_in(level, a, a[at], cell, form);
        return residual * residual;
    }
    case DC_POISSON_RESTRICT:
        out[coarse_at] = dc_restrict(job, dc_weights(job, cell, axis, form), cell, axis);
        return 0;
    case DC_POISSON_PROLONG:
        out[at] = dc_interpolate(job, cell, axis, form);
        return 0;
    case DC_POISSON_CORRECT:
        out[at] += dc_interpolate(job, cell, axis, form);
        return 0;
    case DC_POISSON_COMBINE:
        out[at] = (a[at] - job->shift) + job->factor * b[at];
        return 0;
    case DC_POISSON_PRODUCT:
        out[at] = job->factor * a[at] * b[at];
        return 0;
    case DC_POISSON_SELF:
        out[at] = dc_diagonal(level, cell, form | DC_POISSON_VARIED);
        return 0;
    case DC_POISSON_LEAST:
        out[at] = dc_least_around(job, cell, form);
        return 0;
    case DC_POISSON_FLUX:
        out[at] = job->factor * dc_flow_through(job, cell, axis, form);
        return 0;
    case DC_POISSON_HARMONIC: /* a is 1 / 2k */
        out[at] = job->factor / (a[at] + a[at + dc_stride(level, axis)]);
        return 0;
    case DC_POISSON_IN_SERIES:
        out[coarse_at] = dc_in_series(job, cell, axis);
        return 0;
    case DC_POISSON_IN_PARALLEL:
        out[coarse_at] = dc_in_parallel(job, cell, axis);
        return 0;
    case DC_POISSON_ENERGY:
        return -a[at] * dc_flow_in(level, a, a[at], cell, form);
    case DC_POISSON_DOT:
        return (a[at] - job->shift) * b[at];
    case DC_POISSON_TOTAL:
        return a[at];
    case DC_POISSON_DIAGONAL:
        return dc_diagonal(level, cell, form);
    case DC_POISSON_SHARE:
        return dc_share(job, cell, axis, form);
    }
    return 0;
}

/* The first cell of the job's colour in a row, from `x` on. */
DC_ON_CELL int64_t dc_first_of_colour(const dc_poisson_job *job, int64_t z, int64_t y, int64_t x) {
    return x + ((z + y + x + job->colour) & 1);
}

DC_ON_CELL dc_sides dc_slices(const dc_poisson_job *job, double term) {
    const double high = (term + job->cut[0]) - job->cut[0];
    dc_sides slices = {((term - high) + job->cut[1]) - job->cut[1], high};
    return slices;
}
