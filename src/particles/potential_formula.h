/* Turns the text of a potential into programs for its force and its jerk. Not collective. */
#pragma once

#include "device/device.h"
#include "kernels/particles/external.h"

/* Sets the external's programs, and `changes`. They lie in the arena. */
dc_status dc_potential_parse(const char *formula, double G, dc_external *external, dc_arena *arena,
                             dc_error *error);

/* Gives a device the programs, if there are any. It leaves its errors there. */
void dc_potential_upload(dc_external *external, dc_device *device);
