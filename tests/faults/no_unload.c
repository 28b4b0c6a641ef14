/* Keeps Open MPI's plug-ins loaded, so that LeakSanitizer can tell their leaks from ours. */
#include <dlfcn.h>

int dlclose(void *handle) {
    return 0;
}
