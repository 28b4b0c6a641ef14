/* Loads a problem from its files onto the devices, ready for time marching. */
#pragma once

#include "grids/march.h"
#include "grids/probe.h"

/* The memory of the rank with the largest block. Not collective. */
dc_memory_need dc_march_need(const dc_field_problem *problem);

/* Reads and checks every field. The coefficients go to the device, and the initial state stays in
 * the host's copy. `limit` becomes the longest stable step, or infinity. `probe` may be NULL. */
dc_status dc_march_load(dc_march *march, dc_team *team, dc_device *device,
                        dc_field_problem *problem, dc_probe *probe, double *limit);

/* How fast a loaded wave's initial field or rate will swing: the root of its largest acceleration
 * over its amplitude. `limit` must be finite. */
dc_status dc_march_pace(dc_march *march, dc_quantity_role role, double limit, double *omega);

/* What the host's copy holds. */
typedef enum {
    DC_FROM_INPUT,  /* a wave's second field is its rate */
    DC_FROM_FIELDS, /* a checkpoint's fields, without absorbing layers */
    DC_FROM_STATE
} dc_start;

/* Sets the stencil up for the problem's dt, and moves the state from the host's copy to the device.
 */
dc_status dc_march_start(dc_march *march, dc_start start);
