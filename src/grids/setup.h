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

/* Sets the stencil up for the problem's dt, and moves the state from the host's copy to the device.
 * Unless it is `resumed`, a wave's second field there is its rate. */
dc_status dc_march_start(dc_march *march, bool resumed);
