/* Sources and receivers at places between cells, for the CPU and the GPU alike. */
#pragma once

#include "kernels/grids/grid.h"

enum { DC_MOST_TAPS = 8 };

/* The weights of some cells in a row along an axis. */
typedef struct {
    int64_t first;
    int count;
    double weight[DC_MOST_TAPS];
} dc_taps;

/* Its taps count in the storage. */
typedef struct {
    dc_taps taps[DC_AXES];
    int64_t column;
} dc_receiver;

typedef struct {
    dc_precision precision;
    int64_t extent[DC_AXES];
    const void *field;
    const dc_receiver *receivers;
    int64_t count;
    void *row;
} dc_sample_job;

DC_INLINE void dc_sample_receiver(const dc_sample_job *job, int64_t index) {
    const dc_taps *taps = job->receivers[index].taps;
    double sum = 0;
    for (int i = 0; i < taps[0].count; i++)
        for (int j = 0; j < taps[1].count; j++) {
            const int64_t row =
                ((taps[0].first + i) * job->extent[1] + taps[1].first + j) * job->extent[2] +
                taps[2].first;
            for (int k = 0; k < taps[2].count; k++)
                sum += taps[0].weight[i] * taps[1].weight[j] * taps[2].weight[k] *
                       dc_real_at(job->field, job->precision, row + k);
        }
    dc_real_set(job->row, job->precision, job->receivers[index].column, sum);
}

/* A stored cell along an axis that a source reaches, itself or by an image in the halo. */
typedef struct {
    int64_t place;
    double share;
} dc_source_cell;

/* Adds a point source to the cells of `region` that have a speed. */
typedef struct {
    dc_precision precision;
    int64_t extent[DC_AXES];
    dc_brick region;
    const dc_source_cell *cells[DC_AXES];
    int count[DC_AXES];
    const void *speed; /* or NULL */
    void *out;
    int64_t out_shift;
    double amount;
} dc_inject_job;

DC_INLINE int64_t dc_inject_items(const dc_inject_job *job) {
    return (int64_t)job->count[0] * job->count[1] * job->count[2];
}

DC_INLINE void dc_inject_item(const dc_inject_job *job, int64_t item) {
    int64_t at = 0, stride = 1;
    double amount = job->amount;
    for (int axis = DC_AXES - 1; axis >= 0;
         item /= job->count[axis], stride *= job->extent[axis--]) {
        const dc_source_cell cell = job->cells[axis][item % job->count[axis]];
        if (!dc_range_holds(job->region.axis[axis], cell.place))
            return;
        at += cell.place * stride;
        amount *= cell.share;
    }
    if (job->speed && dc_real_at(job->speed, job->precision, at) == 0)
        return;
    if (job->precision == DC_SINGLE)
        ((float *)job->out)[at - job->out_shift] += (float)amount;
    else
        ((double *)job->out)[at - job->out_shift] += amount;
}

DC_DECLARE_KERNEL(grid_sample, dc_sample_job);
DC_DECLARE_KERNEL(grid_inject, dc_inject_job);
