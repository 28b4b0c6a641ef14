/* Ways for data to reach a card and come back, on its first compute stream. Errors stay in the
 * device. */
#pragma once

#include "base/sizes.h"
#include "device/device.h"

/* For memory that is not pinned. It waits for the card, and meanwhile takes `piece` pinned bytes.
 */
void dc_copy_staged(dc_device *device, dc_direction direction, void *to, const void *from,
                    int64_t bytes, int64_t piece);

/* The piece of these three. */
#define DC_STAGING_BYTES (4 * DC_MIB)

/* Returns new memory of the device. */
void *dc_copy_to_card(dc_device *device, const void *from, int64_t bytes);
/* The same, but on the CPU it returns `from` itself. */
const void *dc_lend_to_device(dc_device *device, const void *from, int64_t bytes);

void dc_copy_from_card(dc_device *device, void *to, const void *from, int64_t bytes);

/* For data that crosses at every step: pinned memory, and as much on the card. On the CPU they are
 * one. */
typedef struct {
    void *host, *device;
} dc_twin;

dc_twin dc_twin_create(dc_device *device, int64_t bytes);

/* Only queues the copy, so the host's side must stay as it is until the next wait. */
void dc_twin_send(dc_device *device, dc_twin twin, int64_t bytes);

/* Waits for all streams. */
void dc_twin_fetch(dc_device *device, dc_twin twin, int64_t bytes);
