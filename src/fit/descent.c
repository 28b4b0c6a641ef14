#include "fit/descent.h"

#include "base/arena.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* The way that is left, in standard errors: to stop, and to accept a point where no step gains. */
#define NEAR 1e-8
#define NEAR_ENOUGH 1e-3

/* Cancellation within a formula may lose this many times the rounding of its value. */
#define CANCELLATION 1e3

/* A cost is uncertain by this many roundings, and at most by this share. */
#define NOISE 100
#define MOST_NOISE 1e-12

/* A step may change the model so much, as a share of the model's size; or change the parameters so
 * much, as a share of theirs. The second way keeps a parameter from leaping to where it has no
 * effect any more, as in exp(-b*x), but is slow for one that must change its sign. */
typedef struct {
    bool by_own_size;
    double first_radius, largest_radius;
} manner;

static const manner manners[] = {{false, 1, INFINITY}, {true, 0.5, 1}, {false, 0.01, INFINITY}};

typedef struct {
    dc_descent *descent;
    manner manner;
    const double *start;
    double scale[DC_MOST_PARAMETERS], radius;
    dc_quadratic there;
    dc_spectrum spectrum;
} walk;

static double column_length(const dc_quadratic *quadratic, int k) {
    return sqrt(dc_dot(quadratic->column[k], quadratic->column[k], quadratic->size));
}

/* How much rounding the parameters changes the model. */
static double rounding_of(const dc_descent *descent) {
    double sum = 0;
    for (int k = 0; k < descent->size; k++)
        sum += column_length(&descent->here, k) * fabs(descent->point[k]);
    return DBL_EPSILON * sum;
}

static bool leaves_bounds(const dc_descent *descent, int k, double direction) {
    return direction < 0 ? descent->point[k] <= descent->lower[k]
                         : descent->point[k] >= descent->upper[k];
}

/* What the full step would gain. */
static double gain_left(const dc_spectrum *spectrum) {
    return dc_dot(spectrum->along, spectrum->along, spectrum->size);
}

bool dc_descent_settle(dc_descent *descent, double errors) {
    const dc_quadratic *here = &descent->here;
    int free = 0, rank = 0;
    for (int k = 0; k < descent->size; k++)
        descent->held[k] = leaves_bounds(descent, k, -dc_dot(here->column[k], here->q, here->size));
    dc_decompose_evenly(here, descent->held, &descent->spectrum);
    for (int k = 0; k < descent->size; k++) {
        free += !descent->held[k];
        rank += descent->spectrum.value[k] > 0;
    }
    const double left = sqrt(gain_left(&descent->spectrum));
    const double scatter = sqrt(here->magnitude / (double)descent->rows);
    const bool least =
        !(left > errors * scatter + (errors > NEAR ? CANCELLATION : 1) * rounding_of(descent));
    descent->outcome = !least ? DC_STALLED : rank < free ? DC_UNDETERMINED : DC_CONVERGED;
    return least;
}

static void update_scales(walk *walk) {
    const dc_descent *descent = walk->descent;
    for (int k = 0; k < descent->size; k++) {
        const double size = fmax(fabs(descent->point[k]), 0.01 * fabs(walk->start[k]));
        walk->scale[k] = walk->manner.by_own_size
                             ? 1 / (walk->start[k] != 0 ? size : fmax(size, 1))
                             : fmax(walk->scale[k], column_length(&descent->here, k));
    }
}

/* Sets the trial point, and returns the step's scaled length. A parameter on a bound stays there if
 * the step would take it outside. */
static double propose(walk *walk, double *step, double *trial) {
    const dc_descent *descent = walk->descent;
    double *scale = walk->spectrum.scale, length = 0;
    for (int k = 0; k < descent->size; k++)
        scale[k] = descent->held[k] ? 0 : walk->scale[k];
    for (bool again = true; again;) {
        dc_decompose(&descent->here, &walk->spectrum);
        length = dc_best_step(&walk->spectrum, walk->radius, step);
        again = false;
        for (int k = 0; k < descent->size && !again; k++)
            if ((again = step[k] != 0 && leaves_bounds(descent, k, step[k])))
                scale[k] = 0;
    }
    for (int k = 0; k < descent->size; k++) {
        trial[k] = fmin(descent->upper[k], fmax(descent->lower[k], descent->point[k] + step[k]));
        step[k] = trial[k] - descent->point[k];
    }
    return length;
}

/* The true gain over the expected one. Where both are lost in the cost's rounding, the slopes still
 * tell the better point. */
