#include "kernels/launch.h"
#include "kernels/map/map.h"

DC_KERNEL(map_formula) {
    dc_launch_compiled(device, stream, job->code.card_kernel,
                       dc_ceil_div(job->count, DC_MAP_THREADS * DC_MAP_ITEMS), 1, DC_MAP_THREADS,
                       job);
}
