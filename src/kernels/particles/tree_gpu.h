/* The launchers of the tree's kernels. */
#pragma once

#include "kernels/particles/tree.h"

#ifdef __cplusplus
extern "C" {
#endif

extern const dc_tree_kernels dc_gpu_tree;

void dc_gpu_tree_walk(dc_device *device, dc_stream stream, const dc_tree_job *job);

#ifdef __cplusplus
}
#endif
