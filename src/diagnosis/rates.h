/* One device's rates, each with its answer checked. */
#pragma once

#include "device/device.h"
#include "diagnosis/outliers.h"

typedef struct {
    int64_t side;   /* of the product's square matrices */
    int64_t values; /* in each array of the sum and of the copies */
} dc_test_sizes;

/* Returns the largest sizes whose buffers fit into `room` bytes. */
dc_test_sizes dc_test_sizes_for(bool card, int64_t room);

/* Keeps the better of the reading's rates and the new ones. The device's BLAS must have been
 * started. Errors go to the device. Not collective. */
void dc_measure_device(dc_device *device, dc_test_sizes sizes, dc_reading *reading);
