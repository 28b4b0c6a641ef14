#pragma once

#include "device/peers.h"

#ifdef __cplusplus
extern "C" {
#endif

extern const dc_ipc dc_gpu_ipc;

/* The table's `copy`, which is a kernel. */
void dc_gpu_copy_many(dc_device *device, dc_stream stream, const dc_copy *copies, int count,
                      bool adds);

#ifdef __cplusplus
}
#endif
