/* Runs this program again, through mpirun, or through srun in a SLURM allocation. */
#pragma once

#include "run/record_reader.h"

typedef struct {
    dc_team *team;
    int lock;     /* a descriptor for the launcher to hold while it lives */
    json_t *said; /* an object of the runs' warnings that were passed on, so that each shows once */
} dc_study_launcher;

/* Waits for the run, and gives its record if that says "ok". An interruption of the team ends the
 * run, and so does the death of this process. Not collective. */
dc_status dc_launch_run(const dc_study_launcher *launcher, const dc_invocation *invocation,
                        int ranks, json_t **record);
