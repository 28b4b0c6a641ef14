#include "cosmology/spectrum.h"

#include "io/random.h"
#include "kernels/mesh/spectrum.h"
#include "mesh/assign.h"
#include "mpi/agree.h"

#include <complex.h>

/* With the usual cubic spline, of order 4, a lattice's last bins would be 2.5% off. */
enum { ORDER = 6 };

enum { BODIES_AT_ONCE = 1 << 18 };

enum { MODES, WAVENUMBER, POWER, SUMS };

static dc_mesh_spec cube_of(int64_t size) {
    return (dc_mesh_spec){{size, size, size}, DC_DOUBLE, ORDER};
}

static int64_t mode_bytes(const dc_mesh_layout *layout) {
    return dc_mesh_modes(layout) * (int64_t)sizeof(double complex);
}

dc_memory_need dc_spectrum_need(int64_t bodies, int64_t mesh_size, int ranks) {
    const dc_mesh_spec spec = cube_of(mesh_size);
    const dc_mesh_layout layout = dc_mesh_layout_of(&spec, ranks, 0);
    const int64_t batch = dc_min(dc_ceil_div(bodies, ranks), BODIES_AT_ONCE);
    const int64_t twin = batch * (int64_t)sizeof(double[4]);
    const dc_memory_need mesh = dc_mesh_need(&spec, ranks),
                         points = dc_assignment_need(&spec, batch, ranks);
    return (dc_memory_need){mesh.host + points.host + twin,
                            mesh.device + points.device + twin + mode_bytes(&layout)};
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

/* The bodies go to the device in batches, so that it needs no room for them all. */
static dc_status assign(dc_assignment *assignment, const dc_particles *particles, dc_twin batch,
                        double shift) {
    dc_team *team = assignment->mesh->team;
    dc_device *device = assignment->mesh->device;
    const int64_t most = dc_team_allreduce_integer(team, DC_MAX, particles->own.count);
    dc_assignment_begin(assignment, shift);
    for (int64_t first = 0; first < most; first += BODIES_AT_ONCE) {
        const int64_t count = dc_max(0, dc_min(BODIES_AT_ONCE, particles->own.count - first));
        DC_TRY(dc_agree_on_device(team, device));
        double *host = batch.host, *reals = batch.device;
        if (count) {
            memcpy(host, particles->position + 3 * first, (size_t)count * sizeof(double[3]));
            memcpy(host + 3 * count, particles->mass + first, (size_t)count * sizeof(double));
        }
        dc_twin_send(device, batch, count * (int64_t)sizeof(double[4]));
        DC_TRY(dc_assignment_add(
            assignment,
            &(dc_mesh_points){count, {reals, 3, DC_DOUBLE}, {reals + 3 * count, 1, DC_DOUBLE}}));
    }
    dc_assignment_transform(assignment);
    return DC_OK;
}

static dc_status find_modes(const dc_particles *particles, dc_spectrum *spectrum,
                            dc_spectrum_job *job) {
    dc_mesh *mesh = &spectrum->mesh;
    dc_device *device = mesh->device;
    const int64_t size = mesh->layout.size[0], bytes = mode_bytes(&mesh->layout);
    const double box[] = {spectrum->side, spectrum->side, spectrum->side};
    void *first = dc_device_alloc(device, DC_DEVICE_MEMORY, bytes);
    const dc_twin factors = dc_twin_create(device, size * (int64_t)sizeof(dc_wave_factors));
    const dc_twin batch = dc_twin_create(device, dc_min(particles->own.count, BODIES_AT_ONCE) *
                                                     (int64_t)sizeof(double[4]));
    dc_assignment assignment;
    DC_TRY(dc_assignment_create(mesh, box, spectrum->mass, &assignment));
    for (int64_t index = 0; index < size; index++) {
        const double periods = (double)dc_wave_of(index, size) / (double)size;
        ((dc_wave_factors *)factors.host)[index] =
            (dc_wave_factors){M_PI * periods, dc_assignment_window(ORDER, periods)};
    }
    dc_twin_send(device, factors, size * (int64_t)sizeof(dc_wave_factors));
    DC_TRY(assign(&assignment, particles, batch, 0));
    dc_copy_on_device(device, DC_STREAM_COMPUTE, first, mesh->cells, bytes);
    DC_TRY(assign(&assignment, particles, batch, 0.5));
    *job = (dc_spectrum_job){mesh->layout,
                             first,
                             mesh->cells,
                             factors.device,
                             spectrum->mass / assignment.job.weight_unit,
                             spectrum->count};
    DC_LAUNCH(device, DC_STREAM_COMPUTE, spectrum_interlace, job);
    return DC_OK;
}

/* The planes' sums are added exactly. */
static dc_status fill_bins(dc_team *team, dc_spectrum *spectrum, dc_spectrum_job *job) {
    DC_SCOPED_ARENA(arena);
    dc_device *device = spectrum->mesh.device;
    const int64_t count = spectrum->count, rings = job->layout.y.count * count;
    const dc_twin partial = dc_twin_create(device, rings * (int64_t)sizeof(dc_bin_sums));
    dc_exact_sum(*sums)[SUMS] = dc_arena_alloc(&arena, count, sizeof *sums, &team->error);
    spectrum->bins =
        dc_arena_alloc(&spectrum->mesh.arena, count, sizeof *spectrum->bins, &team->error);
    job->sums = partial.device;
    DC_LAUNCH(device, DC_STREAM_COMPUTE, spectrum_bins, job);
    dc_twin_fetch(device, partial, rings * (int64_t)sizeof(dc_bin_sums));
    DC_TRY(dc_agree_on_device(team, device));
    for (int64_t i = 0; i < rings; i++) {
        const dc_bin_sums *ring = (const dc_bin_sums *)partial.host + i;
        dc_sum_add(&sums[i % count][MODES], ring->modes);
        dc_sum_add(&sums[i % count][WAVENUMBER], ring->wavenumber);
        dc_sum_add(&sums[i % count][POWER], ring->power);
    }
    dc_team_sum_exactly(team, (dc_exact_sum *)sums, count * SUMS);
    for (int64_t bin = 0; bin < count; bin++) {
        const double modes = dc_sum_value(&sums[bin][MODES]);
        spectrum->bins[bin] = (dc_spectrum_bin){
            2 * M_PI / spectrum->side * dc_sum_over(&sums[bin][WAVENUMBER], modes),
            pow(spectrum->side, 3) * dc_sum_over(&sums[bin][POWER], modes), (int64_t)modes};
    }
    return DC_OK;
}

dc_status dc_spectrum_measure(dc_team *team, dc_device *device, const dc_particles *particles,
                              double side, int64_t mesh_size, dc_spectrum *spectrum) {
    const dc_mesh_spec spec = cube_of(mesh_size);
    dc_spectrum_job job;
    *spectrum = (dc_spectrum){.side = side, .count = (mesh_size - 1) / 2};
    weigh(team, particles, spectrum);
    DC_TRY(dc_mesh_create(team, device, &spec, &spectrum->mesh));
    DC_TRY(find_modes(particles, spectrum, &job));
    return fill_bins(team, spectrum, &job);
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
    const dc_mesh_layout *layout = &mesh->layout;
    const int64_t size = layout->size[0];
    dc_random random = {0};
    double largest = 0;
    for (int sample = 0; sample < DC_SPECTRUM_SAMPLES; sample++) {
        const double reach = ceil((double)spectrum->count * (sample + 1) / DC_SPECTRUM_SAMPLES);
        int64_t wave[3], bin;
        do {
            for (int axis = 0; axis < 3; axis++)
                wave[axis] = llrint(reach * (2 * dc_random_uniform(&random) - 1));
            bin = dc_bin_of(dc_wave_norm2(wave));
        } while (wave[2] < 0 || bin < 0 || bin >= spectrum->count);
        const double complex direct = direct_mode(spectrum, particles, wave);
        const int64_t x = (wave[0] + size) % size, y = (wave[1] + size) % size;
        if (!dc_range_holds(layout->y, y))
            continue;
        const int64_t at =
            dc_modes_of_x(layout, x) + (y - layout->y.first) * layout->depth + wave[2];
        double complex mode = 0;
        dc_copy_from_card(mesh->device, &mode, (double complex *)mesh->cells + at, sizeof mode);
        /* A perfect lattice has no power but rounding. */
        const double power = spectrum->bins[bin].power + 1e-12 * spectrum->shot_noise;
        largest = fmax(largest, cabs(mode - direct) / sqrt(power / pow(spectrum->side, 3)));
    }
    return dc_team_allreduce_real(mesh->team, DC_MAX, largest);
}

void dc_spectrum_free(dc_spectrum *spectrum) {
    dc_mesh_free(&spectrum->mesh);
}
