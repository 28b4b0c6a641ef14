#pragma once

#include "device/device.h"
#include "mpi/team.h"

/* Waits for the device's work, and agrees on its errors along with the team's. */
static inline dc_status dc_agree_on_device(dc_team *team, dc_device *device) {
    dc_device_drain(device);
    dc_error_adopt(&team->error, &device->error);
    return dc_team_agree(team);
}
