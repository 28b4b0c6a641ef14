#include "learn/lbfgs.h"

#include <math.h>
#include <string.h>

/* The steps that it remembers, and the trials along one direction. */
enum { HISTORY = 40, MOST_TRIALS = 30 };

/* The state: these numbers, and then these vectors. A pair is a step and its change of gradient. */
enum { PHASE, VALUE, SLOPE, LENGTH, TOO_LONG, TOO_SHORT, TRIALS, PAIRS, NUMBERS };
enum { POINT, GRADIENT, DIRECTION, TRIAL, FIRST_PAIR };
enum { UNSTARTED, AT_START, SEARCHING };

/* Wolfe's conditions: a step gains this share of what the slope promises, and flattens it to this.
 */
#define GAIN 1e-4
#define FLATTENING 0.9

/* A step down the gradient that gains less than this share of the value ends the search. */
#define LEAST_GAIN 1e-12

int64_t dc_lbfgs_size(int64_t parameters) {
    return NUMBERS + (FIRST_PAIR + 2 * HISTORY) * parameters;
}

static double *vector_of(dc_lbfgs search, int64_t which) {
    return search.state + NUMBERS + which * search.parameters;
}

static double *pair_of(dc_lbfgs search, int64_t pair, int part) {
    return vector_of(search, FIRST_PAIR + 2 * (pair % HISTORY) + part);
}

static double dot(dc_lbfgs search, const double *a, const double *b) {
    double sum = 0;
    for (int64_t i = 0; i < search.parameters; i++)
        sum += a[i] * b[i];
    return sum;
}

/* to = a + factor b */
static void add(dc_lbfgs search, double *to, const double *a, double factor, const double *b) {
    for (int64_t i = 0; i < search.parameters; i++)
        to[i] = a[i] + factor * b[i];
}

static void copy(dc_lbfgs search, int64_t to, const double *from) {
    memcpy(vector_of(search, to), from, (size_t)search.parameters * sizeof *from);
}

void dc_lbfgs_start(dc_lbfgs search, const double *point) {
    search.state[PHASE] = AT_START;
    search.state[PAIRS] = 0;
    copy(search, TRIAL, point);
}

bool dc_lbfgs_has_started(dc_lbfgs search) {
    return search.state[PHASE] != UNSTARTED;
}

const double *dc_lbfgs_trial(dc_lbfgs search) {
    return vector_of(search, TRIAL);
}

static void try_length(dc_lbfgs search, double length) {
    search.state[LENGTH] = length;
    add(search, vector_of(search, TRIAL), vector_of(search, POINT), length,
        vector_of(search, DIRECTION));
}

/* Nocedal's two loops. Returns whether the direction leads down. */
static bool turn(dc_lbfgs search) {
    double *state = search.state, *direction = vector_of(search, DIRECTION), shares[HISTORY] = {0},
           curvatures[HISTORY] = {0};
    const double *gradient = vector_of(search, GRADIENT);
    const int64_t end = (int64_t)state[PAIRS], first = end > HISTORY ? end - HISTORY : 0;
    copy(search, DIRECTION, gradient);
    for (int64_t k = end - 1; k >= first; k--) {
        curvatures[k - first] = dot(search, pair_of(search, k, 0), pair_of(search, k, 1));
        shares[k - first] = dot(search, pair_of(search, k, 0), direction) / curvatures[k - first];
        add(search, direction, direction, -shares[k - first], pair_of(search, k, 1));
    }
    const double scale =
        end ? curvatures[end - 1 - first] /
                  dot(search, pair_of(search, end - 1, 1), pair_of(search, end - 1, 1))
            : 1 / fmax(1, sqrt(dot(search, gradient, gradient)));
    for (int64_t i = 0; i < search.parameters; i++)
        direction[i] *= -scale;
    for (int64_t k = first; k < end; k++)
        add(search, direction, direction,
            -shares[k - first] -
                dot(search, pair_of(search, k, 1), direction) / curvatures[k - first],
            pair_of(search, k, 0));
    state[SLOPE] = dot(search, gradient, direction);
    state[TOO_SHORT] = state[TOO_LONG] = state[TRIALS] = 0;
    try_length(search, 1);
    return state[SLOPE] < 0;
}

/* Where the remembered curvature misleads, the plain gradient may still gain. */
static bool forget(dc_lbfgs search) {
    const bool remembered = search.state[PAIRS] > 0;
    search.state[PAIRS] = 0;
    return remembered && turn(search);
}

static bool accept(dc_lbfgs search, double value, const double *gradient, bool remember) {
    double *state = search.state;
    const bool gained = state[PHASE] == AT_START || state[VALUE] - value > LEAST_GAIN * fabs(value);
    if (remember && gained) {
        add(search, pair_of(search, (int64_t)state[PAIRS], 0), vector_of(search, TRIAL), -1,
            vector_of(search, POINT));
        add(search, pair_of(search, (int64_t)state[PAIRS], 1), gradient, -1,
            vector_of(search, GRADIENT));
        state[PAIRS]++;
    }
    state[PHASE] = SEARCHING;
    state[VALUE] = value;
    copy(search, POINT, vector_of(search, TRIAL));
    copy(search, GRADIENT, gradient);
    return (gained && turn(search)) || forget(search);
}

bool dc_lbfgs_take(dc_lbfgs search, double value, const double *gradient) {
    double *state = search.state;
    if (state[PHASE] == AT_START)
        return isfinite(value) && accept(search, value, gradient, false);
    const double length = state[LENGTH],
                 slope = dot(search, gradient, vector_of(search, DIRECTION));
    const double excess = value - state[VALUE] - length * state[SLOPE];
    const bool falls = value <= state[VALUE] + GAIN * length * state[SLOPE] && isfinite(slope),
               flat = slope >= FLATTENING * state[SLOPE];
    if (falls && (flat || state[TRIALS] >= MOST_TRIALS))
        return accept(search, value, gradient, flat);
    if (state[TRIALS]++ >= MOST_TRIALS)
        return forget(search);
    state[falls ? TOO_SHORT : TOO_LONG] = length;
    /* Before any step was too short, the parabola through the two values has its least here. */
    const double least =
        fmax(0.1 * length, fmin(0.5 * length, -state[SLOPE] * length * length / (2 * excess)));
    try_length(search, state[TOO_LONG] == 0    ? 4 * length
                       : state[TOO_SHORT] == 0 ? least
                                               : (state[TOO_SHORT] + state[TOO_LONG]) / 2);
    return true;
}
