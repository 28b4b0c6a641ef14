#include "kernels/launch.h"
#include "kernels/learn/information.h"

namespace {

/* A thread takes one pair. Its counters lie in one bank of the shared memory. */
__global__ void sum_pairs(const __grid_constant__ dc_information_job job) {
    extern __shared__ unsigned all_counts[];
    const int64_t second = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (second >= job.columns)
        return;
    unsigned *counts = all_counts + threadIdx.x;
    const int32_t *ends = job.lists + blockIdx.y * dc_bin_list_length(&job),
                  *rows = ends + job.bins;
    const uint8_t *codes = job.codes + second;
    for (int bin = 0; bin < job.bins; bin++)
        counts[bin * blockDim.x] = 0;
    int64_t sum = 0;
    for (int bin = 0, at = 0; bin < job.bins; bin++) {
#pragma unroll 8
        for (const int end = ends[bin]; at < end; at++)
            counts[__ldg(codes + __ldg(rows + at) * job.columns) * blockDim.x]++;
        for (int other = 0; other < job.bins; other++) {
            sum += __ldg(job.terms + counts[other * blockDim.x]);
            counts[other * blockDim.x] = 0;
        }
    }
    job.sums[blockIdx.y * job.columns + second] = sum;
}

} // namespace

DC_KERNEL(information_sums) {
    const int threads = job->bins <= 64 ? 128 : 32;
    sum_pairs<<<dim3(dc_ceil_div(job->columns, threads), job->firsts), threads,
                threads * job->bins * sizeof(unsigned), dc_cuda_stream(device, stream)>>>(*job);
}
