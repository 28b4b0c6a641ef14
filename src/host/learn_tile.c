/* The learning loops, compiled once for each instruction set and precision. */
#include "host/learn.h"

#include <string.h>

#if DC_SIMD_DOUBLE
typedef double real;
#else
typedef float real;
#endif

enum { STRETCH = 256 };

/* Each part of dc_columns_value is a loop of its own, so that all are vectorised. */
static void map_stretch(const dc_columns_job *job, int64_t index, int64_t column, int64_t count) {
    double value[STRETCH];
    for (int64_t i = 0; i < count; i++)
        value[i] = ((const real *)job->in)[index + i];
    for (int64_t i = 0; job->minus && i < count; i++)
        value[i] -= job->minus[column + i];
    for (int64_t i = 0; job->times && i < count; i++)
        value[i] *= job->times[column + i];
    for (int64_t i = 0; job->plus && i < count; i++)
        value[i] += job->plus[column + i];
    for (int64_t i = 0; job->bends && i < count; i++)
        value[i] = tanh(value[i]);
    if (job->to == DC_DOUBLE)
        memcpy((double *)job->out + index, value, (size_t)count * sizeof *value);
    else
        for (int64_t i = 0; i < count; i++)
            ((float *)job->out)[index + i] = (float)value[i];
}

static void columns(const dc_columns_job *job, dc_range rows) {
    for (int64_t row = rows.first; row < dc_range_end(rows); row++)
        for (int64_t column = 0; column < job->columns; column += STRETCH)
            map_stretch(job, row * job->columns + column, column,
                        dc_min(STRETCH, job->columns - column));
}

const dc_learn_loops DC_SIMD_TABLE = {.columns = columns};
