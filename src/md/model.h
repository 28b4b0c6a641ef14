/* The units, the masses and the pair potential, from the input and the options. */
#pragma once

#include "io/atoms/atoms.h"
#include "kernels/md/pair.h"
#include "md/formula_potential.h"
#include "mesh/long_range.h"

extern const dc_option dc_opt_md_units, dc_opt_md_potential, dc_opt_cutoff, dc_opt_coulomb_cutoff,
    dc_opt_pair, dc_opt_mixing, dc_opt_mass;
#define DC_MD_MODEL_OPTIONS                                                                        \
    &dc_opt_md_units, &dc_opt_md_potential, &dc_opt_cutoff, &dc_opt_pair, &dc_opt_mixing,          \
        &dc_opt_mass

/* LAMMPS's, with its constants. */
typedef struct {
    const char *name;
    double boltzmann;
    double energy_of_mv2;       /* a mass times a speed squared, as an energy */
    double pressure_of_density; /* an energy for each volume, as a pressure */
    double ase_speed;           /* ASE's unit of speed */
    double coulomb;             /* the energy of two unit charges at a unit distance */
    const char *force;          /* the unit's name */
} dc_md_units;

typedef struct {
    const dc_md_units *units;
    double inertia[DC_MOST_ATOM_TYPES]; /* the masses, in energy for each speed squared */
    dc_pair_row rows[DC_MOST_ATOM_TYPES];
    dc_pair_formula formula;
    dc_pair_potential potential; /* with the host's rows */
    double cutoff;               /* the longest, which is that of any charges */
    double size;                 /* the least sigma; for a formula, a share of the cutoff */
    double period;               /* the least sigma sqrt(m / epsilon); infinite if there is none */

    /* With charges; see md/charges.h. */
    dc_long_range_spec mesh;
    double accuracy;
    double field_error; /* the rms that is aimed at, with Coulomb's constant */
} dc_md_model;

double dc_power_of_two_above(double value);

/* Refuses what the options alone show to be wrong. Not collective. */
dc_status dc_md_model_check_line(dc_job *job);

/* Completes the header too: its units, masses and coefficients. Not collective, but the same on all
 * ranks. The model must not be moved. */
dc_status dc_md_model_create(dc_md_model *model, dc_job *job, dc_atoms_header *header);
