/* Copies between a card and memory that is not pinned. They wait for the card, and leave their
 * errors in it. */
#pragma once

#include "base/sizes.h"
#include "device/device.h"

/* The pinned memory that they take meanwhile. */
#define DC_STAGING_BYTES (4 * DC_MIB)

/* Returns new memory of the device. */
void *dc_copy_to_card(dc_device *device, const void *from, int64_t bytes);

void dc_copy_from_card(dc_device *device, void *to, const void *from, int64_t bytes);
