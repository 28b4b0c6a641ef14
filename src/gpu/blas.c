#include "gpu/blas.h"

#include "kernels/arrays/arrays.h"
#include "kernels/launch.h"

#include <cublas_v2.h>
#include <dlfcn.h>

#define QUOTED(text) #text
#define LIBRARY(version) "libcublas.so." QUOTED(version)

typedef struct {
    cublasHandle_t handle;
    __typeof__(cublasCreate_v2) *create;
    __typeof__(cublasDestroy_v2) *destroy;
    __typeof__(cublasSetStream_v2) *set_stream;
    __typeof__(cublasSetMathMode) *set_math_mode;
    __typeof__(cublasSgemm_v2) *sgemm;
    __typeof__(cublasDgemm_v2) *dgemm;
    __typeof__(cublasGetStatusString) *status_text;
} cublas;

static bool blas_ok(dc_device *device, const cublas *blas, cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS)
        dc_error_set(&device->error, DC_FAILED, "cuBLAS failed on GPU %d: %s", device->card,
                     blas->status_text(status));
    return status == CUBLAS_STATUS_SUCCESS;
}

#define FIND(library, pointer, name) (*(void **)&(pointer) = dlsym((library), (name)))

void dc_gpu_start_blas(dc_device *device, int threads) {
    cublas *blas = dc_arena_alloc(&device->arena, 1, sizeof *blas, &device->error);
    void *library = blas ? dlopen(LIBRARY(CUBLAS_VER_MAJOR), RTLD_LAZY | RTLD_LOCAL) : NULL;
    if (!library || !FIND(library, blas->create, "cublasCreate_v2") ||
        !FIND(library, blas->destroy, "cublasDestroy_v2") ||
        !FIND(library, blas->set_stream, "cublasSetStream_v2") ||
        !FIND(library, blas->set_math_mode, "cublasSetMathMode") ||
        !FIND(library, blas->sgemm, "cublasSgemm_v2") ||
        !FIND(library, blas->dgemm, "cublasDgemm_v2") ||
        !FIND(library, blas->status_text, "cublasGetStatusString")) {
        dc_error_set(&device->error, DC_FAILED, "cuBLAS does not load: %s", blas ? dlerror() : "");
        return;
    }
    if (!blas_ok(device, blas, blas->create(&blas->handle)))
        return;
    device->blas = blas;
}

void dc_gpu_stop_blas(dc_device *device) {
    const cublas *blas = device->blas;
    if (blas)
        blas->destroy(blas->handle);
}

/* cuBLAS counts by columns, where our A B is its B A. */
DC_KERNEL(array_multiply) {
    const cublas *blas = device->blas;
    const int m = (int)job->rows, n = (int)job->columns, k = (int)job->depth;
    const cublasOperation_t a_turn = job->a_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    const cublasOperation_t b_turn = job->b_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    const int a_stride = job->a_stride       ? (int)job->a_stride
                         : job->a_transposed ? m
                                             : k,
              b_stride = job->b_transposed ? k : n;
    /* The default mode never rounds single-precision inputs to TF32. */
    const cublasMath_t mode = job->rough ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH;
    if (!blas_ok(device, blas, blas->set_stream(blas->handle, dc_cuda_stream(device, stream))) ||
        !blas_ok(device, blas, blas->set_math_mode(blas->handle, mode)))
        return;
    if (job->precision == DC_SINGLE)
        blas_ok(device, blas,
                blas->sgemm(blas->handle, b_turn, a_turn, n, m, k, &(float){1}, job->b, b_stride,
                            job->a, a_stride, &(float){job->accumulate}, job->out, n));
    else
        blas_ok(device, blas,
                blas->dgemm(blas->handle, b_turn, a_turn, n, m, k, &(double){1}, job->b, b_stride,
                            job->a, a_stride, &(double){job->accumulate}, job->out, n));
}