static double merit_of(walk *walk, double expected) {
    const dc_descent *descent = walk->descent;
    const dc_quadratic *here = &descent->here;
    const double gain = here->cost - walk->there.cost;
    const double noise =
        NOISE * DBL_EPSILON * here->magnitude +
        fmin(NOISE * sqrt(here->magnitude) * rounding_of(descent), MOST_NOISE * here->magnitude);
    if (!isfinite(gain))
        return -1;
    if (expected > noise || fabs(gain) > noise || fabs(gain - expected) < 0.5 * expected)
        return gain / expected;
    dc_decompose_evenly(&walk->there, descent->held, &walk->spectrum);
    return gain_left(&walk->spectrum) < gain_left(&descent->spectrum) ? 1 : -1;
}

static dc_status expand(dc_descent *descent, const double *point, dc_quadratic *quadratic) {
    descent->evaluations++;
    quadratic->size = descent->size;
    return descent->expand(descent->context, point, quadratic);
}

static dc_status walk_down(walk *walk, int64_t most_evaluations) {
    dc_descent *descent = walk->descent;
    const size_t bytes = (size_t)descent->size * sizeof(double);
    memcpy(descent->point, walk->start, bytes);
    DC_TRY(expand(descent, descent->point, &descent->here));
    descent->outcome = DC_NOT_FINITE;
    if (!isfinite(descent->here.cost))
        return DC_OK;
    memset(walk->scale, 0, bytes);
    update_scales(walk);
    double size = 0, step[DC_MOST_PARAMETERS], trial[DC_MOST_PARAMETERS];
    for (int k = 0; k < descent->size; k++)
        size = fmax(size, walk->scale[k] * fabs(descent->point[k]));
    walk->radius = walk->manner.first_radius * (walk->manner.by_own_size ? 1
                                                : size > 0               ? size
                                                           : sqrt(descent->here.magnitude));
    for (bool moved = true; !(moved && dc_descent_settle(descent, NEAR));) {
        if (descent->evaluations >= most_evaluations) {
            descent->outcome = DC_EXHAUSTED;
            break;
        }
        const double length = propose(walk, step, trial);
        const double expected = dc_expected_gain(&descent->here, step);
        const double reach = sqrt(fabs(expected));
        if (!(length > 0) || !memcmp(trial, descent->point, bytes) ||
            !(reach > DBL_EPSILON * sqrt(gain_left(&descent->spectrum)))) {
            dc_descent_settle(descent, NEAR_ENOUGH);
            break;
        }
        if (expected > 0)
            DC_TRY(expand(descent, trial, &walk->there));
        const double merit = expected > 0 ? merit_of(walk, expected) : -1;
        walk->radius = merit < 0.25 ? fmin(walk->radius, length) * (merit < 0 ? 0.25 : 0.5)
                       : merit > 0.75
                           ? fmin(fmax(walk->radius, 2 * length), walk->manner.largest_radius)
                           : walk->radius;
        if ((moved = merit > 1e-4)) {
            memcpy(descent->point, trial, bytes);
            descent->here = walk->there;
            update_scales(walk);
        }
    }
    return DC_OK;
}

/* A point that is lower than a minimum shows that this was a local one. */
static bool is_better(const dc_descent *a, const dc_descent *b) {
    const double gain = b->here.cost - a->here.cost, tie = 1e-6 * b->here.magnitude;
    return gain > tie || (gain >= -tie && a->outcome < b->outcome);
}

dc_status dc_descend(dc_descent *descent) {
    DC_SCOPED_ARENA(arena);
    walk *walk = dc_arena_alloc(&arena, 1, sizeof *walk, &descent->team->error);
    dc_descent *other = dc_arena_alloc(&arena, 1, sizeof *other, &descent->team->error);
    if (dc_team_agree(descent->team) || !walk || !other)
        return descent->team->error.status;
    double start[DC_MOST_PARAMETERS];
    memcpy(start, descent->point, sizeof start);
    walk->start = start;
    for (int attempt = 0; attempt < DC_COUNT(manners); attempt++) {
        /* The first attempt may take half of the evaluations, and the others a half of the rest. */
        const int64_t left = descent->most_evaluations - descent->evaluations;
        *other = *descent;
        walk->descent = other;
        walk->manner = manners[attempt];
        DC_TRY(
            walk_down(walk, descent->evaluations +
                                (attempt + 1 < DC_COUNT(manners) ? dc_ceil_div(left, 2) : left)));
        if (!attempt || is_better(other, descent))
            *descent = *other;
        descent->evaluations = other->evaluations;
        if (descent->outcome == DC_CONVERGED || descent->outcome == DC_NOT_FINITE ||
            descent->evaluations >= descent->most_evaluations)
            break;
    }
    return DC_OK;
}
