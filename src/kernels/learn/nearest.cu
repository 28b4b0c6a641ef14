/* cuBLAS makes a tile of products, or nearest_sift.cuh one of bits, and a warp scans each of its
 * rows. */
#include "kernels/arrays/arrays.h"
#include "kernels/launch.h"
#include "kernels/learn/nearest_sift.cuh"
#include "kernels/warp.cuh"

namespace {

constexpr int WARPS = 4;

/* A multiprocessor of Turing's holds only eight blocks of this size. */
#if __CUDA_ARCH__ >= 800
constexpr int SIFTED_BLOCKS = 9;
#else
constexpr int SIFTED_BLOCKS = 8;
#endif

__device__ __forceinline__ int64_t warp_index() {
    return int64_t(blockIdx.x) * WARPS + threadIdx.x / 32;
}

__global__ void __launch_bounds__(32 * WARPS)
    round_rows(const __grid_constant__ dc_nearest_job job) {
    const int64_t row = warp_index(), width = dc_padded(job.columns);
    double norm = 0;
    for (int64_t column = threadIdx.x % 32; column < width; column += 32) {
        const float value = job.x.rounded[row * width + column] =
            dc_nearest_rounded(&job, row, column);
        norm += double(value) * value;
    }
    norm = warp_sum(norm);
    if (threadIdx.x % 32 == 0)
        job.x.norms[row] = row < job.x.rows.count ? float(norm) : INFINITY;
}

struct Scan {
    const dc_nearest_job &job;
    const float4 *products;
    int64_t row;
    int lane, quads, own; /* `own` is this row's place in Y, or lies outside it */
    dc_neighbour *list;
    double worst; /* of the list */
    float limit;
    int measured;

    /* Of the four rows of Y in a quad, without the norm of X. */
    __device__ __forceinline__ float4 bounds(int quad, float share) const {
        if (quad >= quads)
            return {INFINITY, INFINITY, INFINITY, INFINITY};
        const float4 dot = products[quad],
                     norm = __ldg(reinterpret_cast<const float4 *>(job.y.norms) + quad);
        return {fmaf(-2, dot.x, share * norm.x), fmaf(-2, dot.y, share * norm.y),
                fmaf(-2, dot.z, share * norm.z), fmaf(-2, dot.w, share * norm.w)};
    }

    static __device__ __forceinline__ float least(float4 four) {
        return fminf(fminf(four.x, four.y), fminf(four.z, four.w));
    }

    /* Each lane knows of one row within its least upper bound, so a short list has a limit at once.
     */
    __device__ __forceinline__ void guess_limit() {
        const int wanted = int(dc_min(job.neighbours + job.self, 33));
        if (wanted > 32)
            return;
        const float slack = dc_nearest_slack(&job);
        float best = INFINITY;
#pragma unroll 4
        for (int quad = lane; quad < quads; quad += 32)
            best = fminf(best, least(bounds(quad, 1 + slack)));
        for (int taken = 0; taken < wanted; taken++) {
            limit = best;
            for (int shift = 16; shift; shift /= 2)
                limit = fminf(limit, __shfl_xor_sync(~0U, limit, shift));
            if (lane == __ffs(__ballot_sync(~0U, best == limit)) - 1)
                best = INFINITY;
        }
        limit += 2 * slack * job.x.norms[row] + 0x1p-100F;
    }

    __device__ __forceinline__ double distance2(int other) const {
        double sum = 0;
        for (int64_t column = lane; column < job.columns; column += 32) {
            const double gap =
                dc_real_at(job.x.values, job.x.precision, row * job.columns + column) -
                dc_real_at(job.y.values, job.y.precision, other * job.columns + column);
            sum = fma(gap, gap, sum);
        }
        return warp_sum(sum);
    }

    /* From the list's end, each lane fills one place. Rows come in their order, so ties stay
     * behind. */
    __device__ __forceinline__ void insert(dc_neighbour found) {
        for (int64_t place = job.neighbours - 1 - lane;; place -= 32) {
            const bool changes = place >= 0 && list[place].distance2 > found.distance2;
            const dc_neighbour before = place > 0 ? list[place - 1] : found;
            const dc_neighbour next = before.distance2 > found.distance2 ? before : found;
            const unsigned changing = __ballot_sync(~0U, changes);
            if (place + lane == job.neighbours - 1)
                worst = __shfl_sync(~0U, next.distance2, 0);
            __syncwarp();
            if (changes)
                list[place] = next;
            __syncwarp();
            if (changing != ~0U)
                break;
        }
        limit = fminf(limit, dc_nearest_limit(&job, worst, job.x.norms[row]));
    }

    __device__ __forceinline__ void measure(int other) {
        if (other >= job.y.rows.count || other == own)
            return;
        measured++;
        if (const double found = distance2(other); found < worst)
            insert({found, job.y.rows.first + other});
    }

    __device__ __forceinline__ void examine(int first_quad, float4 four) {
        for (unsigned lanes = __ballot_sync(~0U, least(four) <= limit); lanes; lanes &= lanes - 1) {
            const int from = __ffs(lanes) - 1;
#pragma unroll 1
            for (int k = 0; k < 4; k++) {
                const float bound = __shfl_sync(~0U,
                                                k == 0   ? four.x
                                                : k == 1 ? four.y
                                                : k == 2 ? four.z
                                                         : four.w,
                                                from);
                if (bound <= limit)
                    measure(4 * (first_quad + from) + k);
            }
        }
    }

