/* What the two ways to fit share. Both use the trust region of fit/descent.h: a model with the QR
 * triangle of its Jacobian, and a loss with its exact Hessian. */
#pragma once

#include "fit/passes.h"
#include "formula/kinks.h"

/* An estimate of a fit's passes, to judge whether compiling pays. */
enum { DC_USUAL_PASSES = 12 };

/* Starts zeroed, but for `fit`. */
typedef struct {
    dc_fit *fit;
    dc_pass pass;
    dc_spectrum scratch;
    dc_descent descent;
    dc_node results[DC_MOST_RESULTS];
} dc_solver;

typedef dc_status dc_expansion(void *solver, const double *point, dc_quadratic *quadratic);

/* Descends from the fit's point, with so many of the evaluations that are left at most. */
dc_status dc_solver_descend(dc_solver *solver, dc_expansion *expand, int64_t evaluations);

static inline bool dc_solver_converged(const dc_solver *solver) {
    const dc_descent *descent = &solver->descent;
    return descent->outcome == DC_CONVERGED && !descent->here.saddle && !descent->here.floored;
}

/* Takes the descent's point as the fit's, or fails if that is no minimum. */
dc_status dc_solver_conclude(dc_solver *solver);

/* The variance times (RᵀR)⁻¹, with NaN for a parameter on a bound. Not collective. */
void dc_set_covariance(dc_fit *fit, const dc_spectrum *spectrum, double variance);

dc_status dc_fit_model(dc_solver *solver);
dc_status dc_fit_loss(dc_solver *solver);

/* Replaces the solver's pass with one for this function of a row, and minimises its sum. */
dc_status dc_newton(dc_solver *solver, dc_node function, int64_t evaluations);
/* The same with the pass that it has. */
dc_status dc_newton_again(dc_solver *solver, int64_t evaluations);

/* Follows the minimum of the cost, with its kinks rounded off ever less, from the fit's point.
 * `arrived` tells whether that led to the cost's own; if not, the point stays. */
dc_status dc_follow_kinks(dc_solver *solver, bool *arrived);

static inline dc_function_of dc_of_parameters(dc_fit *fit, dc_node function) {
    return (dc_function_of){&fit->graph, function, fit->parameter, fit->size};
}
