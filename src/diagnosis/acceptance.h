/* The acceptance test of a cluster, `devices --test`. */
#pragma once

#include "run/job.h"

/* Measures and compares each rank's device and links, and adds "test" to the result. The job must
 * have looked for cards; `all` holds every rank's placement. A fault makes it fail. */
dc_status dc_test_cluster(dc_job *job, const dc_placement *all);
