#pragma once

#include "device/device.h"
#include "mpi/team.h"

/* Waits for the device's work, and agrees on its errors along with the team's. */
static inline dc_status dc_agree_on_device(dc_team *team, dc_device *device) {
    dc_device_drain(device);
    dc_error_adopt(&team->error, &device->error);
    return dc_team_agree(team);
}

/* Gathers a report from each rank, and agrees on the errors in the same collective. A report starts
 * with an int64_t, which this fills in. It does not wait for the device. */
static inline dc_status dc_gather_and_agree(dc_team *team, dc_device *device, void *own, void *all,
                                            int64_t bytes) {
    dc_error_adopt(&team->error, &device->error);
    *(int64_t *)own = dc_team_check_cancelled(team, &team->error);
    dc_team_allgather(team, own, all, (int)bytes);
    for (int rank = 0; rank < team->size; rank++)
        if (*(const int64_t *)((const char *)all + rank * bytes))
            return dc_team_agree(team);
    return DC_OK;
}
