/* Spans for the work on a device's streams. They come from timer events that are read only once
 * they have fired, so a trace adds no wait between the host and the streams. */
#pragma once

#include "device/backend.h"

/* From now until the device closes, its work shows in the profile's trace, if there is one, and all
 * of the profile's spans are ranges for the back end's own profiler. */
void dc_device_watch(dc_device *device, dc_profile *profile);

/* Call these before and after the call that queues one copy or kernel. */
void dc_timing_begin(dc_device *device, dc_stream stream, const char *name, int64_t bytes);
void dc_timing_end(dc_device *device, dc_stream stream);

/* For a device that has just been drained: reads all timers, and sets its clock by the host's. */
void dc_timing_settle(dc_device *device);

void dc_timing_stop(dc_device *device);
