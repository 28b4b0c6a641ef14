/* What an MPI's launcher says of this process, before MPI starts. For srun, see mpi/slurm.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *variable; /* that gives the rank; NULL if no launcher has set one */
    int64_t rank;
    int64_t size;        /* the launcher started at least so many processes */
    bool tells_size;     /* else the first process cannot know of the others */
    bool suits_open_mpi; /* some builds of Open MPI can join its processes */
} dc_launcher;

dc_launcher dc_own_launcher(void);

/* Whether the variables belong to another MPI program, whose rank started this process. A script
 * or a profiler between the launcher and this process is no such program. */
bool dc_is_child_of_rank(const dc_launcher *launcher);
