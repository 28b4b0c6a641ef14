/* The mesh's transforms, by cuFFT, which is loaded when the first mesh is made. */
#include "kernels/launch.h"
#include "kernels/mesh/transform.h"

#include <cufft.h>
#include <dlfcn.h>
#include <stdlib.h>

#define QUOTED(text) #text
#define LIBRARY(version) "libcufft.so." QUOTED(version)

enum { PLANES_FORWARD, PLANES_BACKWARD, COLUMNS, PLANS };

typedef struct {
    cufftHandle plans[PLANS];
    int made;
    __typeof__(cufftPlanMany) *plan;
    __typeof__(cufftDestroy) *destroy;
    __typeof__(cufftSetStream) *set_stream;
    /* These are the functions for the mesh's precision. */
    cufftResult (*forward)(cufftHandle plan, void *values, void *modes);
    cufftResult (*backward)(cufftHandle plan, void *modes, void *values);
    cufftResult (*along_x)(cufftHandle plan, void *from, void *to, int direction);
} cufft;

static bool fft_ok(dc_device *device, cufftResult result) {
    if (result == CUFFT_ALLOC_FAILED)
        dc_error_set(&device->error, DC_FAILED, "cuFFT is out of memory on GPU %d; use more ranks",
                     device->card);
    else if (result != CUFFT_SUCCESS)
        dc_error_set(&device->error, DC_FAILED, "cuFFT failed on GPU %d with the code %d",
                     device->card, (int)result);
    return result == CUFFT_SUCCESS;
}

static void release(dc_fft_plans *plans) {
    cufft *fft = plans->state;
    while (fft->made)
        fft->destroy(fft->plans[--fft->made]);
    free(fft);
}

#define FIND(library, pointer, name) (*(void **)&(pointer) = dlsym((library), (name)))

static void make_plans(dc_device *device, const dc_transform_job *job) {
    const bool single = job->layout.precision == DC_SINGLE;
    cufft *fft = calloc(1, sizeof *fft);
    void *library = fft ? dlopen(LIBRARY(CUFFT_VER_MAJOR), RTLD_LAZY | RTLD_LOCAL) : NULL;
    if (!library || !FIND(library, fft->plan, "cufftPlanMany") ||
        !FIND(library, fft->destroy, "cufftDestroy") ||
        !FIND(library, fft->set_stream, "cufftSetStream") ||
        !FIND(library, fft->forward, single ? "cufftExecR2C" : "cufftExecD2Z") ||
        !FIND(library, fft->backward, single ? "cufftExecC2R" : "cufftExecZ2D") ||
        !FIND(library, fft->along_x, single ? "cufftExecC2C" : "cufftExecZ2Z")) {
        dc_error_set(&device->error, DC_FAILED, "cuFFT does not load: %s", fft ? dlerror() : "");
        free(fft);
        return;
    }
    *job->plans = (dc_fft_plans){release, fft};
    const int ny = (int)job->layout.size[1], depth = (int)job->layout.depth;
    const int planes = (int)job->chunk_planes, columns = (int)job->chunk_columns;
    int nx = (int)job->layout.size[0], plane[] = {ny, (int)job->layout.size[2]};
    int values[] = {ny, 2 * depth}, modes[] = {ny, depth};
    fft->made +=
        fft_ok(device, fft->plan(&fft->plans[PLANES_FORWARD], 2, plane, values, 1, 2 * ny * depth,
                                 modes, 1, ny * depth, single ? CUFFT_R2C : CUFFT_D2Z, planes));
    fft->made += fft->made == PLANES_BACKWARD &&
                 fft_ok(device, fft->plan(&fft->plans[PLANES_BACKWARD], 2, plane, modes, 1,
                                          ny * depth, values, 1, 2 * ny * depth,
                                          single ? CUFFT_C2R : CUFFT_Z2D, planes));
    fft->made += fft->made == COLUMNS &&
                 fft_ok(device, fft->plan(&fft->plans[COLUMNS], 1, &nx, &nx, columns, 1, &nx,
                                          columns, 1, single ? CUFFT_C2C : CUFFT_Z2Z, columns));
}

DC_KERNEL(mesh_fft) {
    if (!job->plans->state)
        make_plans(device, job);
    const cufft *fft = job->plans->state;
    if (!fft || device->error.status || !job->chunk.count)
        return;
    const cufftHandle plan = fft->plans[job->form == DC_MESH_MODES ? COLUMNS
                                        : job->inverse             ? PLANES_BACKWARD
                                                                   : PLANES_FORWARD];
    if (!fft_ok(device, fft->set_stream(plan, dc_cuda_stream(device, stream))))
        return;
    void *data = job->scratch;
    if (job->form == DC_MESH_MODES)
        fft_ok(device,
               fft->along_x(plan, data, data, job->inverse ? CUFFT_INVERSE : CUFFT_FORWARD));
    else
        fft_ok(device, (job->inverse ? fft->backward : fft->forward)(plan, data, data));
}
