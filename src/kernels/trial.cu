#include "kernels/launch.h"

static __global__ void do_nothing() {
}

DC_KERNEL(trial) {
    do_nothing<<<1, 1, 0, dc_cuda_stream(device, stream)>>>();
}
