/* --mpi-buffers: a job's routes between cards, and what its record says of them. */
#pragma once

#include "run/job.h"

/* Opens the routes of the job's open device, or refuses. dc_job_take_device does this. */
dc_status dc_job_open_routes(dc_job *job);

/* Closes the routes, and then the device. */
void dc_job_close_device(dc_job *job);
