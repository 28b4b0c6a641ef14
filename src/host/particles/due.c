#include "kernels/particles/due.h"

/* These are short beside the pairs that follow, so one thread does them. */
#define EACH(name, items)                                                                          \
    DC_KERNEL(due_##name) {                                                                        \
        for (int64_t item = 0; item < (items); item++)                                             \
            dc_due_##name(job, item);                                                              \
    }
DC_DUE_STEPS(EACH)
