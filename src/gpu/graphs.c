/* CUDA graphs, captured from a stream. */
#include "gpu/graphs.h"

#include "kernels/launch.h"

#include <stddef.h>

/* A library's caller may use CUDA on other threads meanwhile. */
static void begin(dc_device *device, dc_stream stream) {
    dc_cuda_ok(
        device,
        cudaStreamBeginCapture(dc_cuda_stream(device, stream), cudaStreamCaptureModeThreadLocal),
        "recording a graph");
}

static void *end(dc_device *device, dc_stream stream) {
    cudaGraph_t graph = NULL;
    cudaGraphExec_t ready = NULL;
    if (!dc_cuda_ok(device, cudaStreamEndCapture(dc_cuda_stream(device, stream), &graph),
                    "recording a graph"))
        return NULL;
    dc_cuda_ok(device, cudaGraphInstantiateWithFlags(&ready, graph, 0), "preparing a graph");
    cudaGraphDestroy(graph);
    return ready;
}

static void launch(dc_device *device, dc_stream stream, void *graph) {
    dc_cuda_ok(device, cudaGraphLaunch(graph, dc_cuda_stream(device, stream)), "launching a graph");
}

static void destroy(dc_device *device, void *graph) {
    cudaGraphExecDestroy(graph);
}

const dc_graphs dc_gpu_graphs = {begin, end, launch, destroy};
