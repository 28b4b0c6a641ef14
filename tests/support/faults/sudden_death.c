/* Preloaded, it kills the process just before call number DIE_AT among those that name, remove,
 * cut or sync a file. */
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_long calls;

static void *unless_it_is_time(const char *name) {
    const char *at = getenv("DIE_AT");
    if (at && atomic_fetch_add(&calls, 1) + 1 == strtol(at, NULL, 10))
        raise(SIGKILL);
    return dlsym(RTLD_NEXT, name);
}

int rename(const char *from, const char *to) {
    int (*real)(const char *, const char *);
    *(void **)&real = unless_it_is_time("rename");
    return real(from, to);
}

int link(const char *from, const char *to) {
    int (*real)(const char *, const char *);
    *(void **)&real = unless_it_is_time("link");
    return real(from, to);
}

int unlink(const char *path) {
    int (*real)(const char *);
    *(void **)&real = unless_it_is_time("unlink");
    return real(path);
}

int truncate(const char *path, off_t length) {
    int (*real)(const char *, off_t);
    *(void **)&real = unless_it_is_time("truncate");
    return real(path, length);
}

int fsync(int descriptor) {
    int (*real)(int);
    *(void **)&real = unless_it_is_time("fsync");
    return real(descriptor);
}
