/* x = q - D1 grad(phi1) + D2 grad(phi2), where the Laplacian of phi1 is today's linear contrast,
 * and that of phi2 is the sum over i < j of phi1_ii phi1_jj - phi1_ij^2. */
#include "cosmology/lagrangian.h"

#include "host/backend.h"
#include "io/random.h"
#include "mesh/mesh.h"
#include "mpi/agree.h"

#include <complex.h>
#include <stdlib.h>
#include <string.h>

/* Starts zeroed. */
typedef struct {
    const dc_lagrangian *start;
    dc_device cpu; /* so the host can reach the mesh */
    dc_mesh mesh;
    double complex *laplacian; /* the modes of that of phi1, and later of phi2 */
    double *source;            /* of the second order, as the mesh holds values */
    double *shift;             /* of each own body along one axis */
} fields;

static int64_t highest_wave(const dc_lagrangian *start) {
    return (start->size - 1) / 2;
}

double dc_lagrangian_reach(const dc_lagrangian *start) {
    return 2 * M_PI / start->side * sqrt(3) * (double)highest_wave(start);
}

/* Of the values. */
static int64_t own_rows(const dc_mesh *mesh) {
    return mesh->layout.x.count * mesh->layout.size[1];
}

/* Sets the wave vector of the first mode in the row of that x and own y, and returns its place. */
static int64_t find_row(const dc_mesh_layout *layout, int64_t x, int64_t y, int64_t wave[3]) {
    wave[0] = dc_wave_of(x, layout->size[0]);
    wave[1] = dc_wave_of(layout->y.first + y, layout->size[1]);
    wave[2] = 0;
    return dc_modes_of_x(layout, x) + y * layout->depth;
}

/* The mean is left out, and so are the Nyquist planes, where a gradient has no sign. */
static bool is_used(int64_t size, const int64_t wave[3]) {
    return dc_wave_norm2(wave) && 2 * wave[0] != size && 2 * wave[1] != size && 2 * wave[2] != size;
}

/* A complex Gaussian of variance 1. It is keyed by the wave vector, so a finer lattice with the
 * same seed has the same large scales. */
static double complex noise(uint64_t seed, const int64_t wave[3]) {
    const int64_t key = (wave[2] * DC_LARGEST_MESH + wave[1]) * DC_LARGEST_MESH + wave[0];
    dc_random random = {.seed = seed, .index = (uint64_t)llabs(key)};
    const double amplitude = sqrt(-log(dc_random_uniform(&random)));
    const double phase = 2 * M_PI * dc_random_uniform(&random);
    return amplitude * cexp(I * (key < 0 ? -phase : phase));
}

static dc_status draw_contrast(fields *fields) {
    DC_SCOPED_ARENA(arena);
    const dc_lagrangian *start = fields->start;
    const dc_mesh *mesh = &fields->mesh;
    const int64_t largest = 3 * highest_wave(start) * highest_wave(start);
    double *amplitude = dc_arena_alloc(&arena, largest + 1, sizeof *amplitude, &mesh->team->error);
    DC_TRY(dc_team_agree(mesh->team));
#pragma omp parallel for
    for (int64_t norm2 = 1; norm2 <= largest; norm2++) {
        const double k = 2 * M_PI / start->side * sqrt((double)norm2);
        amplitude[norm2] = sqrt(dc_power_at(&start->power, k) / pow(start->side, 3));
    }
#pragma omp parallel for
    for (int64_t x = 0; x < start->size; x++)
        for (int64_t y = 0, wave[3]; y < mesh->layout.y.count; y++)
            for (double complex *row = fields->laplacian + find_row(&mesh->layout, x, y, wave);
                 wave[2] < mesh->layout.depth; wave[2]++)
                if (is_used(start->size, wave))
                    row[wave[2]] = amplitude[dc_wave_norm2(wave)] * noise(start->seed, wave);
    return DC_OK;
}

enum { NO_AXIS = -1 };

/* Leaves in the mesh the derivative, along one axis or two, of phi. */
static void differentiate(fields *fields, int first, int second) {
    const dc_mesh_layout *layout = &fields->mesh.layout;
    const int64_t size = fields->start->size;
    const double length = fields->start->side / (2 * M_PI);
    double complex *modes = fields->mesh.cells;
#pragma omp parallel for
    for (int64_t x = 0; x < size; x++)
        for (int64_t y = 0, wave[3]; y < layout->y.count; y++)
            for (int64_t mode = find_row(layout, x, y, wave); wave[2] < layout->depth;
                 wave[2]++, mode++) {
                const double share =
                    is_used(size, wave) ? (double)wave[first] / (double)dc_wave_norm2(wave) : 0;
                const double complex value = fields->laplacian[mode] * share;
                modes[mode] = second == NO_AXIS
                                  ? __builtin_complex(cimag(value), -creal(value)) * length
                                  : value * (double)wave[second];
            }
    dc_mesh_backward(&fields->mesh);
}

