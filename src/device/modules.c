#include "device/modules.h"

#include "base/sizes.h"
#include "base/words.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* The folder of the program or the library that holds this code, with its last slash. */
static char home[PATH_MAX];

/* At load time, since a library's path may be relative to a working folder that changes. */
__attribute__((constructor)) static void find_home(void) {
    Dl_info symbol;
    struct link_map *object = NULL;
    const bool library =
        dladdr1(home, &symbol, (void **)&object, RTLD_DL_LINKMAP) && *object->l_name;
    char *slash =
        realpath(library ? object->l_name : "/proc/self/exe", home) ? strrchr(home, '/') : NULL;
    *(slash ? slash + 1 : home) = '\0';
}

/* In a build folder; or in an installed tree, as seen from the library or from the program. */
static bool find_module(const char *name, char path[PATH_MAX]) {
    static const char *const folders[] = {"", "distcompute/", DC_PROGRAM_TO_MODULES "/"};
    for (int i = 0; i < DC_COUNT(folders); i++) {
        *path = '\0';
        dc_append(path, PATH_MAX, "%s%s%s", home, folders[i], name);
        if (!access(path, F_OK))
            return true;
    }
    return false;
}

/* Never unloaded: CUDA and BLAS keep threads and exit handlers. */
static const void *load_symbol(const char *path, const char *symbol, dc_error *error) {
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const void *found = module ? dlsym(module, symbol) : NULL;
    if (!found)
        dc_error_set(error, DC_FAILED, "a module does not load: %s", dlerror());
    return found;
}

bool dc_has_module(const char *name) {
    char path[PATH_MAX];
    return find_module(name, path);
}

const void *dc_load_module(const char *name, const char *symbol, dc_error *error) {
    char path[PATH_MAX];
    if (find_module(name, path))
        return load_symbol(path, symbol, error);
    dc_error_set(error, DC_FAILED, "a module does not load: %s is not in %s, or installed with it",
                 name, home);
    return NULL;
}

const dc_backend *dc_load_gpu_backend(dc_error *why) {
    char beside[PATH_MAX];
    const char *path = getenv("DISTCOMPUTE_GPU_MODULE");
    if (!path || !*path) {
        path = beside;
        if (!find_module("libdistcompute_gpu.so", beside)) {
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
