/* Copies a tile, and adds two with 16 bytes of each to a thread. */
#include "base/sizes.h"
#include "kernels/arrays/arrays.h"
#include "kernels/launch.h"
#include "kernels/pack.cuh"

namespace {

constexpr int THREADS = 256;

template <class T>
__global__ void __launch_bounds__(THREADS) add(const T *__restrict__ a, const T *__restrict__ b,
                                               T number, T *__restrict__ out, int64_t count) {
    const int64_t first = (int64_t(blockIdx.x) * THREADS + threadIdx.x) * Pack<T>::SIZE;
    if (first + Pack<T>::SIZE > count) {
        for (int64_t i = first; i < count; i++)
            out[i] = a[i] + (b ? b[i] : number);
        return;
    }
    Pack<T> sum = *reinterpret_cast<const Pack<T> *>(a + first), other = {};
    if (b)
        other = *reinterpret_cast<const Pack<T> *>(b + first);
#pragma unroll
    for (int i = 0; i < Pack<T>::SIZE; i++)
        sum.value[i] += b ? other.value[i] : number;
    *reinterpret_cast<Pack<T> *>(out + first) = sum;
}

template <class T> void launch(cudaStream_t stream, const dc_array_job &job) {
    const int64_t count = job.rows * job.columns;
    add<T><<<dc_ceil_div(count, THREADS * Pack<T>::SIZE), THREADS, 0, stream>>>(
        static_cast<const T *>(job.a), static_cast<const T *>(job.b), T(job.number),
        static_cast<T *>(job.out), count);
}

} // namespace

DC_KERNEL(array_add) {
    (job->precision == DC_SINGLE ? launch<float> : launch<double>)(dc_cuda_stream(device, stream),
                                                                   *job);
}

DC_KERNEL(array_copy) {
    device->backend->copy(device, stream, DC_WITHIN_DEVICE, job->out, job->a,
                          job->rows * job->columns * dc_real_bytes(job->precision));
}
