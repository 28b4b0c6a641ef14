#include "cosmology/expansion.h"

#include <math.h>

enum { PANELS = 48, SEARCHED = 4096, MOST_ITERATIONS = 64 };

bool dc_expands_until(const dc_expansion *expansion, double end) {
    const dc_universe *universe = &expansion->universe;
    bool expands = true;
    for (int i = 0; i <= SEARCHED; i++) {
        const double a = expansion->start * pow(end / expansion->start, (double)i / SEARCHED);
        expands &= dc_expansion_rate(universe, a) > 0.1 * sqrt(universe->omega_matter / a) / a;
    }
    return expands;
}

double dc_expansion_time_scale(const dc_expansion *expansion, double a) {
    return 1 / (a * a * expansion->hubble * dc_expansion_rate(&expansion->universe, a));
}

/* Over so many e-folds of a, by Gauss's rule of three points. */
static double time_over(const dc_expansion *expansion, double folds) {
    const double at[] = {0.5 - sqrt(0.15), 0.5, 0.5 + sqrt(0.15)}, weight[] = {5, 8, 5};
    double sum = 0;
    for (int panel = 0; panel < PANELS; panel++)
        for (int i = 0; i < 3; i++)
            sum += weight[i] *
                   dc_expansion_time_scale(expansion, expansion->start *
                                                          exp(folds * (panel + at[i]) / PANELS));
    return sum * folds / (18 * PANELS);
}

double dc_expansion_time(const dc_expansion *expansion, double growth) {
    return time_over(expansion, log1p(growth / expansion->start));
}

/* Newton's method. A trial beyond a halt of the expansion has no time, and is taken half way back.
 */
double dc_expansion_growth(const dc_expansion *expansion, double time) {
    double folds = 0, change = 0;
    for (int i = 0; i < MOST_ITERATIONS; i++) {
        const double next = (time - time_over(expansion, folds)) /
                            dc_expansion_time_scale(expansion, expansion->start * exp(folds));
        folds += isfinite(next) ? next : -change / 2;
        change = isfinite(next) ? next : change / 2;
        if (fabs(change) <= 1e-10 * folds)
            break;
    }
    return expansion->start * expm1(folds);
}
