/* A wave's work on one cell, in the one order of operations that gives the CPU and the GPU the same
 * bits. The Laplacian is a chain of dc_diffuse from 0: the axes from the last to the first, and
 * along each the distances from 1 up.
 *
 * C defines `real` before it includes this; CUDA gets templates. */
#pragma once

#include "kernels/grids/stencil.h"
#include "kernels/grids/wave.h"

#ifdef __CUDACC__
#define DC_ON_INDICES static __device__ __forceinline__
#define DC_UNROLLED _Pragma("unroll")
#else
#define DC_ON_INDICES static inline __attribute__((always_inline))
#define DC_UNROLLED _Pragma("GCC unroll 4")
#endif

/* A cell with a negative speed coasts, and DC_WAVE_BOUNCE adds its acceleration. */
DC_ON_REALS real dc_leapfrog(real before, real now, real speed, real laplacian,
                             const real blend[3]) {
    const real next = now + DC_FMA(speed * (speed > 0 ? speed : 0), laplacian, now - before);
    return DC_FMA(blend[2], next, DC_FMA(blend[1], now, blend[0] * before));
}

DC_ON_INDICES int64_t dc_wave_stride(const dc_wave_job *job, int axis) {
    return axis == 0 ? job->extent[1] * job->extent[2] : axis == 1 ? job->extent[2] : 1;
}

DC_ON_INDICES int64_t dc_wave_index(const dc_wave_job *job, const int64_t cell[DC_AXES]) {
    return (cell[0] * job->extent[1] + cell[1]) * job->extent[2] + cell[2];
}

DC_ON_INDICES int64_t dc_layer_index(const dc_wave_edge_job *job, int64_t z, int64_t y, int64_t x) {
    const dc_range *layer = job->layer.axis;
    return ((z - layer[0].first) * layer[1].count + y - layer[1].first) * layer[2].count + x -
           layer[2].first;
}

DC_ON_INDICES int64_t dc_layer_cells(const dc_wave_edge_job *job) {
    return job->layer.axis[0].count * job->layer.axis[1].count * job->layer.axis[2].count;
}

/* Where a row of a layer lies. Each index is that of the row's cell 0 in the storage. */
typedef struct {
    int64_t field, memory, filter;
    int64_t stride, width, cells; /* along the axis; of the layer */
} dc_layer_row;

DC_ON_INDICES dc_layer_row dc_layer_row_at(const dc_wave_edge_job *job, int64_t z, int64_t y,
                                           int axis) {
    const dc_range across = job->layer.axis[axis];
    const dc_layer_row row = {(z * job->wave.extent[1] + y) * job->wave.extent[2],
                              dc_layer_index(job, z, y, 0),
                              (axis == 0   ? z
                               : axis == 1 ? y
                                           : 0) -
                                  across.first,
                              dc_wave_stride(&job->wave, axis),
                              across.count,
                              dc_layer_cells(job)};
    return row;
}

/* A layer stretches its axis by s = 1 + sigma / (alpha + i omega). So u'' becomes (u' / s)' / s:
 * the fluxes through a cell's two faces are divided by s, and then their difference. Dividing g by
 * s takes sigma g / (sigma + alpha + i omega) away, which is a filter with one value of memory.
 * Each cell keeps its own for both faces, so that it needs no other cell's. */
