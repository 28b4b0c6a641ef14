#include "cosmology/universe.h"

#include <math.h>

enum { STEPS = 8192 };
enum { D1, D1_SLOPE, D2, D2_SLOPE, UNKNOWNS };

/* Matter alone counts at this scale factor. */
#define EARLY 1e-12

static double curvature(const dc_universe *universe) {
    return 1 - universe->omega_matter - universe->omega_lambda;
}

static double rate_squared(const dc_universe *universe, double a) {
    return (universe->omega_matter / a + curvature(universe)) / (a * a) + universe->omega_lambda;
}

double dc_expansion_rate(const dc_universe *universe, double a) {
    return sqrt(rate_squared(universe, a));
}

bool dc_has_big_bang(const dc_universe *universe) {
    if (curvature(universe) >= 0 || universe->omega_lambda == 0)
        return true;
    const double slowest = fmin(1, -1.5 * universe->omega_matter / curvature(universe));
    return rate_squared(universe, slowest) > 0.01;
}

/* In ln a:  D1'' + (2 + H'/H) D1' = 3/2 Om D1,  and  D2'' + (2 + H'/H) D2' = 3/2 Om (D2 - D1^2). */
static void slopes(const dc_universe *universe, double a, const double y[UNKNOWNS],
                   double slope[UNKNOWNS]) {
    const double scale = a * a * rate_squared(universe, a);
    const double pull = 1.5 * universe->omega_matter / (a * scale);
    const double drag = 2 - pull - curvature(universe) / scale;
    slope[D1] = y[D1_SLOPE];
    slope[D1_SLOPE] = pull * y[D1] - drag * y[D1_SLOPE];
    slope[D2] = y[D2_SLOPE];
    slope[D2_SLOPE] = pull * (y[D2] - y[D1] * y[D1]) - drag * y[D2_SLOPE];
}

/* The classical Runge-Kutta method. D1 starts as a. */
static dc_growth integrate(const dc_universe *universe, double a) {
    static const double at[] = {0, 0.5, 0.5, 1}, share[] = {1. / 6, 1. / 3, 1. / 3, 1. / 6};
    const double h = log(a / EARLY) / STEPS;
    double y[UNKNOWNS] = {EARLY, EARLY, -3. / 7 * EARLY * EARLY, -6. / 7 * EARLY * EARLY};
    for (int step = 0; step < STEPS; step++) {
        double slope[UNKNOWNS] = {0}, change[UNKNOWNS] = {0}, trial[UNKNOWNS];
        for (int stage = 0; stage < 4; stage++) {
            for (int i = 0; i < UNKNOWNS; i++)
                trial[i] = y[i] + at[stage] * h * slope[i];
            slopes(universe, EARLY * exp((step + at[stage]) * h), trial, slope);
            for (int i = 0; i < UNKNOWNS; i++)
                change[i] += share[stage] * h * slope[i];
        }
        for (int i = 0; i < UNKNOWNS; i++)
            y[i] += change[i];
    }
    return (dc_growth){y[D1], y[D2], y[D1_SLOPE] / y[D1], y[D2_SLOPE] / y[D2]};
}

dc_growth dc_growth_at(const dc_universe *universe, double a) {
    const double today = integrate(universe, 1).first;
    dc_growth growth = integrate(universe, a);
    growth.first /= today;
    growth.second /= today * today;
    return growth;
}
