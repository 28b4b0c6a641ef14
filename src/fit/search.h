/* A fit's cost, minimised by the general optimiser. */
#pragma once

#include "fit/fit.h"

/* Moves `point` to the best that the method finds with half of the evaluations that are left.
 * `ended` tells whether those were enough. */
dc_status dc_fit_search(dc_fit *fit, dc_search_method method, double *point, bool *ended);