DC_ON_REALS void dc_absorb(const dc_wave_edge_job *job, const real *u, const dc_layer_row *row,
                           int64_t x, bool last_axis, int reach, bool varied, bool trial) {
    const dc_wave_job *wave = &job->wave;
    const int64_t at = row->field + x, stride = last_axis ? 1 : row->stride, width = row->width,
                  cells = row->cells;
    const real *filters = (const real *)job->filters + (row->filter + (last_axis ? x : 0));
    real *memory = (real *)job->memory + (row->memory + x);
    real *out = (real *)wave->out + (at - wave->out_shift);
    real low = 0, high = 0;
    DC_UNROLLED
    for (int j = 1; j <= reach; j++) {
        low = DC_FMA(job->flux_weight[j - 1], u[at + (j - 1) * stride] - u[at - j * stride], low);
        high = DC_FMA(job->flux_weight[j - 1], u[at + j * stride] - u[at - (j - 1) * stride], high);
    }
    const real speed = varied ? ((const real *)wave->speed)[at] : 1;
    const real low_in = filters[0] * low, low_lost = memory[0] + low_in;
    const real high_in = filters[4 * width] * high, high_lost = memory[2 * cells] + high_in;
    const real middle_in = filters[2 * width] * ((high - high_lost) - (low - low_lost)),
               middle_lost = memory[cells] + middle_in;
    const real low_kept = DC_FMA(filters[width], low_lost, low_in),
               middle_kept = DC_FMA(filters[3 * width], middle_lost, middle_in),
               high_kept = DC_FMA(filters[5 * width], high_lost, high_in);
    *out =
        DC_FMA((real)wave->blend[2] * (speed * speed), (low_lost - high_lost) - middle_lost, *out);
    if (trial)
        return;
    memory[0] = low_kept;
    memory[cells] = middle_kept;
    memory[2 * cells] = high_kept;
}

/* Beyond a fixed face the wave goes on as its own image, upside down. On a thin grid an image shows
 * a nearer one from the other side, so the distances go outwards. */
DC_ON_REALS void dc_reflect(const dc_wave_job *job, real *line, int axis, bool upright) {
    const int64_t stride = dc_wave_stride(job, axis), extent = job->extent[axis];
    const int64_t low = job->active.axis[axis].first - 1,
                  high = dc_range_end(job->active.axis[axis]);
    for (int j = 1; j < job->reach; j++) {
        if (low >= j && low + j < extent)
            line[(low - j) * stride] =
                upright ? line[(low + j) * stride]
                        : DC_FMA(2, line[low * stride], -line[(low + j) * stride]);
        if (high >= j && high + j < extent)
            line[(high + j) * stride] =
                upright ? line[(high - j) * stride]
                        : DC_FMA(2, line[high * stride], -line[(high - j) * stride]);
    }
}

/* The stencil is a sum of springs, which join a cell with those 1, 2, ... cells away. Each is as
 * stiff as the inverse of the mean density along it, so it is exact for a flux that is steady
 * across layers. The short springs outweigh the negative ones at any contrast, which keeps the
 * steps stable. This adds the difference from an even density, which is exactly 0 where it is even.
 */
DC_ON_REALS void dc_weigh(const dc_wave_job *job, const real *u, int64_t at, int reach, bool three,
                          bool varied) {
    const real *density = (const real *)job->density + at, own = *density;
    real sum = 0;
    DC_UNROLLED
    for (int axis = DC_AXES - 1; axis >= 0; axis -= three ? 1 : 2) {
        const int64_t stride = dc_wave_stride(job, axis);
        real low = 0, high = 0; /* the excess of the density, summed over the cells passed */
        DC_UNROLLED
        for (int j = 1; j <= reach; j++) {
            const real low_end = (real)0.5 * (density[-j * stride] - own),
                       high_end = (real)0.5 * (density[j * stride] - own);
            const real low_excess = low + low_end, high_excess = high + high_end;
            sum =
                DC_FMA(job->weight[axis][j - 1],
                       low_excess / DC_FMA(j, own, low_excess) * (u[at] - u[at - j * stride]) +
                           high_excess / DC_FMA(j, own, high_excess) * (u[at] - u[at + j * stride]),
                       sum);
            low = low_excess + low_end;
            high = high_excess + high_end;
        }
    }
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): `varied` means that there are speeds
    const real speed = varied ? ((const real *)job->speed)[at] : 1;
    real *out = (real *)job->out + (at - job->out_shift);
    *out = DC_FMA((real)job->blend[2] * (speed * speed), sum, *out);
}

/* The distance to the nearest fixed cell or wall on one side; or the reach, if none is nearer. */
DC_ON_REALS int dc_wall_distance(const dc_wave_job *job, const real *speed,
                                 const int64_t cell[DC_AXES], int axis, int64_t side) {
    const int64_t at = dc_wave_index(job, cell), stride = side * dc_wave_stride(job, axis);
    int distance = 1;
    while (distance < job->reach &&
           dc_range_holds(job->active.axis[axis], cell[axis] + side * distance) &&
           speed[at + distance * stride] != 0)
        distance++;
    return distance;
}

