/* Preloaded, it fills the disk for one rank: after FULL_DISK_AFTER bytes, FULL_DISK_RANK's writes
 * to unfinished outputs fail. */
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static atomic_long written;

static long setting(const char *name) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : 0;
}

static int is_draft(int descriptor) {
    char link[64], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, ".partial");
}

ssize_t pwrite(int descriptor, const void *bytes, size_t count, off_t offset) {
    if (setting("FULL_DISK_RANK") == setting("OMPI_COMM_WORLD_RANK") && is_draft(descriptor) &&
        atomic_fetch_add(&written, (long)count) + (long)count > setting("FULL_DISK_AFTER")) {
        errno = ENOSPC;
        return -1;
    }
    ssize_t (*real)(int, const void *, size_t, off_t);
    *(void **)&real = dlsym(RTLD_NEXT, "pwrite");
    return real(descriptor, bytes, count, offset);
}

ssize_t pwrite64(int descriptor, const void *bytes, size_t count, off64_t offset) {
    return pwrite(descriptor, bytes, count, offset);
}
