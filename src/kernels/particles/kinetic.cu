#include "kernels/items.cuh"
#include "kernels/particles/kinetic.h"

DC_ITEM_KERNEL(kinetic_parts, dc_kinetic_parts(job), dc_kinetic_part)
