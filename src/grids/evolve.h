/* A whole run of heat or a wave: the time marching inside the run loop, with its outputs and
 * checkpoints. */
#pragma once

#include "grids/outputs.h"
#include "grids/setup.h"
#include "run/run_loop.h"

/* Starts zeroed. Before dc_field_evolve, load the march, look for a checkpoint, and set the first
 * members of the outputs and the seismogram. */
typedef struct {
    dc_run run;
    dc_march march;
    dc_seismogram seismogram;
    dc_field_outputs outputs;
    bool lacks_layers; /* the checkpoint is from before absorbing faces had a state */
    double started;    /* by dc_now: when the first step was queued */
} dc_field_run;

dc_status dc_field_evolve(dc_field_run *run);

/* Takes the finished run a few steps further, both on the device and in the probe, and compares
 * them. */
dc_status dc_field_verify(dc_field_run *run, dc_probe *probe, double *error);
