#include "kernels/fit/pass.h"
#include "kernels/launch.h"

DC_KERNEL(fit_pass) {
    device->backend->clear(device, stream, job->totals,
                           job->parts * job->stride * int64_t(sizeof(double)));
    dc_launch_compiled(device, stream, job->code.card_kernel,
                       dc_ceil_div(job->parts, DC_PASS_WARPS), 1, 32 * DC_PASS_WARPS, job);
}