static void add_square(fields *fields, double factor) {
    const double *values = fields->mesh.cells;
#pragma omp parallel for
    for (int64_t i = 0; i < own_rows(&fields->mesh) * 2 * fields->mesh.layout.depth; i++)
        fields->source[i] += factor * values[i] * values[i];
}

static double root_mean_square(const dc_mesh *mesh) {
    const int64_t size = mesh->layout.size[2];
    const double *values = mesh->cells;
    dc_exact_sum sum = {0};
    for (int64_t row = 0; row < own_rows(mesh); row++) {
        double squares = 0;
        for (int64_t z = 0; z < size; z++)
            squares += pow(values[2 * row * mesh->layout.depth + z], 2);
        dc_sum_add(&sum, squares);
    }
    dc_team_sum_exactly(mesh->team, &sum, 1);
    return sqrt(dc_sum_over(&sum, pow((double)size, 3)));
}

/* Puts the modes of the second order's source in the place of the first's. It equals half of the
 * contrast squared less all phi1_ij^2. */
static void find_source(fields *fields, double *contrast) {
    dc_mesh *mesh = &fields->mesh;
    /* In a cube, a rank's values take as much room as its modes. */
    const size_t bytes = (size_t)dc_mesh_modes(&mesh->layout) * sizeof *fields->laplacian;
    const double half = 0.5 / pow((double)fields->start->size, 3); /* the transform only sums */
    memcpy(mesh->cells, fields->laplacian, bytes);
    dc_mesh_backward(mesh);
    *contrast = fields->start->growth.first * root_mean_square(mesh);
    add_square(fields, half);
    for (int i = 0; i < 3; i++)
        for (int j = i; j < 3; j++) {
            differentiate(fields, i, j);
            add_square(fields, i == j ? -half : -2 * half);
        }
    memcpy(mesh->cells, fields->source, bytes);
    dc_mesh_forward(mesh, DC_MESH_VALUES);
    memcpy(fields->laplacian, mesh->cells, bytes);
}

/* Moves the bodies by `factor` times the gradient of phi. */
static void displace(fields *fields, double factor, double rate, dc_particles *particles) {
    const dc_lagrangian *start = fields->start;
    dc_mesh *mesh = &fields->mesh;
    const int64_t size = start->size;
    const double a = start->scale_factor;
    const double speed = a * 100 * dc_expansion_rate(&start->power.universe, a) * rate;
    const dc_range held = {mesh->layout.x.first * size * size, own_rows(mesh) * size};
    for (int axis = 0; axis < 3; axis++) {
        differentiate(fields, axis, NO_AXIS);
        double *packed = mesh->cells;
        for (int64_t row = 0; row < own_rows(mesh); row++)
            memmove(packed + row * size, packed + row * 2 * mesh->layout.depth,
                    (size_t)size * sizeof *packed);
        dc_team_repartition(mesh->team, sizeof *packed, packed, held, fields->shift,
                            particles->own);
#pragma omp parallel for
        for (int64_t i = 0; i < particles->own.count; i++) {
            particles->position[3 * i + axis] += factor * fields->shift[i];
            particles->velocity[3 * i + axis] += speed * factor * fields->shift[i];
        }
    }
}

static void lay_lattice(const dc_lagrangian *start, dc_particles *particles) {
#pragma omp parallel for
    for (int64_t i = 0; i < particles->own.count; i++) {
        int64_t rest = particles->own.first + i;
        for (int axis = 2; axis >= 0; axis--, rest /= start->size)
            particles->position[3 * i + axis] =
                (double)(rest % start->size) * start->side / (double)start->size;
    }
}

static dc_status make(dc_team *team, fields *fields, dc_particles *particles, double *contrast) {
    const dc_growth growth = fields->start->growth;
    dc_mesh *mesh = &fields->mesh;
    const int64_t size = fields->start->size;
    DC_TRY(
        dc_mesh_create(team, &fields->cpu, &(dc_mesh_spec){{size, size, size}, DC_DOUBLE}, mesh));
    const int64_t modes = dc_mesh_modes(&mesh->layout);
    fields->laplacian = dc_arena_alloc(&mesh->arena, modes, sizeof(double complex), &team->error);
    fields->source = dc_arena_alloc(&mesh->arena, modes, sizeof(double complex), &team->error);
    fields->shift =
        dc_arena_alloc(&mesh->arena, particles->own.count, sizeof(double), &team->error);
    DC_TRY(dc_team_agree(team));
    lay_lattice(fields->start, particles);
    DC_TRY(draw_contrast(fields));
    displace(fields, -growth.first, growth.first_rate, particles);
    find_source(fields, contrast);
    displace(fields, growth.second, growth.second_rate, particles);
    return dc_agree_on_device(team, &fields->cpu);
}

dc_status dc_lagrangian_displace(dc_team *team, const dc_lagrangian *start, dc_particles *particles,
                                 double *contrast) {
    fields fields = {start};
    dc_device_open(&fields.cpu, &dc_host_backend, 0, DC_ISA_PORTABLE);
    const dc_status status = make(team, &fields, particles, contrast);
    dc_mesh_free(&fields.mesh);
    dc_device_close(&fields.cpu);
    return status;
}