    __device__ __forceinline__ void follow_bits(const unsigned *words) {
        worst = list[job.neighbours - 1].distance2;
        for (int first = 0; first < sift_words(job); first += 32) {
            const unsigned word = first + lane < sift_words(job) ? words[first + lane] : 0;
            for (unsigned lanes = __ballot_sync(~0U, word); lanes; lanes &= lanes - 1)
                for (unsigned bits = __shfl_sync(~0U, word, __ffs(lanes) - 1); bits;
                     bits &= bits - 1)
                    measure(32 * (first + __ffs(lanes) - 1) + __ffs(bits) - 1);
        }
    }

    __device__ __forceinline__ void follow_products() {
        for (int64_t place = lane; job.fresh && place < job.neighbours; place += 32)
            list[place] = {INFINITY, -1};
        __syncwarp();
        worst = job.fresh ? INFINITY : list[job.neighbours - 1].distance2;
        limit = dc_nearest_limit(&job, worst, job.x.norms[row]);
        if (isinf(worst))
            guess_limit();
        const float share = 1 - dc_nearest_slack(&job);
        for (int first = 0; first < quads; first += 128) {
            float best = INFINITY;
            unsigned parts = 0;
#pragma unroll
            for (int part = 0; part < 4; part++) {
                best = least(bounds(first + 32 * part + lane, share));
                parts |= unsigned(__any_sync(~0U, best <= limit)) << part;
            }
            for (; parts; parts &= parts - 1) {
                const int quad = first + 32 * (__ffs(parts) - 1);
                examine(quad, bounds(quad + lane, share));
            }
        }
    }
};

template <bool SIFTED>
__global__ void __launch_bounds__(32 * WARPS, SIFTED ? SIFTED_BLOCKS : 8)
    scan_rows(const __grid_constant__ dc_nearest_job job, dc_range tile) {
    if (warp_index() >= tile.count)
        return;
    const int64_t row = tile.first + warp_index(), own = job.x.rows.first + row - job.y.rows.first;
    const int quads = int(dc_padded(job.y.rows.count) / 4);
    Scan scan = {job,
                 reinterpret_cast<const float4 *>(job.products) + warp_index() * quads,
                 row,
                 int(threadIdx.x % 32),
                 quads,
                 job.self && own >= 0 && own < job.y.rows.count ? int(own) : -1,
                 job.lists + row * job.neighbours};
    if constexpr (SIFTED)
        scan.follow_bits(reinterpret_cast<const unsigned *>(job.products) +
                         warp_index() * sift_words(job));
    else
        scan.follow_products();
    /* Few rows report, for all, or the counter would hold the others up. */
    if (scan.lane == 0 && row % 16 == 0)
        atomicAdd(reinterpret_cast<unsigned long long *>(job.measured), 16ULL * scan.measured);
}

/* The limit lies just beyond the row, so that it is found again in its turn, and ties stay in
 * order. */
__global__ void __launch_bounds__(32 * WARPS)
    renew_limits(const __grid_constant__ dc_nearest_job job) {
    if (warp_index() >= job.x.rows.count)
        return;
    dc_neighbour &only = job.lists[warp_index()];
    const double found =
        Scan{job, nullptr, warp_index(), int(threadIdx.x % 32)}.distance2(int(only.row));
    if (threadIdx.x % 32 == 0)
        only.distance2 = nextafter(found, double(INFINITY));
}

/* Returns false if this card, or rows so long, cannot be sifted. */
bool sift(cudaStream_t stream, const dc_nearest_job &job) {
    const auto kernel = job.columns <= 32   ? sift_rows<2>
                        : job.columns <= 64 ? sift_rows<4>
                                            : sift_rows<8>;
    const int64_t height = job.product_room / sift_words(job);
    cudaFuncAttributes built;
    if (job.columns > 128 || !height || cudaFuncGetAttributes(&built, kernel) ||
        built.ptxVersion < 80)
        return false;
    if (job.fresh)
        renew_limits<<<dc_ceil_div(job.x.rows.count, WARPS), 32 * WARPS, 0, stream>>>(job);
    for (int64_t first = 0; first < job.x.rows.count; first += height) {
        const dc_range tile = {first, dc_min(height, job.x.rows.count - first)};
        kernel<<<dc_ceil_div(tile.count, SIFT_ROWS), SIFT_ROWS, 0, stream>>>(job, tile);
        scan_rows<true><<<dc_ceil_div(tile.count, WARPS), 32 * WARPS, 0, stream>>>(job, tile);
    }
    return true;
}

} // namespace

DC_KERNEL(nearest_round) {
    static_assert(DC_NEAREST_PADDING == WARPS);
    round_rows<<<dc_padded(job->x.rows.count) / WARPS, 32 * WARPS, 0,
                 dc_cuda_stream(device, stream)>>>(*job);
}

DC_KERNEL(nearest_meet) {
    if (job->sifts && sift(dc_cuda_stream(device, stream), *job))
        return;
    const dc_kernel *multiply = dc_registered_kernel("array_multiply");
    const int64_t width = dc_padded(job->y.rows.count), depth = dc_padded(job->columns);
    const int64_t height = job->product_room / width;
    for (int64_t first = 0; first < job->x.rows.count && !device->error.status; first += height) {
        const dc_range tile = {first, dc_min(height, job->x.rows.count - first)};
        dc_array_job product = {DC_SINGLE,      tile.count,   width, job->x.rounded + first * depth,
                                job->y.rounded, job->products};
        product.depth = depth;
        product.b_transposed = true;
        product.rough = job->rough;
        multiply->run(device, stream, &product);
        scan_rows<false>
            <<<dc_ceil_div(tile.count, WARPS), 32 * WARPS, 0, dc_cuda_stream(device, stream)>>>(
                *job, tile);
    }
}
