#include "cosmology/spectrum.h"

#include "io/random.h"
#include "mesh/assign.h"

/* With the usual cubic spline, of order 4, a lattice's last bins would be 2.5% off. */
enum { ORDER = 6 };

enum { MODES, WAVENUMBER, POWER, SUMS };

int64_t dc_spectrum_bytes(int64_t bodies, int64_t mesh_size, int ranks) {
    return 3 * dc_mesh_array_bytes(mesh_size, ranks) +
           dc_assignment_bytes(dc_ceil_div(bodies, ranks), ORDER);
}

static void weigh(dc_team *team, const dc_particles *particles, dc_spectrum *spectrum) {
    dc_exact_sum mass = {0}, squares = {0};
    for (int64_t i = 0; i < particles->own.count; i++)
        dc_sum_add(&mass, particles->mass[i]);
    dc_team_sum_exactly(team, &mass, 1);
    spectrum->mass = dc_sum_value(&mass);
    for (int64_t i = 0; i < particles->own.count; i++)
        dc_sum_add(&squares, pow(particles->mass[i] / spectrum->mass, 2));
    dc_team_sum_exactly(team, &squares, 1);
    spectrum->shot_noise = pow(spectrum->side, 3) * dc_sum_value(&squares);
}

/* The second mesh lies half a cell aside, so the mean of the two has none of the odd aliases. */
static dc_status find_modes(const dc_particles *particles, dc_spectrum *spectrum) {
    DC_SCOPED_ARENA(arena);
    dc_mesh *mesh = &spectrum->mesh;
    dc_error *error = &mesh->team->error;
    double complex *first = dc_arena_alloc(&arena, dc_mesh_modes(mesh), sizeof *first, error);
    double complex *factor = dc_arena_alloc(&arena, 2 * mesh->depth, sizeof *factor, error);
    double *window = dc_arena_alloc(&arena, 2 * mesh->depth, sizeof *window, error);
    DC_TRY(dc_team_agree(mesh->team));
    factor += mesh->depth;
    window += mesh->depth;
    for (int64_t wave = 1 - mesh->depth; wave < mesh->depth; wave++) {
        factor[wave] = cexp(I * M_PI * (double)wave / (double)mesh->size);
        window[wave] = dc_assignment_window(ORDER, wave, mesh->size);
    }
    dc_assignment assignment = {particles->own.count, particles->position, particles->mass,
                                spectrum->side, ORDER};
    DC_TRY(dc_mesh_assign(mesh, &assignment));
    DC_TRY(dc_mesh_forward(mesh));
    memcpy(first, mesh->modes, (size_t)dc_mesh_modes(mesh) * sizeof *first);
    assignment.shift = 0.5;
    DC_TRY(dc_mesh_assign(mesh, &assignment));
    DC_TRY(dc_mesh_forward(mesh));
#pragma omp parallel for
    for (int64_t mode = 0; mode < dc_mesh_modes(mesh); mode++) {
        int64_t k[3];
        dc_mesh_wave(mesh, mode, k);
        const double complex second =
            mesh->modes[mode] * factor[k[0]] * factor[k[1]] * factor[k[2]];
        mesh->modes[mode] = (first[mode] + second) / spectrum->mass /
                            (2 * window[k[0]] * window[k[1]] * window[k[2]]);
    }
    return DC_OK;
}

static int64_t bin_of(const int64_t wave[3]) {
    return llrint(sqrt((double)dc_wave_norm2(wave))) - 1;
}

static void sum_plane(const dc_spectrum *spectrum, int64_t plane, double (*sums)[SUMS]) {
    const dc_mesh *mesh = &spectrum->mesh;
    const int64_t modes = mesh->size * mesh->depth;
    for (int64_t mode = plane * modes; mode < (plane + 1) * modes; mode++) {
        int64_t wave[3];
        dc_mesh_wave(mesh, mode, wave);
        const int64_t bin = bin_of(wave);
        if (bin < 0 || bin >= spectrum->count)
            continue;
        const double copies = wave[2] ? 2 : 1; /* the mesh leaves out the conjugates */
        sums[bin][MODES] += copies;
        sums[bin][WAVENUMBER] += copies * sqrt((double)dc_wave_norm2(wave));
        sums[bin][POWER] += copies * creal(mesh->modes[mode] * conj(mesh->modes[mode]));
    }
}

