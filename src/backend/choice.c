#include "backend/choice.h"

#include "base/words.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static void module_beside_program(char *path, size_t size) {
    ssize_t length = readlink("/proc/self/exe", path, size - 1);
    path[length > 0 ? length : 0] = '\0';
    char *name = strrchr(path, '/');
    *(name ? name + 1 : path) = '\0';
    dc_append(path, size, "libdistcompute_gpu.so");
}

const dc_backend *dc_load_gpu_backend(dc_error *why) {
    char beside[PATH_MAX];
    const char *path = getenv("DISTCOMPUTE_GPU_MODULE");
    if (!path || !*path) {
        module_beside_program(beside, sizeof beside);
        path = beside;
        if (access(path, F_OK)) {
            dc_error_set(why, DC_REFUSED, "this build has no GPU module; build with nvcc on PATH");
            return NULL;
        }
    }
    /* Never unloaded: the CUDA runtime keeps threads and exit handlers. */
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const dc_backend *backend = module ? dlsym(module, DC_MODULE_SYMBOL) : NULL;
    if (!backend)
        dc_error_set(why, DC_REFUSED, "the GPU module does not load: %s", dlerror());
    else if (backend->version != DC_BACKEND_VERSION)
        dc_error_set(why, DC_REFUSED, "%s belongs to another build; build again", path);
    return why->status ? NULL : backend;
}

static dc_isa widest_isa(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq"))
        return DC_ISA_AVX512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return DC_ISA_AVX2;
#endif
    return DC_ISA_PORTABLE;
}

dc_status dc_choose_isa(dc_isa *isa, dc_error *error) {
    *isa = widest_isa();
    const char *cap = getenv("DISTCOMPUTE_CPU_ISA");
    if (!cap || !*cap)
        return DC_OK;
    for (dc_isa named = 0; named < DC_ISAS; named++)
        if (!strcasecmp(cap, dc_isa_name(named))) {
            *isa = named < *isa ? named : *isa;
            return DC_OK;
        }
    return dc_refuse(error, "DISTCOMPUTE_CPU_ISA is '%s'; use avx512, avx2 or portable", cap);
}

const char *dc_isa_name(dc_isa isa) {
    static const char *const names[DC_ISAS] = {"portable", "avx2", "avx512"};
    return names[isa];
}
