#include "host/learn/smo.h"

#include "host/simd.h"

/* It stands for a curvature that is not positive, as in LIBSVM. */
#define LEAST_CURVATURE 1e-12

enum { VECTORS = DC_WORKING_ROWS / LANES };

/* The largest of some values, and its first place. */
typedef struct {
    vector value, place;
} best;

static inline void offer(best *best, vector value, int first) {
    best->place = where_below(best->value, value, splat(first), best->place);
    best->value = larger(best->value, value);
}

static inline int place_of(best best, double *value) {
    int chosen = 0;
    for (int lane = 1; lane < LANES; lane++)
        if (best.value[lane] > best.value[chosen] ||
            (best.value[lane] == best.value[chosen] && best.place[lane] < best.place[chosen]))
            chosen = lane;
    *value = best.value[chosen];
    return (int)best.place[chosen] + chosen;
}

/* The last vector of a row may be short. */
static inline vector load(const double *row, int first, int count) {
    vector values = {0};
    if (first + LANES <= count)
        memcpy(&values, row + first, sizeof values);
    else
        for (int lane = 0; first + lane < count; lane++)
            values[lane] = row[first + lane];
    return values;
}

/* `rise` and `fall` are 0 for a weight that may do so, and else infinite. */
typedef struct {
    vector slopes[VECTORS], diagonal[VECTORS], rise[VECTORS], fall[VECTORS];
} state;

static inline void mark(state *state, const dc_working_set *set, int i) {
    ((real *)state->rise)[i] =
        i < set->count && set->weights[i] < set->lowest[i] + set->cost ? 0 : INFINITY;
    ((real *)state->fall)[i] = i < set->count && set->weights[i] > set->lowest[i] ? 0 : INFINITY;
}

/* The weight whose fall, with the rise of weight i, gains the most; or -1 if the gap is closed. */
static inline int partner_of(const state *state, const dc_working_set *set, int i, double gap) {
    const double *row = set->values + (int64_t)i * set->count;
    const vector top = splat(((const real *)state->slopes)[i]), own = splat(row[i]);
    best gain = {splat(0), splat(0)};
    vector widest = splat(0);
    for (int first = 0; first < set->count; first += LANES) {
        const int v = first / LANES;
        const vector drop = larger(top - state->slopes[v] - state->fall[v], splat(0));
        const vector curvature = larger(own + state->diagonal[v] - 2 * load(row, first, set->count),
                                        splat(LEAST_CURVATURE));
        widest = larger(widest, drop);
        offer(&gain, drop * drop / curvature, first);
    }
    return any_below(splat(gap), widest) ? place_of(gain, &(double){0}) : -1;
}

static int64_t solve(dc_working_set *set, double gap, int64_t most) {
    state state = {0};
    real *slopes = (real *)state.slopes, *diagonal = (real *)state.diagonal;
    for (int i = 0; i < DC_WORKING_ROWS; i++) {
        mark(&state, set, i);
        slopes[i] = i < set->count ? set->slopes[i] : 0;
        diagonal[i] = i < set->count ? set->values[(int64_t)i * set->count + i] : 0;
    }
    const double *risen = set->values, *fallen = set->values;
    double step = 0;
    for (int64_t steps = 0;; steps++) {
        best steepest = {splat(-INFINITY), splat(0)};
        for (int first = 0; first < set->count; first += LANES) {
            const int v = first / LANES;
            state.slopes[v] -=
                splat(step) * (load(risen, first, set->count) - load(fallen, first, set->count));
            offer(&steepest, state.slopes[v] - state.rise[v], first);
        }
        double top;
        const int i = place_of(steepest, &top);
        const int j = steps < most && isfinite(top) ? partner_of(&state, set, i, gap) : -1;
        if (j < 0)
            return steps;
        risen = set->values + (int64_t)i * set->count;
        fallen = set->values + (int64_t)j * set->count;
        const double above = set->lowest[i] + set->cost - set->weights[i],
                     below = set->weights[j] - set->lowest[j];
        step = fmin(fmin(above, below),
                    (top - slopes[j]) /
                        fmax(diagonal[i] + diagonal[j] - 2 * risen[j], LEAST_CURVATURE));
        /* A weight that reaches its bound gets that very value. */
        set->weights[i] = step == above ? set->lowest[i] + set->cost : set->weights[i] + step;
        set->weights[j] = step == below ? set->lowest[j] : set->weights[j] - step;
        mark(&state, set, i);
        mark(&state, set, j);
    }
}

const dc_smo_loops DC_SIMD_TABLE = {solve};