/* A plane is summed in one order on any ranks, and the planes' sums are added exactly. */
static dc_status fill_bins(dc_team *team, dc_spectrum *spectrum) {
    DC_SCOPED_ARENA(arena);
    const int64_t count = spectrum->count, planes = spectrum->mesh.planes.count;
    double(*partial)[SUMS] = dc_arena_alloc(&arena, planes * count, sizeof *partial, &team->error);
    dc_exact_sum(*sums)[SUMS] = dc_arena_alloc(&arena, count, sizeof *sums, &team->error);
    spectrum->bins =
        dc_arena_alloc(&spectrum->mesh.arena, count, sizeof *spectrum->bins, &team->error);
    DC_TRY(dc_team_agree(team));
#pragma omp parallel for schedule(dynamic)
    for (int64_t plane = 0; plane < planes; plane++)
        sum_plane(spectrum, plane, partial + plane * count);
    for (int64_t i = 0; i < planes * count; i++)
        for (int sum = 0; sum < SUMS; sum++)
            dc_sum_add(&sums[i % count][sum], partial[i][sum]);
    dc_team_sum_exactly(team, (dc_exact_sum *)sums, count * SUMS);
    for (int64_t bin = 0; bin < count; bin++) {
        const double modes = dc_sum_value(&sums[bin][MODES]);
        spectrum->bins[bin] = (dc_spectrum_bin){
            2 * M_PI / spectrum->side * dc_sum_over(&sums[bin][WAVENUMBER], modes),
            pow(spectrum->side, 3) * dc_sum_over(&sums[bin][POWER], modes), (int64_t)modes};
    }
    return DC_OK;
}

dc_status dc_spectrum_measure(dc_team *team, const dc_particles *particles, double side,
                              int64_t mesh_size, dc_spectrum *spectrum) {
    *spectrum = (dc_spectrum){.side = side, .count = (mesh_size - 1) / 2};
    weigh(team, particles, spectrum);
    DC_TRY(dc_mesh_create(team, &spectrum->mesh, mesh_size));
    DC_TRY(find_modes(particles, spectrum));
    return fill_bins(team, spectrum);
}

static double complex direct_mode(const dc_spectrum *spectrum, const dc_particles *particles,
                                  const int64_t wave[3]) {
    double sum[2] = {0};
#pragma omp parallel for reduction(+ : sum[:2])
    for (int64_t i = 0; i < particles->own.count; i++) {
        double phase = 0;
        for (int axis = 0; axis < 3; axis++)
            phase += 2 * M_PI * (double)wave[axis] * particles->position[3 * i + axis];
        sum[0] += particles->mass[i] * cos(phase / spectrum->side);
        sum[1] += particles->mass[i] * sin(phase / spectrum->side);
    }
    dc_team_allreduce_reals(spectrum->mesh.team, DC_SUM, sum, 2);
    return (sum[0] - I * sum[1]) / spectrum->mass;
}

double dc_spectrum_error(const dc_spectrum *spectrum, const dc_particles *particles) {
    const dc_mesh *mesh = &spectrum->mesh;
    dc_random random = {0};
    double largest = 0;
    for (int sample = 0; sample < DC_SPECTRUM_SAMPLES; sample++) {
        const double reach = ceil((double)spectrum->count * (sample + 1) / DC_SPECTRUM_SAMPLES);
        int64_t wave[3], bin;
        do {
            for (int axis = 0; axis < 3; axis++)
                wave[axis] = llrint(reach * (2 * dc_random_uniform(&random) - 1));
            bin = bin_of(wave);
        } while (wave[2] < 0 || bin < 0 || bin >= spectrum->count);
        const double complex direct = direct_mode(spectrum, particles, wave);
        const int64_t x = (wave[0] + mesh->size) % mesh->size,
                      y = (wave[1] + mesh->size) % mesh->size;
        if (!dc_range_holds(mesh->planes, y))
            continue;
        const int64_t mode = ((y - mesh->planes.first) * mesh->size + x) * mesh->depth + wave[2];
        /* A perfect lattice has no power but rounding. */
        const double power = spectrum->bins[bin].power + 1e-12 * spectrum->shot_noise;
        largest =
            fmax(largest, cabs(mesh->modes[mode] - direct) / sqrt(power / pow(spectrum->side, 3)));
    }
    return dc_team_allreduce_real(mesh->team, DC_MAX, largest);
}

void dc_spectrum_free(dc_spectrum *spectrum) {
    dc_mesh_free(&spectrum->mesh);
}
