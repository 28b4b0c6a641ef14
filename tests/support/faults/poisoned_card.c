/* Preloaded, it runs a kernel that traps when the process enters a folder named "poison"; or on
 * the rank POISONED_RANK, as soon as a file of that name appears. CUDA then fails every later call
 * of that process, as after a real fault in a kernel. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char kernel[] = ".version 6.3\n.target sm_75\n.address_size 64\n"
                             ".visible .entry fault() { trap; }";

/* The driver's own interface, which needs no CUDA toolkit to build. */
static int trap(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *module, *function;
    int (*load)(void **, const void *), (*find)(void **, void *, const char *);
    int (*launch)(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                  void *, void **, void **);
    *(void **)&load = dlsym(driver, "cuModuleLoadData");
    *(void **)&find = dlsym(driver, "cuModuleGetFunction");
    *(void **)&launch = dlsym(driver, "cuLaunchKernel");
    return load(&module, kernel) || find(&function, module, "fault") ||
           launch(function, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
}

int chdir(const char *path) {
    int (*real)(const char *);
    *(void **)&real = dlsym(RTLD_NEXT, "chdir");
    const char *name = strrchr(path, '/');
    if (name && !strcmp(name, "/poison") && trap())
        abort();
    return real(path);
}

static void *trap_later(void *unused) {
    while (access("poison", F_OK))
        usleep(1000);
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *context;
    int (*retain)(void **, int), (*choose)(void *);
    *(void **)&retain = dlsym(driver, "cuDevicePrimaryCtxRetain");
    *(void **)&choose = dlsym(driver, "cuCtxSetCurrent");
    if (retain(&context, 0) || choose(context) || trap())
        abort();
    return NULL;
}

__attribute__((constructor)) static void start(void) {
    const char *wanted = getenv("POISONED_RANK"), *rank = getenv("OMPI_COMM_WORLD_RANK");
    pthread_t thread;
    if (wanted && rank && !strcmp(wanted, rank))
        pthread_create(&thread, NULL, trap_later, NULL);
}
