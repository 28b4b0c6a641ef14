#include "mesh/mesh.h"

#include "io/modules.h"

#include <string.h>

static const dc_fft *load_fft(dc_error *error) {
    return dc_load_format((dc_format_module){"fft", "libkissfft-dev"}, "the mesh",
                          "Fourier transformed", error);
}

dc_status dc_mesh_check_library(dc_team *team) {
    load_fft(&team->error);
    return dc_team_agree(team);
}

int64_t dc_mesh_array_bytes(int64_t size, int ranks) {
    return dc_ceil_div(size, ranks) * size * (size / 2 + 1) * (int64_t)sizeof(double complex);
}

dc_status dc_mesh_create(dc_team *team, dc_mesh *mesh, int64_t size) {
    dc_error *error = &team->error;
    *mesh = (dc_mesh){team, size, size / 2 + 1, dc_split(size, team->size, team->rank)};
    mesh->fft = load_fft(error);
    mesh->modes = dc_arena_alloc(&mesh->arena, dc_mesh_modes(mesh), sizeof *mesh->modes, error);
    mesh->spare = dc_arena_alloc(&mesh->arena, dc_mesh_modes(mesh), sizeof *mesh->spare, error);
    mesh->counts = dc_arena_alloc(&mesh->arena, team->size, sizeof *mesh->counts, error);
    DC_TRY(dc_team_agree(team));
    for (int rank = 0; rank < team->size; rank++)
        mesh->counts[rank] = mesh->planes.count * dc_split(size, team->size, rank).count;
    return DC_OK;
}

void dc_mesh_free(dc_mesh *mesh) {
    dc_arena_free(&mesh->arena);
    *mesh = (dc_mesh){0};
}

/* [a][b][z] becomes [b][a][z]. The rows leave as [b][own a], and arrive as [rank][own b][its a]. */
static void transpose(dc_mesh *mesh) {
    const int64_t size = mesh->size, depth = mesh->depth, own = mesh->planes.count;
    const size_t bytes = (size_t)depth * sizeof *mesh->modes;
    double complex *modes = mesh->modes, *spare = mesh->spare;
#pragma omp parallel for
    for (int64_t b = 0; b < size; b++)
        for (int64_t a = 0; a < own; a++)
            memcpy(spare + (b * own + a) * depth, modes + (a * size + b) * depth, bytes);
    if (mesh->team->size > 1) {
        dc_team_alltoallv(mesh->team, (int64_t)bytes, spare, mesh->counts, modes, mesh->counts);
#pragma omp parallel for
        for (int64_t b = 0; b < own; b++)
            for (int rank = 0; rank < mesh->team->size; rank++) {
                const dc_range its = dc_split(size, mesh->team->size, rank);
                memcpy(spare + (b * size + its.first) * depth,
                       modes + (its.first * own + b * its.count) * depth,
                       (size_t)its.count * bytes);
            }
    }
    mesh->modes = spare;
    mesh->spare = modes;
}

/* One thread's plan, and a line before and after its transform. */
typedef struct {
    void *plan;
    double complex *from, *to;
} line_buffer;

typedef void line_transform(const dc_mesh *mesh, int64_t line, line_buffer buffer);

static void row_forward(const dc_mesh *mesh, int64_t row, line_buffer buffer) {
    for (int64_t z = 0; z < mesh->size; z++)
        buffer.from[z] = mesh->values[2 * row * mesh->depth + z];
    mesh->fft->transform(buffer.plan, buffer.from, buffer.to);
    memcpy(mesh->modes + row * mesh->depth, buffer.to, (size_t)mesh->depth * sizeof *buffer.to);
}

static void row_backward(const dc_mesh *mesh, int64_t row, line_buffer buffer) {
    const double complex *modes = mesh->modes + row * mesh->depth;
    for (int64_t z = 0; z < mesh->size; z++)
        buffer.from[z] = z < mesh->depth ? modes[z] : conj(modes[mesh->size - z]);
    mesh->fft->transform(buffer.plan, buffer.from, buffer.to);
    for (int64_t z = 0; z < mesh->size; z++)
        mesh->values[2 * row * mesh->depth + z] = creal(buffer.to[z]);
}

/* Along the second index. */
static void column(const dc_mesh *mesh, int64_t line, line_buffer buffer) {
    const int64_t size = mesh->size, depth = mesh->depth;
    double complex *first = mesh->modes + line / depth * size * depth + line % depth;
    for (int64_t i = 0; i < size; i++)
        buffer.from[i] = first[i * depth];
    mesh->fft->transform(buffer.plan, buffer.from, buffer.to);
    for (int64_t i = 0; i < size; i++)
        first[i * depth] = buffer.to[i];
}

static void transform_lines(const dc_mesh *mesh, line_transform *transform, bool inverse) {
    const int64_t lines = mesh->planes.count * (transform == column ? mesh->depth : mesh->size);
    bool failed = false;
#pragma omp parallel reduction(| : failed)
    {
        DC_SCOPED_ARENA(arena);
        double complex *both = dc_arena_alloc(&arena, 2 * mesh->size, sizeof *both, &(dc_error){0});
        void *plan = mesh->fft->plan(mesh->size, inverse);
        failed = !both || !plan;
#pragma omp for
        for (int64_t line = 0; line < lines; line++)
            if (!failed)
                transform(mesh, line, (line_buffer){plan, both, both + mesh->size});
        mesh->fft->release(plan);
    }
    if (failed)
        dc_error_set(&mesh->team->error, DC_FAILED, "out of memory in a Fourier transform");
}

dc_status dc_mesh_forward(dc_mesh *mesh) {
    transform_lines(mesh, row_forward, false);
    transform_lines(mesh, column, false);
    transpose(mesh);
    transform_lines(mesh, column, false);
    return dc_team_agree(mesh->team);
}

dc_status dc_mesh_backward(dc_mesh *mesh) {
    transform_lines(mesh, column, true);
    transpose(mesh);
    transform_lines(mesh, column, true);
    transform_lines(mesh, row_backward, true);
    return dc_team_agree(mesh->team);
}
