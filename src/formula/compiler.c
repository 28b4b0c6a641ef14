#include "formula/compiler.h"

#include "base/paths.h"
#include "base/profile.h"
#include "formula/source.h"
#include "io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MOST_SECONDS 60.0

/* Without contraction or built-in functions, the code rounds as the interpreter does. */
#define FLAGS                                                                                      \
    "-O2", "-ffp-contract=off", "-fno-builtin", "-fno-math-errno", "-fno-trapping-math",           \
        "-fopenmp-simd", "-D_DEFAULT_SOURCE", "-w", "-pipe", "-fPIC", "-shared"

static const char *const vector_flags[DC_ISAS][3] = {
    [DC_ISA_AVX2] = {"-mavx2"},
    [DC_ISA_AVX512] = {"-mavx512f", "-mavx512dq", "-mprefer-vector-width=512"}};

static dc_status save_source(const char *path, const dc_program *program, dc_error *error) {
    FILE *file = fopen(path, "wxe");
    if (!file)
        return dc_cannot_write(error, DC_FAILED, path);
    dc_write_source(file, program);
    const bool failed = ferror(file);
    return fclose(file) || failed ? dc_cannot_write(error, DC_FAILED, path) : DC_OK;
}

/* A library's caller may reap all children itself. The missing file then tells of a failure. */
static dc_status await(pid_t child, dc_error *error) {
    int status = 0;
    for (const double end = dc_now() + MOST_SECONDS; !waitpid(child, &status, WNOHANG);) {
        if (dc_now() > end)
            kill(-child, SIGKILL);
        nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    }
    if (WIFSIGNALED(status))
        return dc_fail(error, "cc was killed, or took more than %g s", MOST_SECONDS);
    return status ? dc_fail(error, "cc ended with code %d", WEXITSTATUS(status)) : DC_OK;
}

static dc_status run_cc(const char *source, const char *library, dc_isa isa, dc_error *error) {
    const char *const *vectors = vector_flags[isa];
    const char *arguments[] = {"cc",  FLAGS,      source,     "-o",       library,
                               "-lm", vectors[0], vectors[1], vectors[2], NULL};
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        posix_spawn_file_actions_addopen(&files, stream, "/dev/null", O_RDWR, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    pid_t child;
    const int code = posix_spawnp(&child, "cc", &files, &attributes, (char **)arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return code ? dc_fail(error, "cc did not start: %s", strerror(code)) : await(child, error);
}

static void *read_library(const char *path, int64_t *bytes, dc_arena *arena, dc_error *error) {
    DC_SCOPED_INPUT(input);
    if (dc_input_open(&input, path, error))
        return NULL;
    void *library = dc_arena_alloc(arena, *bytes = input.size, 1, error);
    return library && !dc_input_read(&input, 0, library, input.size, error) ? library : NULL;
}

void *dc_compile(const dc_program *program, dc_isa isa, int64_t *bytes, dc_arena *arena,
                 dc_error *error) {
    const char *place = getenv("TMPDIR");
    dc_path folder = dc_path_printf("%s/distcompute-XXXXXX",
                                    dc_resolve_path(place && *place ? place : P_tmpdir).text);
    if (!mkdtemp(folder.text)) {
        dc_cannot_write(error, DC_FAILED, dc_folder_of(folder.text).text);
        return NULL;
    }
    const dc_path source = dc_path_printf("%s/formula.c", folder.text),
                  library = dc_path_printf("%s/formula.so", folder.text);
    void *content = NULL;
    if (!save_source(source.text, program, error) && !run_cc(source.text, library.text, isa, error))
        content = read_library(library.text, bytes, arena, error);
    unlink(source.text);
    unlink(library.text);
    rmdir(folder.text);
    return content;
}
