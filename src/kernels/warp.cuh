#pragma once

__device__ __forceinline__ unsigned warp_max(unsigned value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(~0U, value);
#else
    for (int shift = 16; shift; shift /= 2)
        value = max(value, __shfl_xor_sync(~0U, value, shift));
    return value;
#endif
}

/* On every lane, with the same bits. */
template <class T> __device__ __forceinline__ T warp_sum(T value) {
    for (int shift = 16; shift; shift /= 2)
        value += __shfl_xor_sync(~0U, value, shift);
    return value;
}
