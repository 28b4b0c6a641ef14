#include "kernels/items.cuh"
#include "kernels/particles/external.h"

DC_ITEM_KERNEL(external_pull, job->bodies.count, dc_add_external_pull)
