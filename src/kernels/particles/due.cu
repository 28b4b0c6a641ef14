#include "kernels/items.cuh"
#include "kernels/particles/due.h"

#define EACH(name, items) DC_ITEM_KERNEL(due_##name, items, dc_due_##name)
DC_DUE_STEPS(EACH)
