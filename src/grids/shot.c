#include "grids/shot.h"

#include <math.h>

static double interpolate(const double (*pairs)[2], int64_t count, double time) {
    if (time < pairs[0][0] || time > pairs[count - 1][0])
        return 0;
    int64_t low = 0, high = count - 1;
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        *(pairs[middle][0] <= time ? &low : &high) = middle;
    }
    double share = high > low ? (time - pairs[low][0]) / (pairs[high][0] - pairs[low][0]) : 0;
    return (1 - share) * pairs[low][1] + share * pairs[high][1];
}

double dc_shot_strength(const dc_shot *shot, int64_t step, double dt) {
    const double time = (double)step * dt;
    if (shot->columns == 1)
        return step < shot->rows ? shot->samples[step] : 0;
    if (shot->columns == 2)
        return interpolate((const double(*)[2])shot->samples, shot->rows, time);
    const double phase = M_PI * shot->frequency * (time - shot->delay);
    return fabs(phase) > 30 ? 0 : shot->amplitude * (1 - 2 * phase * phase) * exp(-phase * phase);
}

double dc_shot_onset(const dc_shot *shot, double dt) {
    if (!shot->columns)
        return shot->amplitude != 0 ? shot->delay - 1 / shot->frequency : INFINITY;
    for (int64_t row = 0; row < shot->rows; row++)
        if (shot->samples[(row + 1) * shot->columns - 1] != 0)
            return shot->columns == 1 ? (double)row * dt : shot->samples[2 * dc_max(0, row - 1)];
    return INFINITY;
}
