/* A whole run of heat or a wave: the march under the run loop, with its outputs and checkpoints. */
#pragma once

#include "grids/outputs.h"
#include "grids/setup.h"
#include "run/run_loop.h"

/* Starts zeroed. The march is loaded, the run has been found, and the outputs and the seismogram
 * have their first members. */
typedef struct {
    dc_run run;
    dc_march march;
    dc_seismogram seismogram;
    dc_field_outputs outputs;
    double started; /* by dc_now: after the first output was under way */
} dc_field_run;

dc_status dc_field_evolve(dc_field_run *run);

/* Takes the finished run a few steps further, on the device and in the probe. */
dc_status dc_field_verify(dc_field_run *run, dc_probe *probe, double *error);
