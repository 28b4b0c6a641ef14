#include "kernels/items.cuh"
#include "kernels/particles/shrinking.h"

DC_ITEM_KERNEL(shrinking_soften, job->count, dc_soften_body)
DC_ITEM_KERNEL(shrinking_weigh, job->count, dc_weigh_potential)
