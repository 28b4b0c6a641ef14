/* dc_take_place returns a cursor's value, and advances it by one. On a card all threads may do so
 * at once, and those of a warp that share a cursor get places side by side. */
#pragma once

#include <stdint.h>

#ifdef __CUDACC__
template <class T> __host__ __device__ __forceinline__ T dc_take_place(T *cursor) {
#ifdef __CUDA_ARCH__
    const unsigned lane = threadIdx.x % 32,
                   peers = __match_any_sync(__activemask(), (unsigned long long)cursor);
    const unsigned before = __popc(peers & ((1U << lane) - 1));
    T first = 0;
    if constexpr (sizeof(T) == 8) {
        if (!before)
            first = atomicAdd(reinterpret_cast<unsigned long long *>(cursor), __popc(peers));
    } else if (!before) {
        first = atomicAdd(cursor, __popc(peers));
    }
    return __shfl_sync(peers, first, __ffs(peers) - 1) + before;
#else
    return (*cursor)++;
#endif
}
#else
#define dc_take_place(cursor) ((*(cursor))++)
#endif
