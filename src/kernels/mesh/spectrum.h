/* The kernels of a power spectrum, on modes in double. */
#pragma once

#include "device/kernel.h"
#include "kernels/mesh/layout.h"

typedef struct {
    double modes, wavenumber, power;
} dc_bin_sums;

/* For one wave number along an axis. */
typedef struct {
    double turn;   /* half a cell's, in radians */
    double window; /* of the assignment */
} dc_wave_factors;

typedef struct {
    dc_mesh_layout layout; /* of a cube */
    const double *first;
    double *modes; /* of the mesh that lies half a cell aside; they become those of the contrast */
    const dc_wave_factors *factors; /* by the index along an axis */
    double mass;

    int64_t bins;
    dc_bin_sums *sums; /* [own y][bin] */
} dc_spectrum_job;

/* The mean of the two meshes has none of the odd aliases. */
DC_INLINE void dc_interlace_mode(const dc_spectrum_job *job, int64_t item) {
    const dc_mesh_layout *layout = &job->layout;
    const int64_t x = item / dc_mode_columns(layout), column = item % dc_mode_columns(layout);
    const dc_wave_factors a = job->factors[x],
                          b = job->factors[layout->y.first + column / layout->depth],
                          c = job->factors[column % layout->depth];
    const int64_t at = 2 * (dc_modes_of_x(layout, x) + column);
    const double turn = a.turn + b.turn + c.turn, cosine = cos(turn), sine = sin(turn);
    const double real = job->modes[at], imaginary = job->modes[at + 1];
    const double divisor = 2 * job->mass * a.window * b.window * c.window;
    job->modes[at] = (job->first[at] + (real * cosine - imaginary * sine)) / divisor;
    job->modes[at + 1] = (job->first[at + 1] + (real * sine + imaginary * cosine)) / divisor;
}

/* Bin i holds the modes from i + 1/2 to i + 3/2 times the fundamental. */
DC_INLINE int64_t dc_bin_of(int64_t norm2) {
    return (int64_t)(sqrt((double)norm2) + 0.5) - 1;
}

/* One bin's ring in one plane, in one order on any ranks. */
DC_INLINE void dc_sum_ring(const dc_spectrum_job *job, int64_t item) {
    const dc_mesh_layout *layout = &job->layout;
    const int64_t size = layout->size[0], plane = item / job->bins, bin = item % job->bins;
    const int64_t least = bin * (bin + 1) + 1, most = (bin + 1) * (bin + 2);
    const int64_t y = dc_wave_of(layout->y.first + plane, size);
    dc_bin_sums sums = {0, 0, 0};
    for (int64_t index = 0; index < size; index++) {
        const int64_t x = dc_wave_of(index, size), across = x * x + y * y;
        const double *row = job->modes + 2 * (dc_modes_of_x(layout, index) + plane * layout->depth);
        for (int64_t z = least > across ? (int64_t)sqrt((double)(least - across - 1)) + 1 : 0;
             across + z * z <= most; z++) {
            const double copies = dc_mode_copies(layout, z);
            sums.modes += copies;
            sums.wavenumber += copies * sqrt((double)(across + z * z));
            sums.power += copies * (row[2 * z] * row[2 * z] + row[2 * z + 1] * row[2 * z + 1]);
        }
    }
    job->sums[item] = sums;
}

DC_DECLARE_KERNEL(spectrum_interlace, dc_spectrum_job);
DC_DECLARE_KERNEL(spectrum_bins, dc_spectrum_job);
