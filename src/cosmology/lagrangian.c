/* x = q - D1 grad(phi1) + D2 grad(phi2), where the Laplacian of phi1 is today's linear contrast,
 * and that of phi2 is the sum over i < j of phi1_ii phi1_jj - phi1_ij^2. */
#include "cosmology/lagrangian.h"

#include "io/random.h"
#include "mesh/mesh.h"

#include <stdlib.h>

/* Starts zeroed. */
typedef struct {
    const dc_lagrangian *start;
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

/* The mean is left out, and so are the Nyquist planes, where a gradient has no sign. */
static bool is_used(const dc_mesh *mesh, const int64_t wave[3]) {
    return dc_wave_norm2(wave) && 2 * wave[0] != mesh->size && 2 * wave[1] != mesh->size &&
           2 * wave[2] != mesh->size;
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
    for (int64_t mode = 0; mode < dc_mesh_modes(mesh); mode++) {
        int64_t wave[3];
        dc_mesh_wave(mesh, mode, wave);
        if (is_used(mesh, wave))
            fields->laplacian[mode] = amplitude[dc_wave_norm2(wave)] * noise(start->seed, wave);
    }
    return DC_OK;
}

enum { NO_AXIS = -1 };

/* Leaves in the mesh the derivative, along one axis or two, of phi. */
static dc_status differentiate(fields *fields, int first, int second) {
    dc_mesh *mesh = &fields->mesh;
    const double length = fields->start->side / (2 * M_PI);
#pragma omp parallel for
    for (int64_t mode = 0; mode < dc_mesh_modes(mesh); mode++) {
        int64_t wave[3];
        dc_mesh_wave(mesh, mode, wave);
        const double share =
            is_used(mesh, wave) ? (double)wave[first] / (double)dc_wave_norm2(wave) : 0;
        mesh->modes[mode] = fields->laplacian[mode] *
                            (second == NO_AXIS ? -I * length : (double)wave[second]) * share;
    }
    return dc_mesh_backward(mesh);
}

static void add_square(fields *fields, double factor) {
    const dc_mesh *mesh = &fields->mesh;
#pragma omp parallel for
    for (int64_t i = 0; i < 2 * dc_mesh_modes(mesh); i++)
        fields->source[i] += factor * mesh->values[i] * mesh->values[i];
}

static double root_mean_square(const dc_mesh *mesh) {
    dc_exact_sum sum = {0};
    for (int64_t row = 0; row < dc_mesh_rows(mesh); row++) {
        double squares = 0;
        for (int64_t z = 0; z < mesh->size; z++)
            squares += pow(mesh->values[2 * row * mesh->depth + z], 2);
        dc_sum_add(&sum, squares);
    }
    dc_team_sum_exactly(mesh->team, &sum, 1);
    return sqrt(dc_sum_over(&sum, pow((double)mesh->size, 3)));
}

/* Leaves its modes in the mesh. It equals half of the contrast squared less all phi1_ij^2. */
static dc_status find_source(fields *fields, double *contrast) {
    dc_mesh *mesh = &fields->mesh;
    const size_t bytes = (size_t)dc_mesh_modes(mesh) * sizeof *mesh->modes;
    const double half = 0.5 / pow((double)mesh->size, 3); /* the forward transform only sums */
    memcpy(mesh->modes, fields->laplacian, bytes);
    DC_TRY(dc_mesh_backward(mesh));
    *contrast = fields->start->growth.first * root_mean_square(mesh);
    add_square(fields, half);
    for (int i = 0; i < 3; i++)
        for (int j = i; j < 3; j++) {
            DC_TRY(differentiate(fields, i, j));
            add_square(fields, i == j ? -half : -2 * half);
        }
    memcpy(mesh->values, fields->source, bytes);
    return dc_mesh_forward(mesh);
}

/* Moves the bodies by `factor` times the gradient of phi. */
static dc_status displace(fields *fields, double factor, double rate, dc_particles *particles) {
    const dc_lagrangian *start = fields->start;
    dc_mesh *mesh = &fields->mesh;
    const int64_t size = mesh->size;
    const double a = start->scale_factor;
    const double speed = a * 100 * dc_expansion_rate(&start->power.universe, a) * rate;
    const dc_range held = {mesh->planes.first * size * size, dc_mesh_rows(mesh) * size};
    for (int axis = 0; axis < 3; axis++) {
        DC_TRY(differentiate(fields, axis, NO_AXIS));
        double *packed = (double *)mesh->spare;
        for (int64_t row = 0; row < dc_mesh_rows(mesh); row++)
            memcpy(packed + row * size, mesh->modes + row * mesh->depth,
                   (size_t)size * sizeof *packed);
        dc_team_repartition(mesh->team, sizeof *packed, packed, held, fields->shift,
                            particles->own);
#pragma omp parallel for
        for (int64_t i = 0; i < particles->own.count; i++) {
            particles->position[3 * i + axis] += factor * fields->shift[i];
            particles->velocity[3 * i + axis] += speed * factor * fields->shift[i];
        }
    }
    return DC_OK;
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
    DC_TRY(dc_mesh_create(team, mesh, fields->start->size));
    const int64_t modes = dc_mesh_modes(mesh);
    fields->laplacian = dc_arena_alloc(&mesh->arena, modes, sizeof *mesh->modes, &team->error);
    fields->source = dc_arena_alloc(&mesh->arena, modes, sizeof *mesh->modes, &team->error);
    fields->shift =
        dc_arena_alloc(&mesh->arena, particles->own.count, sizeof(double), &team->error);
    DC_TRY(dc_team_agree(team));
    lay_lattice(fields->start, particles);
    DC_TRY(draw_contrast(fields));
    DC_TRY(displace(fields, -growth.first, growth.first_rate, particles));
    DC_TRY(find_source(fields, contrast));
    memcpy(fields->laplacian, mesh->modes, (size_t)modes * sizeof *mesh->modes);
    return displace(fields, growth.second, growth.second_rate, particles);
}

dc_status dc_lagrangian_displace(dc_team *team, const dc_lagrangian *start, dc_particles *particles,
                                 double *contrast) {
    fields fields = {start};
    const dc_status status = make(team, &fields, particles, contrast);
    dc_mesh_free(&fields.mesh);
    return status;
}
