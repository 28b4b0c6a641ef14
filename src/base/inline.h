/* For small functions that the host's C and the kernels' CUDA share. */
#pragma once

#ifdef __CUDACC__
#define DC_INLINE static inline __host__ __device__
#else
#define DC_INLINE static inline
#endif
