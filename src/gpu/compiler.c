#include "gpu/compiler.h"

#include "base/sizes.h"
#include "base/words.h"
#include "kernels/launch.h"

#include <cuda.h>
#include <dlfcn.h>
#include <nvrtc.h>
#include <string.h>

#define QUOTED(text) #text
#define NVRTC(version) "libnvrtc.so." QUOTED(version)
#define DRIVER "libcuda.so.1"

/* Declares a pointer to a function of a library, under that function's name. */
#define IMPORT(library, name)                                                                      \
    __typeof__(name) *(name) = NULL;                                                               \
    *(void **)&(name) = (library) ? dlsym(library, #name) : NULL

/* The name and the text of each header that a source may include. CMake writes them. */
static const char *const headers[][2] = {
#include "card_headers.inc"
};

static int architecture(dc_device *device) {
    int major = 0, minor = 0;
    cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device->card);
    cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device->card);
    return 10 * major + minor;
}

static void explain(void *nvrtc, nvrtcProgram program, nvrtcResult result, dc_arena *arena,
                    dc_error *error) {
    IMPORT(nvrtc, nvrtcGetProgramLogSize);
    IMPORT(nvrtc, nvrtcGetProgramLog);
    IMPORT(nvrtc, nvrtcGetErrorString);
    size_t size = 0;
    nvrtcGetProgramLogSize(program, &size);
    char *log = dc_arena_alloc(arena, (int64_t)size + 1, 1, error);
    if (log && nvrtcGetProgramLog(program, log) == NVRTC_SUCCESS && *log)
        dc_error_set(error, DC_FAILED, "NVRTC says %.*s", (int)strcspn(log, "\n"), log);
    dc_error_set(error, DC_FAILED, "NVRTC ended with %s", nvrtcGetErrorString(result));
}

static void *compile(int kind, const char *source, bool approximate, int64_t *bytes,
                     dc_arena *arena, dc_error *error) {
    void *nvrtc = dlopen(NVRTC(DC_CUDA_MAJOR), RTLD_LAZY | RTLD_LOCAL);
    if (!nvrtc) {
        dc_error_set(error, DC_FAILED, "NVRTC does not load: %s", dlerror());
        return NULL;
    }
    IMPORT(nvrtc, nvrtcCreateProgram);
    IMPORT(nvrtc, nvrtcCompileProgram);
    IMPORT(nvrtc, nvrtcGetCUBINSize);
    IMPORT(nvrtc, nvrtcGetCUBIN);
    IMPORT(nvrtc, nvrtcDestroyProgram);
    const char *names[DC_COUNT(headers)], *texts[DC_COUNT(headers)];
    for (int i = 0; i < DC_COUNT(headers); i++) {
        names[i] = headers[i][0];
        texts[i] = headers[i][1];
    }
    const dc_word target = dc_word_printf("--gpu-architecture=sm_%d", kind);
    const char *options[] = {target.text,
                             "--std=c++17",
                             "--device-as-default-execution-space",
                             "--disable-warnings",
                             approximate ? "--fmad=true" : "--fmad=false",
                             approximate ? "--ftz=true" : "--ftz=false"};
    nvrtcProgram program = NULL;
    size_t size = 0;
    nvrtcResult result =
        nvrtcCreateProgram(&program, source, "kernel.cu", DC_COUNT(headers), texts, names);
    result = result ? result : nvrtcCompileProgram(program, DC_COUNT(options), options);
    result = result ? result : nvrtcGetCUBINSize(program, &size);
    char *code = result ? NULL : dc_arena_alloc(arena, *bytes = (int64_t)size, 1, error);
    if (result || (code && (result = nvrtcGetCUBIN(program, code))))
        explain(nvrtc, program, result, arena, error);
    nvrtcDestroyProgram(&program);
    return error->status ? NULL : code;
}

/* The runtime has loaded the driver, and made the card's context the thread's own. */
static void *driver(void) {
    static void *library;
    return library ? library : (library = dlopen(DRIVER, RTLD_LAZY | RTLD_LOCAL));
}

static void *load(dc_device *device, const void *code, dc_error *error) {
    IMPORT(driver(), cuModuleLoadData);
    IMPORT(driver(), cuModuleGetFunction);
    CUmodule module;
    CUfunction kernel = NULL;
    CUresult result = cuModuleLoadData ? cuModuleLoadData(&module, code) : CUDA_ERROR_NOT_FOUND;
    result = result ? result : cuModuleGetFunction(&kernel, module, "dc_kernel");
    if (result)
        dc_error_set(error, DC_FAILED, "the driver refused the code with error %d", result);
    return kernel;
}

static void unload(dc_device *device, void *kernel) {
    IMPORT(driver(), cuFuncGetModule);
    IMPORT(driver(), cuModuleUnload);
    CUmodule module;
    if (cuFuncGetModule(&module, kernel) == CUDA_SUCCESS)
        cuModuleUnload(module);
}

void dc_launch_compiled(dc_device *device, dc_stream stream, void *kernel, int64_t across,
                        int64_t down, int threads, const void *job) {
    IMPORT(driver(), cuLaunchKernel);
    const CUresult result =
        // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): the driver has loaded the kernel
        cuLaunchKernel(kernel, (unsigned)across, (unsigned)down, 1, (unsigned)threads, 1, 1, 0,
                       dc_cuda_stream(device, stream), (void *[]){(void *)job}, NULL);
    /* The driver's codes are the runtime's. */
    dc_cuda_ok(device, (cudaError_t)result, "launching a compiled kernel");
}

const dc_compiler dc_gpu_compiler = {architecture, compile, load, unload};
