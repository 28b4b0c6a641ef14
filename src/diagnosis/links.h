/* The bandwidth and latency between neighbouring ranks, with checked payloads. */
#pragma once

#include "device/device.h"
#include "diagnosis/outliers.h"
#include "mpi/team.h"

/* Measures each rank's link to the next, one link of a node at a time, and keeps the better of the
 * reading's values and the new ones. `all` gives every rank's node, and whether it shares a card or
 * a core. The payloads take the link's route; if that is through the host, they go from host to
 * host, without the copies that the cards' own test measures. */
dc_status dc_measure_links(dc_team *team, dc_device *device, const dc_reading *all,
                           dc_reading *reading);
