/* The bandwidth and latency between neighbouring ranks, with checked payloads. */
#pragma once

#include "device/device.h"
#include "diagnosis/outliers.h"
#include "mpi/team.h"

/* Measures each rank's link to the next, one link of a host at a time, and keeps the better of the
 * reading's values and the new ones. `all` gives every rank's host, and whether it shares. With the
 * device's `direct_mpi`, the payloads go from card to card. */
dc_status dc_measure_links(dc_team *team, dc_device *device, const dc_reading *all,
                           dc_reading *reading);
