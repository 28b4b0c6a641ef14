/* Preloaded, it makes every disk report DISK_FREE bytes of room. */
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/statvfs.h>

int statvfs(const char *path, struct statvfs *disk) {
    int (*real)(const char *, struct statvfs *);
    *(void **)&real = dlsym(RTLD_NEXT, "statvfs");
    const int status = real(path, disk);
    const char *bytes = getenv("DISK_FREE");
    if (!status && bytes) {
        disk->f_frsize = 1;
        disk->f_bavail = strtoul(bytes, NULL, 10);
    }
    return status;
}
