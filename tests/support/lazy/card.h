/* What the lazy card and its kernels need of each other. */
#pragma once

#include "queue.h"

/* Whether that variable of the environment names this rank. */
bool lazy_is_rank(const char *name);
double lazy_scale(void);

/* Each of these two may set the device's error. */
void lazy_require(dc_device *device, dc_memory kind, const void *memory, int64_t bytes);
void lazy_count_kernel(dc_device *device);

void lazy_enqueue(dc_device *device, dc_stream stream, lazy_operation operation);

void lazy_launch(dc_device *device, dc_stream stream, const dc_kernel *kernel,
                 const void *arguments);