DC_ON_REALS void dc_mark(const dc_wave_job *job, real *speed, const int64_t cell[DC_AXES]) {
    bool near = false;
    for (int axis = 0; axis < DC_AXES; axis += job->three ? 1 : 2)
        for (int64_t side = -1; side <= 1; side += 2) {
            const int distance = dc_wall_distance(job, speed, cell, axis, side);
            near |= distance < job->reach &&
                    dc_range_holds(job->active.axis[axis], cell[axis] + side * distance);
        }
    real *own = speed + dc_wave_index(job, cell);
    if (near && *own > 0)
        *own = -*own;
}

/* What a cell sees at an offset, between walls at the offsets -low and high that act as fixed
 * faces. */
DC_ON_REALS real dc_seen_between(const real *u, int64_t stride, int low, int high, int offset) {
    real sum = 0, sign = 1;
    for (; offset > high || offset < -low; sign = -sign) {
        const int wall = offset > high ? high : -low;
        sum = DC_FMA(2 * sign, u[wall * stride], sum);
        offset = 2 * wall - offset;
    }
    return DC_FMA(sign, u[offset * stride], sum);
}

DC_ON_REALS void dc_bounce(const dc_wave_job *job, real *out, const int64_t cell[DC_AXES]) {
    const int64_t at = dc_wave_index(job, cell);
    const real *speed = (const real *)job->speed, *u = (const real *)job->in + at;
    if (speed[at] >= 0)
        return;
    real laplacian = 0;
    for (int axis = DC_AXES - 1; axis >= 0; axis -= job->three ? 1 : 2) {
        const int low = dc_wall_distance(job, speed, cell, axis, -1),
                  high = dc_wall_distance(job, speed, cell, axis, 1);
        const int64_t stride = dc_wave_stride(job, axis);
        for (int j = 1; j <= job->reach; j++)
            laplacian = dc_diffuse(laplacian, (real)job->weight[axis][j - 1],
                                   dc_seen_between(u, stride, low, high, -j), *u,
                                   dc_seen_between(u, stride, low, high, j));
    }
    out += at - job->out_shift;
    *out = DC_FMA((real)job->blend[2] * (speed[at] * speed[at]), laplacian, *out);
}

DC_ON_REALS void dc_copy_state(const dc_wave_edge_job *job, real *packed,
                               const int64_t cell[DC_AXES]) {
    const int64_t at = dc_wave_index(&job->wave, cell),
                  own = dc_layer_index(job, cell[0], cell[1], cell[2]);
    for (int i = 0; i < DC_LAYER_VALUES; i++) {
        real *value = i < 2 ? (real *)(i ? job->wave.before : job->wave.in) + at
                            : (real *)job->memory + ((i - 2) * dc_layer_cells(job) + own);
        if (job->operation == DC_WAVE_PACK)
            packed[own * DC_LAYER_VALUES + i] = *value;
        else
            *value = packed[own * DC_LAYER_VALUES + i];
    }
}

/* Any operation but DC_WAVE_ABSORB and DC_WAVE_WEIGH. `out` is the job's. */
DC_ON_REALS void dc_edge_cell(const dc_wave_edge_job *job, dc_wave_operation operation, real *out,
                              int64_t z, int64_t y, int64_t x) {
    const dc_wave_job *wave = &job->wave;
    const int64_t cell[] = {z, y, x}, stride = dc_wave_stride(wave, job->axis);
    const int64_t place = job->axis == 0 ? z : job->axis == 1 ? y : x;
    const int64_t line = dc_wave_index(wave, cell) - place * stride;
    if (operation == DC_WAVE_REFLECT || operation == DC_WAVE_MIRROR)
        dc_reflect(wave, out + line, job->axis, operation == DC_WAVE_MIRROR);
    else if (operation == DC_WAVE_MARK)
        dc_mark(wave, out, cell);
    else if (operation == DC_WAVE_BOUNCE)
        dc_bounce(wave, out, cell);
    else if (operation == DC_WAVE_EXTEND)
        out[line + place * stride] = out[line + job->edge * stride];
    else
        dc_copy_state(job, (real *)job->packed, cell);
}
