#include "particles/verify.h"

#include "base/quantile.h"
#include "particles/periodic/ewald.h"
#include "particles/sample.h"

#include <math.h>
#include <string.h>

enum { SAMPLES = 256 };

/* What the mesh and the cutoff of a periodic box may add to the errors. */
#define MESH_MEDIAN 1e-3
#define MESH_LARGEST 1e-2

typedef struct {
    double position[3], softening, acceleration[3], potential;
} probe;

typedef struct {
    double acceleration[3], potential, size;
} plain_sum;

/* What a unit mass does at a distance r: the depth of its potential, its pull over r, and a size
 * that the pull's error counts against. */
typedef struct {
    long double depth, pull, size;
} pair_law;

static pair_law plummer_law(long double r2, long double softening) {
    const long double y2 = 1 / (r2 + softening * softening), y = sqrtl(y2);
    return (pair_law){y, y * y2, y2};
}

/* In the form of Springel, Yoshida and White (2001), which the kernels do not use. */
static pair_law spline_law(long double r2, long double softening) {
    const long double h = 2.8L * softening, u = sqrtl(r2) / h, u2 = u * u;
    if (!(u < 1))
        return plummer_law(r2, 0);
    const long double depth =
        u < 0.5L ? 2.8L - u2 * (16.0L / 3 + u2 * (6.4L * u - 9.6L))
                 : 3.2L - 1 / (15 * u) - u2 * (32.0L / 3 + u * (-16 + u * (9.6L - 32.0L / 15 * u)));
    const long double pull =
        u < 0.5L ? 32.0L / 3 + u2 * (32 * u - 38.4L)
                 : 64.0L / 3 - 48 * u + u2 * (38.4L - 32.0L / 3 * u) - 1 / (15 * u * u2);
    return (pair_law){depth / h, pull / (h * h * h), depth * depth / (h * h)};
}

static plain_sum sum_plainly(const dc_particles *particles, const probe *probe, int64_t index) {
    long double acceleration[3] = {0}, potential = 0, size = 0;
    for (int64_t body = 0; body < particles->own.count; body++) {
        if (particles->own.first + body == index || particles->mass[body] == 0)
            continue;
        long double gap[3], softening = fmax(probe->softening, particles->softening[body]), r2 = 0;
        for (int axis = 0; axis < 3; axis++) {
            gap[axis] = (long double)particles->position[3 * body + axis] - probe->position[axis];
            r2 += gap[axis] * gap[axis];
        }
        const pair_law law = particles->header.kernel == DC_KERNEL_SPLINE
                                 ? spline_law(r2, softening)
                                 : plummer_law(r2, softening);
        const long double Gm = (long double)particles->header.units.G * particles->mass[body];
        for (int axis = 0; axis < 3; axis++)
            acceleration[axis] += Gm * law.pull * gap[axis];
        potential -= Gm * law.depth;
        size += Gm * law.size;
    }
    return (plain_sum){{(double)acceleration[0], (double)acceleration[1], (double)acceleration[2]},
                       (double)potential,
                       (double)size};
}

/* The share of a spherical term's mass that lies within `r`. */
static long double enclosed(const dc_external_term *term, long double r) {
    if (term->kind == DC_EXTERNAL_POINT)
        return 1;
    long double x = r / term->a;
    if (term->kind == DC_EXTERNAL_PLUMMER)
        return powl(x / hypotl(1, x), 3);
    if (term->kind == DC_EXTERNAL_HERNQUIST)
        return powl(x / (1 + x), 2);
    return x > 1e-4L ? log1pl(x) - x / (1 + x)
                     : x * x * (0.5L - x * (2.0L / 3 - x * (0.75L - x * 0.8L)));
}

/* Adds to the acceleration and not to the potential, as an integrator does. */
static void add_external(plain_sum *sum, const dc_external_term *term, const double x[3]) {
    long double across = hypotl(x[0], x[1]), r = hypotl(across, x[2]), steeper = 1, strength;
    if (term->kind == DC_EXTERNAL_MIYAMOTO_NAGAI) {
        long double height = hypotl(x[2], term->b);
        steeper = (term->a + height) / height;
        strength = term->GM / powl(hypotl(across, term->a + height), 3);
    } else {
        strength = r > 0 ? term->GM * enclosed(term, r) / (r * r * r) : 0;
    }
    for (int axis = 0; axis < 3; axis++)
        sum->acceleration[axis] -= (double)(strength * x[axis] * (axis == 2 ? steeper : 1));
    sum->size += (double)(strength * hypotl(across, steeper * x[2]));
}

/* For the kinds that have no second form here. It shows a fault of the device, and no other. */
static void add_as_host_does(plain_sum *sum, const dc_external *external, int index,
                             const double x[3], double time) {
    const dc_external one = {1, {external->term[index]}, external->force};
    const dc_pull pull = dc_external_pull(&one, x, NULL, time);
    for (int axis = 0; axis < 3; axis++) {
        sum->acceleration[axis] += pull.acceleration[axis];
        sum->size += fabs(pull.acceleration[axis]);
    }
}

