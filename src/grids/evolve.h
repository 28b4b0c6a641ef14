/* A whole run of heat or a wave: the time marching inside the run loop, with its outputs and
 * checkpoints. */
#pragma once

#include "grids/gather.h"
#include "grids/implicit.h"
#include "grids/outputs.h"
#include "grids/setup.h"
#include "run/run_loop.h"

/* Starts zeroed. Before dc_field_evolve, load the march, look for a checkpoint, and set the first
 * members of the outputs and the seismogram. */
typedef struct {
    dc_run run;
    dc_march march;
    dc_implicit *implicit; /* or NULL. With it, only the host's side of the march is left. */
    dc_seismogram seismogram;
    dc_gather_plan gather;
    dc_field_outputs outputs;
    bool lacks_layers; /* the checkpoint is from before absorbing faces had a state */
    double started;    /* by dc_now: when the first step was queued */
} dc_field_run;

/* The rows that the traces will have. Not collective. */
int64_t dc_field_trace_rows(const dc_field_run *run);

dc_status dc_field_evolve(dc_field_run *run);

/* Takes the finished run a few steps further, both on the device and in the probe, and compares
 * them. */
dc_status dc_field_verify(dc_field_run *run, dc_probe *probe, double *error);

/* Repeats an implicit run with a tenth of its tolerance. The error is the largest difference, as a
 * share of the field's range. */
dc_status dc_implicit_verify(dc_field_run *run, dc_field_problem *problem, double *error);
