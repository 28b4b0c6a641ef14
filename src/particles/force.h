/* A force adds accelerations to a system's bodies. It knows nothing of how they move.
 *
 * Its functions are collective. They need only queue their work, and after an error of the device
 * they keep their message schedule. A status other than DC_OK must have been agreed. */
#pragma once

#include "particles/system.h"

typedef struct {
    void *context;
    dc_status (*accelerate)(void *context, dc_system *system, const dc_evaluation *evaluation);

    /* Each of these may be NULL. */

    /* Runs after the drift and before any force. It may reorder the bodies and migrate them between
     * ranks, and then updates the system's view of them. */
    dc_status (*reorder)(void *context, dc_system *system, const dc_evaluation *evaluation);
    /* For the last force of a list: `accelerate` and the closing kick in one pass. */
    dc_status (*accelerate_and_kick)(void *context, dc_system *system,
                                     const dc_evaluation *evaluation, double kick);
} dc_force;