static double relative(double error, double size) {
    return error == 0 ? 0 : fabs(error / size);
}

static double error_of(const probe *probe, const plain_sum *sum) {
    double miss = 0;
    for (int axis = 0; axis < 3; axis++)
        miss = hypot(miss, probe->acceleration[axis] - sum->acceleration[axis]);
    double force = relative(miss, sum->size);
    double potential = relative(probe->potential - sum->potential, sum->potential);
    return isnan(force) || force > potential ? force : potential;
}

static void compare_plainly(dc_team *team, const dc_particles *particles,
                            const dc_external *external, const probe *probes, int64_t count,
                            double *errors) {
    const int64_t total = particles->header.total;
    plain_sum sums[SAMPLES] = {0};
#pragma omp parallel for
    for (int64_t k = 0; k < count; k++)
        sums[k] = sum_plainly(particles, &probes[k], dc_sample_index(total, count, k));
    dc_team_allreduce_reals(team, DC_SUM, (double *)sums,
                            count * (int64_t)(sizeof *sums / sizeof(double)));

    for (int64_t k = 0; k < count; k++) {
        for (int i = 0; i < external->count; i++)
            if (external->term[i].kind < DC_EXTERNAL_BULGE)
                add_external(&sums[k], &external->term[i], probes[k].position);
            else
                add_as_host_does(&sums[k], external, i, probes[k].position, particles->header.time);
        errors[k] = error_of(&probes[k], &sums[k]);
    }
}

/* The sum has no potentials; a run's energy checks those. */
static void compare_with_ewald(dc_team *team, const dc_particles *particles, const probe *probes,
                               int64_t count, double *errors) {
    const dc_particle_header *header = &particles->header;
    const double unit = header->units.G * dc_stored_pull_factor(header),
                 least = dc_neighbour_pull(team, particles);
    double position[SAMPLES][3], softening[SAMPLES], pull[SAMPLES][3] = {{0}};
    int64_t self[SAMPLES];
    for (int64_t k = 0; k < count; k++) {
        self[k] = dc_sample_index(header->total, count, k) - particles->own.first;
        memcpy(position[k], probes[k].position, sizeof *position);
        softening[k] = probes[k].softening;
    }
    dc_ewald_pull(team, DC_ISA_PORTABLE, particles,
                  (dc_ewald_probes){count, self, *position, softening}, *pull);
    for (int64_t k = 0; k < count; k++) {
        double miss = 0, size = 0;
        for (int axis = 0; axis < 3; axis++) {
            miss = hypot(miss, probes[k].acceleration[axis] / unit - pull[k][axis]);
            size = hypot(size, pull[k][axis]);
        }
        errors[k] = relative(miss, size + least);
    }
}

dc_force_check dc_verify_forces(dc_team *team, const dc_particles *particles,
                                const dc_external *external, dc_precision precision, double theta) {
    dc_phase outer = dc_profile_enter(&team->profile, DC_PHASE_VERIFY);
    const int64_t total = particles->header.total, count = dc_min(total, SAMPLES);
    probe probes[SAMPLES] = {0};
    for (int64_t k = 0; k < count; k++) {
        int64_t index = dc_sample_index(total, count, k), body = index - particles->own.first;
        if (!dc_range_holds(particles->own, index))
            continue;
        probes[k].softening = particles->softening[body];
        probes[k].potential = particles->potential[body];
        memcpy(probes[k].position, particles->position + 3 * body, sizeof(double[3]));
        memcpy(probes[k].acceleration, particles->acceleration + 3 * body, sizeof(double[3]));
    }
    dc_team_allgather_in_place(team, probes, sizeof probes);

    const bool periodic = particles->header.cosmology.periodic;
    double errors[SAMPLES] = {0};
    if (periodic)
        compare_with_ewald(team, particles, probes, count, errors);
    else
        compare_plainly(team, particles, external, probes, count, errors);
    /* In single, rounding the positions costs a close pair more than the arithmetic does. */
    dc_force_check check = {.samples = count,
                            .median = dc_quantile(errors, count, 0.5),
                            .largest = dc_quantile(errors, count, 1),
                            .median_limit = precision == DC_SINGLE ? 1e-5 : 1e-14,
                            .largest_limit = precision == DC_SINGLE ? 1e-3 : 1e-12};
    check.median_limit += 0.01 * pow(theta, 3) + periodic * MESH_MEDIAN;
    check.largest_limit += 0.4 * pow(theta, 3) + periodic * MESH_LARGEST;
    check.passed = dc_team_allreduce_integer(
        team, DC_MIN, check.median <= check.median_limit && check.largest <= check.largest_limit);
    dc_profile_enter(&team->profile, outer);
    return check;
}
