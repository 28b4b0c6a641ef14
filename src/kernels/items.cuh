/* Kernels that give each item a thread. */
#pragma once

#include "base/sizes.h"
#include "kernels/launch.h"

constexpr int DC_ITEM_THREADS = 128;

template <class Job, void (*Item)(const Job *, int64_t)>
__global__ void __launch_bounds__(DC_ITEM_THREADS)
    dc_each_item(const __grid_constant__ Job job, int64_t count) {
    if (const int64_t item = int64_t(blockIdx.x) * DC_ITEM_THREADS + threadIdx.x; item < count)
        Item(&job, item);
}

template <class Job, void (*Item)(const Job *, int64_t)>
void dc_launch_items(dc_device *device, dc_stream stream, const Job *job, int64_t count) {
    dc_each_item<Job, Item><<<dc_max(1, dc_ceil_div(count, DC_ITEM_THREADS)), DC_ITEM_THREADS, 0,
                              dc_cuda_stream(device, stream)>>>(*job, count);
}

/* Defines a kernel that calls item(job, i) for each i below `count`, an expression in `job`. */
#define DC_ITEM_KERNEL(name, count, item)                                                          \
    DC_KERNEL(name) {                                                                              \
        dc_launch_items<dc_##name##_arguments, item>(device, stream, job, count);                  \
    }
