/* Pair forces.
 *
 * Each pair's term is rounded to an integer, and one beyond the cutoff is 0. So an atom's sum
 * depends neither on the order of its list, nor on what else the list holds. */
#pragma once

#include "kernels/formula/item.h"
#include "kernels/md/neighbours.h"

#include <math.h>

/* Lennard-Jones in single precision, with lengths in `single_length`s and forces in units of
 * DC_SINGLE_QUANTA quanta. */
typedef struct __attribute__((aligned(16))) {
    float sigma2, strength; /* the second is 24 epsilon */
    float cutoff2, closest2;
} dc_single_pair;

#define DC_SINGLE_QUANTA 0x1p29

/* What one type has with each other. Lennard-Jones is V = c12 / r^12 - c6 / r^6. */
typedef struct {
    double c12[DC_MOST_ATOM_TYPES], c6[DC_MOST_ATOM_TYPES];
    double cutoff2[DC_MOST_ATOM_TYPES];
    double closest2[DC_MOST_ATOM_TYPES]; /* closer atoms overlap */
    double at_cutoff[DC_MOST_ATOM_TYPES];
    dc_single_pair single[DC_MOST_ATOM_TYPES];
} dc_pair_row;

enum { DC_MOST_SCREEN_TERMS = 48 };

/* The pairs' half of an Ewald sum, V = constant q q' erfc(alpha r) / r. */
typedef struct {
    double constant; /* Coulomb's; 0 without charges */
    double alpha, cutoff2;
    double force_unit; /* of the wide sums; a power of two */

    /* -d/dr (erf(alpha r) / r) / r is smooth. This is its Chebyshev series in r^2, up to the
     * cutoff. */
    int terms;
    double screen[DC_MOST_SCREEN_TERMS];
} dc_coulomb;

typedef struct {
    const dc_pair_row *rows;
    int types;
    dc_item_program formula; /* gives V and dV/dr of r; without instructions for Lennard-Jones */
    dc_formula_code pull;    /* with a formula: -dV/dr / r, for md_formula */
    double force_quantum;    /* of md_lennard_jones; a pair's force is below 2^51 of them */
    double energy_unit;      /* of the wide sums; a power of two */
    double single_length;    /* a power of two; 2^30 of them are beyond the cutoff */
    dc_coulomb coulomb;
} dc_pair_potential;

typedef struct {
    double energy, virial; /* V and -r dV/dr */
} dc_pair_terms;

DC_INLINE dc_pair_terms dc_pair_at(const dc_pair_potential *potential, int64_t a, int64_t b,
                                   double r2) {
    dc_pair_terms terms;
    if (potential->formula.count) {
        double r = sqrt(r2), results[2] = {0, 0};
        dc_run_item(potential->formula, &r, results);
        terms.energy = results[0];
        terms.virial = -r * results[1];
        return terms;
    }
    const double inverse6 = 1 / (r2 * r2 * r2);
    const double repulsion = potential->rows[a].c12[b] * inverse6, c6 = potential->rows[a].c6[b];
    terms.energy = (repulsion - c6) * inverse6;
    terms.virial = (12 * repulsion - 6 * c6) * inverse6;
    return terms;
}

DC_INLINE dc_pair_terms dc_coulomb_at(const dc_coulomb *coulomb, double charges, double r2) {
    const double r = sqrt(r2), x = coulomb->alpha * r, strength = coulomb->constant * charges / r;
    const dc_pair_terms terms = {strength * erfc(x),
                                 strength * (erfc(x) + 1.1283791670955126 * x * exp(-x * x))};
    return terms;
}

enum { DC_MOST_PULLS = 32 };

/* -dV/dr / r for unit charges, without the constant. With a constant count, the CPU's compiler
 * makes vectors of the inner loops. */
DC_INLINE void dc_coulomb_pulls(const dc_coulomb *coulomb, int count, const double *r,
                                double *pull) {
    double twice[DC_MOST_PULLS], sum[DC_MOST_PULLS], before[DC_MOST_PULLS];
    const double scale = 4 / coulomb->cutoff2;
    for (int i = 0; i < count; i++) {
        twice[i] = r[i] * r[i] * scale - 2;
        sum[i] = before[i] = 0;
    }
    for (int term = coulomb->terms - 1; term > 0; term--)
        for (int i = 0; i < count; i++) {
            const double next = twice[i] * sum[i] + (coulomb->screen[term] - before[i]);
            before[i] = sum[i];
            sum[i] = next;
        }
    for (int i = 0; i < count; i++)
        pull[i] =
            1 / (r[i] * r[i] * r[i]) - (twice[i] / 2 * sum[i] + (coulomb->screen[0] - before[i]));
}

/* A sum of terms below DC_WIDE_RANGE, each to 2^-62, in two integers. Starts zeroed. */
typedef struct {
    int64_t high, low;
} dc_wide_sum;

#define DC_WIDE_RANGE 0x1p33

DC_INLINE int64_t dc_quanta(double value, double quantum) {
    return (int64_t)(dc_bits_of(value + dc_rounder(quantum)) - dc_bits_of(dc_rounder(quantum)));
}

DC_INLINE dc_wide_sum dc_wide_of(double term) {
    const dc_wide_sum wide = {dc_quanta(term, 0x1p-16),
                              dc_quanta(term - dc_quantised(term, 0x1p-16), 0x1p-62)};
    return wide;
}

DC_INLINE void dc_wide_add(dc_wide_sum *sum, double term) {
    const dc_wide_sum wide = dc_wide_of(term);
    sum->high += wide.high;
    sum->low += wide.low;
}

DC_INLINE double dc_wide_value(dc_wide_sum sum) {
    return (double)sum.high * 0x1p-16 + (double)sum.low * 0x1p-62;
}

/* Interior atoms have no ghosts among their neighbours. A card counts a whole tile to the edge if
 * one of its atoms is there. */
typedef enum { DC_INTERIOR_ATOMS, DC_EDGE_ATOMS, DC_ALL_ATOMS } dc_atom_part;

typedef struct {
    dc_pair_potential potential;
    const dc_atom *atoms;
    const dc_site *sites;
    int64_t count;
    dc_neighbour_lists lists;
    dc_md_alarms *alarms;

    dc_atom_part part;
    const uint8_t *at_edge;
    double *forces;

    /* If this is not NULL, a card's md_lennard_jones works in single precision. It is room for 16
     * bytes a site, which a launch for the edge takes over from that for the interior. */
    void *single_sites;
    int64_t ghosts;
    dc_md_box box;
} dc_md_pair_job;

/* Returns the square of the distance. */
DC_INLINE double dc_separation(const dc_site *a, const dc_site *b, double apart[3]) {
    for (int axis = 0; axis < 3; axis++)
        apart[axis] = a->position[axis] - b->position[axis];
    return apart[0] * apart[0] + apart[1] * apart[1] + apart[2] * apart[2];
}

DC_DECLARE_KERNEL(md_lennard_jones, dc_md_pair_job);
DC_DECLARE_KERNEL(md_formula, dc_md_pair_job);
/* Adds to the forces that one of those has found. */
DC_DECLARE_KERNEL(md_coulomb, dc_md_pair_job);
