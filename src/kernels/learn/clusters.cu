#include "kernels/launch.h"
#include "kernels/learn/clusters.h"

namespace {

constexpr int THREADS = 128;

/* A lane looks at one row, and the whole warp moves each that has to. */
__global__ void __launch_bounds__(THREADS) move_rows(const __grid_constant__ dc_clusters_job job) {
    const int64_t row = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    const int lane = threadIdx.x % 32;
    int from = -1, to = -1;
    if (row < job.x.rows.count) {
        from = job.members[row] - 1;
        to = int(job.nearest[row].row);
        job.members[row] = to + 1;
    }
    for (unsigned movers = __ballot_sync(~0U, from != to); movers; movers &= movers - 1) {
        const int mover = __ffs(movers) - 1;
        const int left = __shfl_sync(~0U, from, mover), joined = __shfl_sync(~0U, to, mover);
        for (int64_t column = lane; column < job.columns; column += 32) {
            if (left >= 0)
                dc_cluster_add(&job, row - lane + mover, column, left, -1);
            dc_cluster_add(&job, row - lane + mover, column, joined, 1);
        }
    }
}

} // namespace

DC_KERNEL(clusters_move) {
    move_rows<<<dc_ceil_div(job->x.rows.count, THREADS), THREADS, 0,
                dc_cuda_stream(device, stream)>>>(*job);
}
