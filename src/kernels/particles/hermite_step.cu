/* The parts of a block step that are linear in N. The host need not know how many bodies are due,
 * so no grid depends on that. */
#include "kernels/launch.h"
#include "kernels/particles/hermite.h"
#include "kernels/particles/hermite_math.h"

namespace {

constexpr int THREADS = 128;

/* Each warp of `schedule` ends in an atomic on one word, so there should be few. */
constexpr int64_t MOST_SCHEDULING_BLOCKS = 256, MOST_CORRECTING_BLOCKS = 512;

__device__ int64_t first_item() {
    return int64_t(blockIdx.x) * THREADS + threadIdx.x;
}

__device__ int64_t item_stride() {
    return int64_t(gridDim.x) * THREADS;
}

__global__ void schedule(const __grid_constant__ dc_hermite_job job) {
    unsigned long long soonest = 0;
    for (int64_t body = first_item(); body < dc_hermite_bodies(&job); body += item_stride())
        soonest = max(soonest, static_cast<unsigned long long>(dc_due_key(&job, body)));
    for (int shift = 16; shift; shift /= 2)
        soonest = max(soonest, __shfl_xor_sync(~0U, soonest, shift));
    if (threadIdx.x % 32 == 0)
        atomicMax(reinterpret_cast<unsigned long long *>(&job.block->soonest), soonest);
}

__global__ void predict(const __grid_constant__ dc_hermite_job job) {
    const int64_t body = first_item();
    if (body >= dc_hermite_bodies(&job) || !dc_hermite_runs(&job))
        return;
    int64_t place = dc_plain_place(&job, body);
    if (dc_joins_block(&job, body))
        place = atomicAdd(reinterpret_cast<unsigned long long *>(&job.block->count), 1ULL);
    dc_predict_body(&job, body, place);
}

template <bool FORMULA> __global__ void correct(const __grid_constant__ dc_hermite_job job) {
    const int64_t count = dc_hermite_count(&job);
    for (int64_t place = first_item(); place < count; place += item_stride())
        dc_correct_target(&job, place, FORMULA);
}

void launch(void (*kernel)(dc_hermite_job), dc_device *device, dc_stream stream,
            const dc_hermite_job *job, int64_t most_blocks) {
    const int64_t blocks = dc_min(dc_ceil_div(dc_hermite_bodies(job), THREADS), most_blocks);
    if (!blocks)
        return;
    kernel<<<blocks, THREADS, 0, dc_cuda_stream(device, stream)>>>(*job);
}

} // namespace

DC_KERNEL(hermite_schedule) {
    launch(schedule, device, stream, job, MOST_SCHEDULING_BLOCKS);
}

DC_KERNEL(hermite_predict) {
    launch(predict, device, stream, job, INT32_MAX);
}

DC_KERNEL(hermite_correct) {
    launch(job->external.force.count ? correct<true> : correct<false>, device, stream, job,
           MOST_CORRECTING_BLOCKS);
}
