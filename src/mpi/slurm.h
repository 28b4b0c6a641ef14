/* What SLURM says of this process and its job. None of it calls MPI. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t tasks; /* that srun started together; 0 outside a step, or if mpirun came in between */
    int64_t task;  /* this one's number */
    bool pmix, pmi2; /* how srun offers to join the tasks */
    bool alone;      /* the only task, or a command typed into the shell of `srun --pty` */
} dc_slurm_step;

dc_slurm_step dc_slurm_own_step(void);

/* When the job must end, by dc_now; 0 if there is no job, no limit or no answer. It may run squeue
 * for a few seconds, so call it on one rank, and before MPI starts: some networks forbid a fork. */
double dc_slurm_deadline(void);
