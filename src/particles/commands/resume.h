/* What a run of bodies may not change when it resumes. */
#pragma once

#include "particles/commands/gravity.h"

/* Gives the run its settings, and finds its checkpoint if it has one. Where the command line leaves
 * a choice to the program, and the checkpoint has what earlier releases chose, that stays. */
dc_status dc_gravity_find_checkpoint(dc_job *job, dc_gravity *gravity, dc_run *run);
