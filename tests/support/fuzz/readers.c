/* A libFuzzer target for every parser that we wrote. Each input is read as an array, as
 * particles and as atoms. The formats of other libraries are left to them. CONTRIBUTING.md says how
 * to run it.
 */
#include "io/arrays/array.h"
#include "io/atoms/atoms.h"
#include "io/particles/source.h"
#include "mpi/world.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SIDE = 40, MOST_BODIES = 10000 };

static dc_team team;
static int descriptor;
static char path[64];

int LLVMFuzzerInitialize(int *argc, char ***argv);
static void read_atoms(void) {
    dc_atoms atoms = {0};
    dc_atoms_read(&team, &atoms, path);
    dc_arena_free(&atoms.arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    descriptor = memfd_create("input", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    return descriptor < 0 || dc_world_start(&team, true);
}

static void read_array(void) {
    static double values[SIDE][SIDE];
    dc_array array;
    if (!dc_array_open(&team, &array,
                       (dc_array_request){
                           .name = path, .text.gaps = DC_GAPS_AS_MISSING, .skips_words = true}) &&
        !dc_array_prepare(&team, &array))
        for (int turned = 0; turned < 2; turned++) {
            dc_view view = {&array, turned};
            dc_rectangle rectangle = {{0, dc_min(SIDE, dc_view_rows(view))},
                                      {0, dc_min(SIDE, dc_view_columns(view))}};
            dc_view_read(view, rectangle, (dc_rows){values, SIDE, DC_DOUBLE}, &team.error);
        }
    dc_array_close(&team, &array);
}

static void read_particles(void) {
    dc_particle_source source;
    dc_particles particles = {0};
    if (!dc_particles_open(&team, &source, (dc_particle_request){.name = path}) &&
        source.header.total <= MOST_BODIES)
        dc_particles_read(&team, &source, &particles);
    dc_particles_close(&source);
    dc_particles_free(&particles);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const foreign[] = {"\x89HDF", "CDF", "\1IM", "MI", "BITPIX", "PAR", "PK\3"};
    for (int i = 0; i < DC_COUNT(foreign); i++)
        if (memmem(data, size, foreign[i], strlen(foreign[i])))
            return 0;
    if (ftruncate(descriptor, 0) || pwrite(descriptor, data, size, 0) != (ssize_t)size)
        abort();
    void (*const readers[])(void) = {read_array, read_particles, read_atoms};
    for (int i = 0; i < DC_COUNT(readers); i++) {
        team.error.status = DC_OK;
        readers[i]();
        if (team.error.status == DC_FAILED) { /* bad input is refused; it never fails a job */
            fprintf(stderr, "%s\n", team.error.message);
            abort();
        }
    }
    return 0;
}
