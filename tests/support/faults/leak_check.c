/* Linked into sanitised programs, so that LeakSanitizer can tell Open MPI's leaks from ours. */
#include <dlfcn.h>
#include <mpi.h>
#include <sanitizer/lsan_interface.h>

/* Its plug-ins stay loaded, or their frames would have no names. */
int dlclose(void *handle) {
    return 0;
}

/* Most of its leaks arise here. To suppress even one, each rank would read the debugging symbols of
 * libc, which takes several times as long as a short job. */
int MPI_Init_thread(int *count, char ***arguments, int required, int *provided) {
    __lsan_disable();
    const int status = PMPI_Init_thread(count, arguments, required, provided);
    __lsan_enable();
    return status;
}
