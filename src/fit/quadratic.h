/* A cost near one point: cost(point + step) ≈ cost - |q|² + |q + R step|².
 *
 * All ranks work on copies of these. Only +, -, *, / and square roots are used, which every machine
 * rounds alike, so the ranks take the same decisions without a message. A BLAS would not do that.
 */
#pragma once

#include "base/arena.h"

enum { DC_MOST_PARAMETERS = 100 };

typedef struct {
    int size;
    double cost;      /* not finite if the cost or a derivative is not */
    double magnitude; /* the sum of the sizes of the cost's terms */
    bool saddle;      /* the true curvature is negative in some direction */
    bool floored;     /* in some direction it is lost in rounding, and R has more */
    double q[DC_MOST_PARAMETERS];
    double column[DC_MOST_PARAMETERS][DC_MOST_PARAMETERS]; /* of R */
} dc_quadratic;

/* R with each column divided by its scale, as U S Vᵀ. A scale of 0 leaves its parameter out. */
typedef struct {
    int size;
    double scale[DC_MOST_PARAMETERS];
    double value[DC_MOST_PARAMETERS];                     /* S, in no order */
    double along[DC_MOST_PARAMETERS];                     /* Uᵀq */
    double left[DC_MOST_PARAMETERS][DC_MOST_PARAMETERS];  /* the columns of U S */
    double right[DC_MOST_PARAMETERS][DC_MOST_PARAMETERS]; /* those of V */
} dc_spectrum;

double dc_dot(const double *a, const double *b, int size);

/* The caller sets the spectrum's scales. */
void dc_decompose(const dc_quadratic *quadratic, dc_spectrum *spectrum);

/* The same with columns of length 1, for the parameters that are not `held`. Singular values that
 * are only rounding become 0. */
void dc_decompose_evenly(const dc_quadratic *quadratic, const bool *held, dc_spectrum *spectrum);

/* From the gradient and the Hessian of half the cost. The caller puts them into q and the columns.
 */
void dc_factor_hessian(dc_quadratic *quadratic, dc_spectrum *scratch);

/* The best step whose scaled length is at most `radius`. Returns that length. */
double dc_best_step(const dc_spectrum *spectrum, double radius, double *step);

/* How much a step should lower the cost. */
double dc_expected_gain(const dc_quadratic *quadratic, const double *step);
