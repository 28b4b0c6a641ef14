/* The Poisson solver's loop over cells. A thread takes a short run of them along axis 0, and the
 * caches hold the neighbours. A block adds its slices in doubles, and deposits them once. */
#include "kernels/grids/poisson.h"
#include "kernels/grids/poisson_cell.h"
#include "kernels/launch.h"

namespace {

constexpr int THREADS = 256, WARP = 32, WIDEST_3D = 64;

template <bool SUMS> constexpr int RUN = SUMS ? DC_SLICE_TERMS / THREADS : 4;

/* A block's threads lie 2^width_bits across and 2^height_bits up. The rest lie along axis 0, so
 * that narrow grids fill their blocks too. */
struct Tiling {
    int width_bits, height_bits;
    unsigned across, up;
};

struct Partial {
    double low, high, largest;

    __device__ void add(const Partial &other) {
        low += other.low;
        high += other.high;
        largest = fmax(largest, other.largest);
    }
};

/* Adds a block's partial sums to the tally. All its threads must call it. */
__device__ __forceinline__ void deposit(Partial own, dc_poisson_tally *tally) {
    __shared__ Partial of_warp[THREADS / WARP];
    for (int shift = WARP / 2; shift; shift /= 2)
        own.add({__shfl_xor_sync(~0U, own.low, shift), __shfl_xor_sync(~0U, own.high, shift),
                 __shfl_xor_sync(~0U, own.largest, shift)});
    if (threadIdx.x % WARP == 0)
        of_warp[threadIdx.x / WARP] = own;
    __syncthreads();
    if (threadIdx.x)
        return;
    for (int warp = 1; warp < THREADS / WARP; warp++)
        own.add(of_warp[warp]);
    dc_sum_deposit(&tally->sum, own.low);
    dc_sum_deposit(&tally->sum, own.high);
    atomicMax(reinterpret_cast<unsigned long long *>(&tally->largest),
              static_cast<unsigned long long>(dc_bits_of(own.largest)));
}

template <dc_poisson_operation OPERATION, int FORM, bool SUMS>
__global__ void __launch_bounds__(THREADS)
    multigrid(const dc_poisson_job job, const Tiling tiling) {
    constexpr bool ONE_COLOUR = OPERATION == DC_POISSON_RELAX;
    const dc_range *region = job.region.axis;
    const int plane_bits = tiling.width_bits + tiling.height_bits;
    const unsigned row = blockIdx.x / tiling.across;
    const int64_t column = (int64_t(blockIdx.x % tiling.across) << tiling.width_bits) +
                           (threadIdx.x & ((1U << tiling.width_bits) - 1));
    const int64_t y = region[1].first + (int64_t(row % tiling.up) << tiling.height_bits) +
                      (threadIdx.x >> tiling.width_bits & ((1U << tiling.height_bits) - 1));
    const int64_t run =
        int64_t(row / tiling.up) * (THREADS >> plane_bits) + (threadIdx.x >> plane_bits);
    const int64_t first_z = region[0].first + run * RUN<SUMS>,
                  first_x = region[2].first + (ONE_COLOUR ? 2 : 1) * column;
    const bool inside = y < dc_range_end(region[1]) && first_x < dc_range_end(region[2]);
    const int planes = inside ? int(dc_min(RUN<SUMS>, dc_range_end(region[0]) - first_z)) : 0;
    Partial own = {0, 0, 0};
#pragma unroll 4
    for (int i = 0; i < planes; i++) {
        const int64_t z = first_z + i;
        const int64_t x = ONE_COLOUR ? dc_first_of_colour(&job, z, y, first_x) : first_x;
        if (ONE_COLOUR && x == dc_range_end(region[2]))
            continue;
        const double term = dc_poisson_cell(&job, OPERATION, FORM, z, y, x);
        const dc_sides slices = dc_slices(&job, term);
        own.add({slices.low, slices.high, fabs(term)});
    }
    if (SUMS)
        deposit(own, job.tally);
}

/* The exponent of the least power of 2 that is at least min(count, most). */
int bits_for(int64_t count, int most) {
    int bits = 0;
    while (1 << bits < dc_min(count, most))
        bits++;
    return bits;
}

template <dc_poisson_operation OPERATION, int FORM, bool SUMS>
void launch(cudaStream_t stream, const dc_poisson_job &job) {
    const dc_range *region = job.region.axis;
    const int64_t columns = dc_ceil_div(region[2].count, OPERATION == DC_POISSON_RELAX ? 2 : 1);
    Tiling tiling = {bits_for(columns, region[1].count > 1 ? WIDEST_3D : THREADS)};
    tiling.height_bits = bits_for(region[1].count, THREADS >> tiling.width_bits);
    tiling.across = dc_ceil_div(columns, 1 << tiling.width_bits);
    tiling.up = dc_ceil_div(region[1].count, 1 << tiling.height_bits);
    const int planes = RUN<SUMS> * (THREADS >> (tiling.width_bits + tiling.height_bits));
    const int64_t blocks = dc_ceil_div(region[0].count, planes) * tiling.across * tiling.up;
    multigrid<OPERATION, FORM, SUMS><<<blocks, THREADS, 0, stream>>>(job, tiling);
}

/* Forms that differ only outside BITS share a kernel. */
template <dc_poisson_operation OPERATION, int BITS, bool SUMS, int FORM = 0>
void launch_form(cudaStream_t stream, const dc_poisson_job &job) {
    if constexpr (FORM & DC_POISSON_VARIED || !(FORM & DC_POISSON_LEAKS))
        if (job.form == FORM)
            launch<OPERATION, (FORM & BITS), SUMS>(stream, job);
    if constexpr (FORM + 1 < DC_POISSON_FORMS)
        launch_form<OPERATION, BITS, SUMS, FORM + 1>(stream, job);
}

} // namespace

#define NAME_LAUNCHER(name, bits, sums) launch_form<DC_POISSON_##name, (bits), (sums)>,

DC_KERNEL(poisson_multigrid) {
    constexpr void (*launchers[])(cudaStream_t,
                                  const dc_poisson_job &) = {DC_POISSON_OPERATIONS(NAME_LAUNCHER)};
    launchers[job->operation](dc_cuda_stream(device, stream), *job);
}
