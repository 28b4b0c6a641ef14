/* Preloaded, it stands for another process that acts in the middle of a job: when rank 0 has
 * created its first draft, it runs the shell command MEANWHILE. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

int open(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    const mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    int (*real)(const char *, int, ...);
    *(void **)&real = dlsym(RTLD_NEXT, "open");
    const int descriptor = real(path, flags, mode);
    const char *wanted = getenv("MEANWHILE");
    if (wanted && flags & O_EXCL && strstr(path, ".partial")) {
        char *command = strdup(wanted);
        unsetenv("MEANWHILE");
        if (system(command)) // NOLINT(cert-env33-c): running a command is its purpose
            abort();
        free(command);
    }
    return descriptor;
}
