#include "grids/wave/accuracy.h"

#include "base/arena.h"

#include <complex.h>
#include <math.h>

/* A band ends where its spectrum has fallen to this share of its peak. For a Ricker wavelet that is
 * at RICKER_TOP times its peak frequency. */
#define FAINT 0.03
#define RICKER_TOP 2.5

#define FEWEST_PERIODS 20

/* A wavelet is resampled at so many points, and padded with zeros to PADDING times as many. */
enum { FEWEST_POINTS = 1 << 10, MOST_POINTS = 1 << 19, PADDING = 4 };

static double frequency_of(const dc_band *band, int bin) {
    return band->top * (bin + 0.5) / DC_BINS_TO_TOP;
}

dc_band dc_ricker_band(double peak_frequency) {
    dc_band band = {RICKER_TOP * peak_frequency};
    for (int bin = 0; bin < DC_BAND_BINS; bin++) {
        const double square = pow(RICKER_TOP * (bin + 0.5) / DC_BINS_TO_TOP, 2);
        band.amplitude[bin] = square * exp(-square);
    }
    return band;
}

/* Cooley and Tukey's transform, in place. The count is a power of 2. */
static void fourier_transform(double complex *values, int64_t count) {
    for (int64_t i = 1, reversed = 0; i < count; i++) {
        int64_t bit = count / 2;
        for (; reversed & bit; bit /= 2)
            reversed ^= bit;
        reversed ^= bit;
        const double complex held = values[i];
        if (i < reversed) {
            values[i] = values[reversed];
            values[reversed] = held;
        }
    }
    for (int64_t half = 1; half < count; half *= 2) {
        const double complex turn = cexp(-I * M_PI / (double)half);
        for (int64_t first = 0; first < count; first += 2 * half) {
            double complex factor = 1;
            for (int64_t i = first; i < first + half; i++, factor *= turn) {
                const double complex odd = factor * values[i + half];
                values[i + half] = values[i] - odd;
                values[i] += odd;
            }
        }
    }
}

static double time_of(const dc_shot *shot, int64_t row, double dt) {
    return shot->columns == 1 ? (double)row * dt : shot->samples[2 * row];
}

static double value_of(const dc_shot *shot, int64_t row) {
    return dc_range_holds((dc_range){0, shot->rows}, row)
               ? shot->samples[(row + 1) * shot->columns - 1]
               : 0;
}

/* The rows from the last zero before the wavelet to the first after it, as far as there are any. */
static dc_range rows_that_sound(const dc_shot *shot, double *loudest) {
    int64_t first = shot->rows, last = -1;
    for (int64_t row = 0; row < shot->rows; row++)
        if (value_of(shot, row) != 0) {
            first = dc_min(first, row);
            last = row;
            *loudest = fmax(*loudest, fabs(value_of(shot, row)));
        }
    const dc_range rows = {first - 1, last < 0 ? 0 : last - first + 3};
    return shot->columns == 1 ? rows : dc_range_overlap(rows, (dc_range){0, shot->rows});
}

static dc_band band_of(const double complex *spectrum, int64_t count, double spacing) {
    double peak = 0;
    int64_t top = count > 1 ? count - 1 : 1;
    for (int64_t i = 0; i < count; i++)
        peak = fmax(peak, cabs(spectrum[i]));
    while (top > 1 && cabs(spectrum[top - 1]) < FAINT * peak)
        top--;
    dc_band band = {peak > 0 ? (double)top * spacing : 0};
    for (int64_t i = 0; i < count && i * DC_BINS_TO_TOP / top < DC_BAND_BINS; i++)
        band.amplitude[i * DC_BINS_TO_TOP / top] += cabs(spectrum[i]);
    return band;
}

dc_status dc_shot_band(const dc_shot *shot, double dt, dc_band *band, dc_error *error) {
    *band = dc_ricker_band(shot->amplitude != 0 ? shot->frequency : 0);
    double loudest = 0, closest = INFINITY;
    const dc_range rows = rows_that_sound(shot, &loudest);
    if (rows.count < 2)
        return DC_OK;
    for (int64_t row = rows.first + 1; row < dc_range_end(rows); row++)
        closest = fmin(closest, time_of(shot, row, dt) - time_of(shot, row - 1, dt));
    const double start = time_of(shot, rows.first, dt),
                 span = time_of(shot, dc_range_end(rows) - 1, dt) - start;
    int64_t points = FEWEST_POINTS;
    while (points < MOST_POINTS && (double)points < 4 * span / closest)
        points *= 2;
    DC_SCOPED_ARENA(arena);
    double complex *values = dc_arena_alloc(&arena, PADDING * points, sizeof *values, error);
    if (!values)
        return error->status;
    for (int64_t i = 0, row = rows.first; i < points; i++) {
        const double time = start + span * ((double)i + 0.5) / (double)points;
        while (row + 2 < dc_range_end(rows) && time_of(shot, row + 1, dt) < time)
            row++;
        const double share =
            (time - time_of(shot, row, dt)) / (time_of(shot, row + 1, dt) - time_of(shot, row, dt));
        values[i] = ((1 - share) * value_of(shot, row) + share * value_of(shot, row + 1)) / loudest;
    }
    fourier_transform(values, PADDING * points);
    *band = band_of(values, PADDING * points / 2, 1 / (PADDING * span));
    return DC_OK;
}

double dc_band_peak(const dc_band *band) {
    double sum = 0, total = 0;
    for (int bin = 0; bin < DC_BAND_BINS; bin++) {
        sum += band->amplitude[bin] * frequency_of(band, bin);
        total += band->amplitude[bin];
    }
    return total > 0 ? sum / total / M_2_SQRTPI : 0;
}

double dc_stencil_weight(int reach, int distance) {
    double weight = -2.0 / (distance * distance);
    for (int i = 0; i < distance; i++)
        weight *= -(double)(reach - i) / (reach + i + 1);
    return weight;
}

/* The share by which the stencil slows a wave whose phase turns by `angle` from cell to cell. */
static double lag(int reach, double angle) {
    double square = 0;
    for (int j = 1; j <= reach; j++)
        square += dc_stencil_weight(reach, j) * pow(2 * sin(j * angle / 2) / angle, 2);
    return angle < M_PI ? 1 - sqrt(square) : 1;
}

/* With a reach of 0, it is the error of the step. */
static double mean_error(const dc_band *band, int reach, double interval, double time) {
    if (!(band->top > 0 && interval > 0))
        return 0;
    double sum = 0, total = 0;
    for (int bin = 0; bin < DC_BAND_BINS; bin++) {
        const double omega = 2 * M_PI * frequency_of(band, bin), angle = omega * interval;
        const double share = reach ? lag(reach, angle) : angle * angle / 24;
        sum +=
            band->amplitude[bin] * fmin(1, share * omega * fmax(time, FEWEST_PERIODS / band->top));
        total += band->amplitude[bin];
    }
    return sum / total;
}

double dc_grid_error(const dc_band *band, int reach, double crossing, double time) {
    return mean_error(band, reach, crossing, time);
}

double dc_step_error(const dc_band *band, double dt, double time) {
    return mean_error(band, 0, dt, time);
}
