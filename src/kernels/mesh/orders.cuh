/* Picks the instance of a kernel for a job's precision and order. */
#pragma once

#include "kernels/mesh/assign.h"

#include <type_traits>

/* Calls launch(real, order), whose arguments carry those two in their types. */
template <int order = DC_LOWEST_SPLINE_ORDER, class Launch>
void dc_with_stencil(const dc_assign_job *job, Launch launch) {
    if constexpr (order < DC_HIGHEST_SPLINE_ORDER)
        if (job->order > order)
            return dc_with_stencil<order + 1>(job, launch);
    if (job->layout.precision == DC_SINGLE)
        launch(float(), std::integral_constant<int, order>());
    else
        launch(double(), std::integral_constant<int, order>());
}
