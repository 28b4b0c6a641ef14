/* Atoms under the run loop: their steps, their checkpoints, and the end of a run that blows up. */
#pragma once

#include "md/outputs.h"

#define DC_LAST_SOUND_NAME "before_failure"

/* Starts zeroed, and must not be moved. */
typedef struct {
    dc_atoms atoms;
    dc_md_model model;
    dc_md_system system;
    dc_md_outputs outputs;
    dc_run run;
    double *positions, *velocities; /* the checkpoint's arrays */
    double started;                 /* by dc_now */
} dc_md_run;

/* Takes a system that has started from the input to the end of its timeline, by way of the
 * checkpoint if one was found. */
dc_status dc_md_evolve(dc_md_run *md);
