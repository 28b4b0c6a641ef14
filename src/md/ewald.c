#include "md/ewald.h"

#include "kernels/mesh/periodic.h"

/* Both sums end where their terms have fallen by exp(-DECAY^2). */
#define DECAY 5.0
#define MOST_TERMS 3e9

/* The pairs reach to half the shortest side, so the nearest images are enough. */
static double alpha_of(const double length[3]) {
    return 2 * DECAY / fmin(length[0], fmin(length[1], length[2]));
}

static double highest_wave(const double length[3], int axis) {
    return floor(DECAY * alpha_of(length) * length[axis] / M_PI);
}

/* The waves fill half a ball. */
bool dc_ewald_is_affordable(const dc_atoms_header *header) {
    double terms = 2 * M_PI / 3 * (double)header->total;
    for (int axis = 0; axis < 3; axis++)
        terms *= highest_wave(header->length, axis);
    return terms < MOST_TERMS;
}

static void add_pairs(const dc_atoms *atoms, const dc_atom *probe, double field[3]) {
    const double *length = atoms->header.length, alpha = alpha_of(length);
    for (const dc_atom *atom = atoms->atoms; atom < atoms->atoms + atoms->own.count; atom++) {
        double apart[3], r2 = 0;
        for (int axis = 0; axis < 3; axis++) {
            apart[axis] =
                dc_periodic_nearest(probe->position[axis] - atom->position[axis], length[axis]);
            r2 += apart[axis] * apart[axis];
        }
        const double r = sqrt(r2), x = alpha * r;
        for (int axis = 0; axis < 3 && atom->id != probe->id && x < DECAY; axis++)
            field[axis] +=
                atom->charge * (erfc(x) + M_2_SQRTPI * x * exp(-x * x)) * apart[axis] / (r2 * r);
    }
}

static double phase_of(const double k[3], const dc_atom *atom) {
    return k[0] * atom->position[0] + k[1] * atom->position[1] + k[2] * atom->position[2];
}

/* A wave and its opposite. */
static void add_wave(const dc_atoms *atoms, const int wave[3], const dc_atom *probes, int64_t count,
                     double (*fields)[3]) {
    const double *length = atoms->header.length, alpha = alpha_of(length);
    double k[3], k2 = 0, cosines = 0, sines = 0;
    for (int axis = 0; axis < 3; axis++) {
        k[axis] = 2 * M_PI * wave[axis] / length[axis];
        k2 += k[axis] * k[axis];
    }
    const double exponent = k2 / (4 * alpha * alpha);
    if (exponent > DECAY * DECAY)
        return;
#pragma omp parallel for reduction(+ : cosines, sines) if (atoms->own.count > 4096)
    for (int64_t i = 0; i < atoms->own.count; i++) {
        const double phase = phase_of(k, &atoms->atoms[i]);
        cosines += atoms->atoms[i].charge * cos(phase);
        sines += atoms->atoms[i].charge * sin(phase);
    }
    const double weight = 8 * M_PI * exp(-exponent) / (k2 * length[0] * length[1] * length[2]);
    for (int64_t i = 0; i < count; i++) {
        const double phase = phase_of(k, &probes[i]),
                     strength = weight * (sin(phase) * cosines - cos(phase) * sines);
        for (int axis = 0; axis < 3; axis++)
            fields[i][axis] += strength * k[axis];
    }
}

void dc_ewald_add_fields(const dc_atoms *atoms, const dc_atom *probes, int64_t count,
                         double (*fields)[3]) {
#pragma omp parallel for
    for (int64_t i = 0; i < count; i++)
        add_pairs(atoms, &probes[i], fields[i]);
    int most[3], wave[3];
    for (int axis = 0; axis < 3; axis++)
        most[axis] = (int)highest_wave(atoms->header.length, axis);
    for (wave[0] = 0; wave[0] <= most[0]; wave[0]++)
        for (wave[1] = wave[0] ? -most[1] : 0; wave[1] <= most[1]; wave[1]++)
            for (wave[2] = wave[0] || wave[1] ? -most[2] : 1; wave[2] <= most[2]; wave[2]++)
                add_wave(atoms, wave, probes, count, fields);
}
