#include "backend/choice.h"

#include "base/words.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static void path_beside_program(const char *name, char path[PATH_MAX]) {
    ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
    char *slash = strrchr(path, '/');
    *(slash ? slash + 1 : path) = '\0';
    dc_append(path, PATH_MAX, "%s", name);
}

/* Never unloaded: CUDA and BLAS keep threads and exit handlers. */
static const void *load_symbol(const char *path, const char *symbol, dc_error *error) {
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const void *found = module ? dlsym(module, symbol) : NULL;
    if (!found)
        dc_error_set(error, DC_FAILED, "a module does not load: %s", dlerror());
    return found;
}

const void *dc_load_module(const char *name, const char *symbol, dc_error *error) {
    char path[PATH_MAX];
    path_beside_program(name, path);
    return load_symbol(path, symbol, error);
}

const dc_backend *dc_load_gpu_backend(dc_error *why) {
    char beside[PATH_MAX];
    const char *path = getenv("DISTCOMPUTE_GPU_MODULE");
    if (!path || !*path) {
        path_beside_program("libdistcompute_gpu.so", beside);
        path = beside;
        if (access(path, F_OK)) {
            dc_error_set(why, DC_REFUSED, "this build has no GPU module; build with nvcc on PATH");
            return NULL;
        }
    }
    const dc_backend *backend = load_symbol(path, DC_MODULE_SYMBOL, why);
    if (backend && backend->version != DC_BACKEND_VERSION)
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
