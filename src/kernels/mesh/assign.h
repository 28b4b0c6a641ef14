/* The kernels that take points to a mesh, and its field back to them.
 *
 * A point becomes a record, which travels to the rank that holds the lowest plane that it touches.
 * There its results take the record's place, and travel back. */
#pragma once

#include "base/exact_sum.h"
#include "kernels/mesh/periodic.h"
#include "kernels/mesh/points.h"
#include "kernels/mesh/transform.h"

enum { DC_LOWEST_SPLINE_ORDER = 3, DC_HIGHEST_SPLINE_ORDER = 8 };

/* Threads spread the terms of a total over so many exact sums. */
enum { DC_MESH_TALLIES = 64 };

/* A record is four words as wide as the mesh's reals: for each axis the lowest cell that the point
 * touches, with a binary fraction, and then its weight as a real. The results are four reals: the
 * potential's derivatives by those three, and the potential. */
enum { DC_RECORD_WORDS = 4 };

typedef struct {
    dc_mesh_layout layout;
    int order;
    double box[3];
    double cells_per_length[3];
    double offset; /* in cells, from a point to the lowest that it touches */
    int fraction_bits;
    double weight_unit; /* a power of two */
    dc_mesh_points points;

    /* On several ranks. A point's record is at starts[holder] + its slot. */
    uint32_t *slots;
    int64_t *counts;
    const int64_t *starts;

    void *records;
    dc_range held; /* the records whose lowest plane is this rank's */
    void *cells;   /* sums or values: the own planes, and among holders order - 1 of the next's */
    const int64_t *arrived; /* for mesh_fold: the sums of the last holder's extra planes */

    /* A point's potential from itself varies within a cell. Along each axis that is the sum of
     * self[|i - j|] times the splines' weights i and j, and all three have the mean `self_mean`. */
    double self[3][DC_HIGHEST_SPLINE_ORDER], self_mean;
    double potential_unit;
    double own_potential; /* of a unit weight at its own place, which is taken away */
    dc_mesh_results results;
    dc_exact_sum *energy; /* DC_MESH_TALLIES of them, or NULL */
} dc_assign_job;

DC_INLINE double dc_point_weight(const dc_mesh_points *points, int64_t point) {
    const int64_t row = points->type ? points->type[point * points->type_stride] : point;
    return dc_real_at(points->weight.reals, points->weight.precision, row * points->weight.stride);
}

DC_INLINE uint64_t dc_record_place(const dc_assign_job *job, int64_t point, int axis) {
    const dc_rows *position = &job->points.position;
    const double x =
        dc_real_at(position->reals, position->precision, point * position->stride + axis);
    const double cells = dc_periodic_wrap(x, job->box[axis]) * job->cells_per_length[axis];
    const int64_t period = job->layout.size[axis] << job->fraction_bits;
    int64_t place =
        (int64_t)floor((cells + job->offset) * (double)(INT64_C(1) << job->fraction_bits) + 0.5);
    while (place < 0)
        place += period;
    return (uint64_t)(place < period ? place : place - period);
}

DC_INLINE int dc_holder_of(const dc_assign_job *job, uint64_t x_place) {
    return dc_part_holding((uint32_t)job->layout.size[0], (uint32_t)job->layout.holders,
                           (uint32_t)(x_place >> job->fraction_bits));
}

typedef struct __attribute__((aligned(16))) {
    uint32_t place[3];
    float weight;
} dc_single_record;

typedef struct __attribute__((aligned(16))) {
    uint64_t place[3];
    double weight;
} dc_double_record;

/* It turns the point's slot into the index of its record. */
DC_INLINE void dc_pack_point(const dc_assign_job *job, int64_t point) {
    const dc_double_record wide = {{dc_record_place(job, point, 0), dc_record_place(job, point, 1),
                                    dc_record_place(job, point, 2)},
                                   dc_point_weight(&job->points, point) / job->weight_unit};
    const dc_single_record narrow = {
        {(uint32_t)wide.place[0], (uint32_t)wide.place[1], (uint32_t)wide.place[2]},
        (float)wide.weight};
    int64_t at = point;
    if (job->slots)
        at = job->slots[point] += (uint32_t)job->starts[dc_holder_of(job, wide.place[0])];
    if (job->layout.precision == DC_SINGLE)
        ((dc_single_record *)job->records)[at] = narrow;
    else
        ((dc_double_record *)job->records)[at] = wide;
}

DC_INLINE void dc_add_to_real(const dc_rows *rows, int64_t row, int column, double term) {
    const int64_t at = row * rows->stride + column;
    dc_real_set(rows->reals, rows->precision, at,
                dc_real_at(rows->reals, rows->precision, at) + term);
}

DC_INLINE void dc_unpack_point(const dc_assign_job *job, int64_t point, int tally) {
    const dc_mesh_results *results = &job->results;
    const int64_t at = DC_RECORD_WORDS * (job->slots ? job->slots[point] : point);
    const double weight = dc_point_weight(&job->points, point);
    double found[DC_RECORD_WORDS];
    for (int i = 0; i < DC_RECORD_WORDS; i++)
        found[i] = dc_real_at(job->records, job->layout.precision, at + i) * job->potential_unit;
    const double factor = -results->field_factor * (results->times_weight ? weight : 1);
    const double potential = found[3] - weight * job->own_potential;
    for (int axis = 0; axis < 3 && results->field.reals; axis++)
        dc_add_to_real(&results->field, point, axis,
                       factor * (found[axis] * job->cells_per_length[axis]));
    if (results->potential.reals)
        dc_add_to_real(&results->potential, point, 0, results->potential_factor * potential);
    if (job->energy)
        dc_sum_deposit(&job->energy[tally], weight * potential / 2);
}

DC_INLINE int64_t dc_margin_cells(const dc_assign_job *job) {
    return (job->order - 1) * dc_plane_reals(&job->layout);
}

DC_INLINE void dc_fold_cell(const dc_assign_job *job, int64_t cell) {
    ((int64_t *)job->cells)[cell] += job->arrived[cell];
}

/* Gives each point a slot among those for its holder, and adds to the counts. */
DC_DECLARE_KERNEL(mesh_route, dc_assign_job);
DC_DECLARE_KERNEL(mesh_pack, dc_assign_job);
DC_DECLARE_KERNEL(mesh_deposit, dc_assign_job);
DC_DECLARE_KERNEL(mesh_fold, dc_assign_job);
DC_DECLARE_KERNEL(mesh_interpolate, dc_assign_job);
DC_DECLARE_KERNEL(mesh_unpack, dc_assign_job);
