/* A periodic cubic mesh, of which each rank holds some planes, or none. Its values and its modes
 * have the same bits on any number of ranks and threads. */
#pragma once

#include "base/arena.h"
#include "mesh/fft.h"
#include "mpi/team.h"

#include <complex.h>

enum { DC_LARGEST_MESH = 1 << 14 };

/* Starts zeroed. It holds values as [x][y][z], with rows of 2 * `depth` reals, or modes as
 * [y][x][z], with rows of `depth`. The planes are those of the first index. */
typedef struct {
    dc_team *team;
    int64_t size, depth; /* the points along an axis, and size / 2 + 1 */
    dc_range planes;
    union {
        double *values;
        double complex *modes;
    };
    double complex *spare; /* as large; a transform or an assignment overwrites it */
    int64_t *counts;       /* of the rows that a transposition trades with each rank */
    const dc_fft *fft;
    dc_arena arena;
} dc_mesh;

/* Refuses if the build has no FFT. dc_mesh_create does that too. */
dc_status dc_mesh_check_library(dc_team *team);

/* Of one array of values or modes, on the rank with the most planes. A mesh has two. */
int64_t dc_mesh_array_bytes(int64_t size, int ranks);

/* Free it even if this fails. */
dc_status dc_mesh_create(dc_team *team, dc_mesh *mesh, int64_t size);
void dc_mesh_free(dc_mesh *mesh);

/* mode(k) = the sum of value(x) exp(-i k x), and back with exp(i k x). Neither divides by the
 * number of points. They may exchange the mesh's two arrays. */
dc_status dc_mesh_forward(dc_mesh *mesh);
dc_status dc_mesh_backward(dc_mesh *mesh);

static inline int64_t dc_mesh_rows(const dc_mesh *mesh) {
    return mesh->planes.count * mesh->size;
}

static inline int64_t dc_mesh_modes(const dc_mesh *mesh) {
    return dc_mesh_rows(mesh) * mesh->depth;
}

/* The wave vector of one of this rank's modes, in units of 2 pi over the side. */
static inline void dc_mesh_wave(const dc_mesh *mesh, int64_t mode, int64_t wave[3]) {
    const int64_t size = mesh->size, row = mode / mesh->depth;
    const int64_t x = row % size, y = mesh->planes.first + row / size;
    wave[0] = 2 * x > size ? x - size : x;
    wave[1] = 2 * y > size ? y - size : y;
    wave[2] = mode % mesh->depth;
}

static inline int64_t dc_wave_norm2(const int64_t wave[3]) {
    return wave[0] * wave[0] + wave[1] * wave[1] + wave[2] * wave[2];
}
