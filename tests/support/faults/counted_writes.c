/* Preloaded, it adds a line with the size of each pwrite to the file that COUNTED_WRITES names. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

ssize_t pwrite(int descriptor, const void *bytes, size_t count, off_t offset) {
    const char *path = getenv("COUNTED_WRITES");
    const int log = path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666) : -1;
    if (log >= 0) {
        dprintf(log, "%zu\n", count);
        close(log);
    }
    ssize_t (*real)(int, const void *, size_t, off_t);
    *(void **)&real = dlsym(RTLD_NEXT, "pwrite");
    return real(descriptor, bytes, count, offset);
}

ssize_t pwrite64(int descriptor, const void *bytes, size_t count, off64_t offset) {
    return pwrite(descriptor, bytes, count, offset);
}
