/* A wave's passes over its faces, layers and walls. A thread takes one cell. */
#include "kernels/grids/wave_cell.h"
#include "kernels/launch.h"

namespace {

constexpr int THREADS = 256, WIDEST = 64, MOST_BLOCKS = 65535;

/* The blocks follow each other along AXIS first, so that a layer's neighbours are in the cache. */
template <int AXIS> struct Order {
    static constexpr int SECOND = AXIS == 2 ? 1 : 2, THIRD = AXIS == 0 ? 1 : 0;

    static __device__ __forceinline__ int64_t block(int axis) {
        return axis == AXIS ? blockIdx.x : axis == SECOND ? blockIdx.y : blockIdx.z;
    }
};

template <class T, dc_wave_operation OPERATION, int AXIS, int REACH>
__global__ void __launch_bounds__(THREADS) edge(const __grid_constant__ dc_wave_edge_job job) {
    const dc_range *region = job.wave.region.axis;
    const int64_t z = region[0].first + Order<AXIS>::block(0) * blockDim.z + threadIdx.z,
                  y = region[1].first + Order<AXIS>::block(1) * blockDim.y + threadIdx.y,
                  x = region[2].first + Order<AXIS>::block(2) * blockDim.x + threadIdx.x;
    if (z >= dc_range_end(region[0]) || y >= dc_range_end(region[1]) ||
        x >= dc_range_end(region[2]))
        return;
    if constexpr (OPERATION == DC_WAVE_ABSORB) {
        const dc_layer_row row = dc_layer_row_at(&job, z, y, AXIS);
        dc_absorb(&job, static_cast<const T *>(job.wave.in), &row, x, AXIS == 2, REACH,
                  job.wave.speed != nullptr, job.wave.trial);
    } else if constexpr (OPERATION == DC_WAVE_WEIGH) {
        const int64_t cell[] = {z, y, x};
        dc_weigh(&job.wave, static_cast<const T *>(job.wave.in), dc_wave_index(&job.wave, cell),
                 job.wave.reach, job.wave.three, job.wave.speed != nullptr);
    } else {
        dc_edge_cell(&job, OPERATION, static_cast<T *>(job.wave.out), z, y, x);
    }
}

/* The least power of 2 that is at least min(count, most). */
int64_t threads_for(int64_t count, int64_t most) {
    int64_t threads = 1;
    while (threads < dc_min(count, most))
        threads *= 2;
    return threads;
}

template <class T, dc_wave_operation OPERATION, int AXIS = 2, int REACH = 0>
void launch(cudaStream_t stream, dc_wave_edge_job job) {
    const dc_brick whole = job.wave.region;
    const int next = AXIS == 0 ? 0 : 1, second = Order<AXIS>::SECOND, third = Order<AXIS>::THIRD;
    int64_t threads[DC_AXES];
    threads[2] = threads_for(whole.axis[2].count, WIDEST);
    threads[next] = threads_for(whole.axis[next].count, dc_min(WIDEST, THREADS / threads[2]));
    threads[1 - next] = threads_for(whole.axis[1 - next].count,
                                    dc_min(WIDEST, THREADS / threads[2] / threads[next]));
    const auto blocks = [&](dc_brick brick, int axis) {
        return dc_ceil_div(brick.axis[axis].count, threads[axis]);
    };
    const int64_t seconds = dc_ceil_div(blocks(whole, second), MOST_BLOCKS - 1),
                  thirds = dc_ceil_div(blocks(whole, third), MOST_BLOCKS - 1);
    for (int64_t part = 0; part < seconds * thirds; part++) {
        dc_brick &region = job.wave.region;
        region.axis[second] = dc_split_range(whole.axis[second], seconds, part % seconds);
        region.axis[third] = dc_split_range(whole.axis[third], thirds, part / seconds);
        edge<T, OPERATION, AXIS, REACH>
            <<<dim3(blocks(region, AXIS), blocks(region, second), blocks(region, third)),
               dim3(threads[2], threads[1], threads[0]), 0, stream>>>(job);
    }
}

using Launcher = void (*)(cudaStream_t, dc_wave_edge_job);

template <class T, int AXIS> Launcher absorber(int reach) {
    return reach == 1   ? launch<T, DC_WAVE_ABSORB, AXIS, 1>
           : reach == 2 ? launch<T, DC_WAVE_ABSORB, AXIS, 2>
                        : launch<T, DC_WAVE_ABSORB, AXIS, DC_LONGEST_REACH>;
}

template <class T> Launcher launcher(const dc_wave_edge_job &job) {
    switch (job.operation) {
    case DC_WAVE_ABSORB:
        return (job.axis == 0   ? absorber<T, 0>
                : job.axis == 1 ? absorber<T, 1>
                                : absorber<T, 2>)(job.wave.reach);
    case DC_WAVE_REFLECT:
        return launch<T, DC_WAVE_REFLECT>;
    case DC_WAVE_MIRROR:
        return launch<T, DC_WAVE_MIRROR>;
    case DC_WAVE_WEIGH:
        return launch<T, DC_WAVE_WEIGH>;
    case DC_WAVE_MARK:
        return launch<T, DC_WAVE_MARK>;
    case DC_WAVE_BOUNCE:
        return launch<T, DC_WAVE_BOUNCE>;
    case DC_WAVE_EXTEND:
        return launch<T, DC_WAVE_EXTEND>;
    default:
        return launch<T, DC_WAVE_PACK>; /* which unpacks too */
    }
}

} // namespace

DC_KERNEL(wave_edge) {
    (job->wave.precision == DC_SINGLE ? launcher<float> : launcher<double>)(*job)(
        dc_cuda_stream(device, stream), *job);
}
