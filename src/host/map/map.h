#pragma once

#include "kernels/map/map.h"

/* Some of the job's places, on the calling thread. */
void dc_host_map_formula(const dc_map_job *job, dc_range places);
