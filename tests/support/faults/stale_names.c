/* Preloaded, it makes the ranks after the first look drafts up as a lagging NFS client does: a name
 * that they have opened before leads to the file that it led to then. With STALE_FILE, every
 * draft's name leads to that file. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_NAMES = 256 };

static struct {
    char *name;
    int descriptor;
} cache[MOST_NAMES];
static int cached;

int open(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    const mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    int (*real)(const char *, int, ...);
    *(void **)&real = dlsym(RTLD_NEXT, "open");
    const char *rank = getenv("OMPI_COMM_WORLD_RANK"), *always = getenv("STALE_FILE");
    if (!rank || !strcmp(rank, "0") || !strstr(path, ".partial"))
        return real(path, flags, mode);
    for (int i = 0; i < cached; i++)
        if (!strcmp(cache[i].name, path))
            return dup(cache[i].descriptor);
    const int descriptor = real(always ? always : path, flags, mode);
    if (descriptor >= 0 && cached < MOST_NAMES) {
        cache[cached].name = strdup(path);
        cache[cached++].descriptor = dup(descriptor);
    }
    return descriptor;
}
