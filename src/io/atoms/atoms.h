/* Atoms in a rectangular periodic box, from a file or a lattice. */
#pragma once

#include "base/arena.h"
#include "base/words.h"
#include "kernels/md/atom.h"
#include "mpi/team.h"

/* In both of these, NaN stands for a number that nothing has given. */
typedef struct {
    dc_word name;    /* a species, a word or a number */
    dc_word label;   /* a data file's, or empty */
    dc_word element; /* a chemical symbol, or empty */
    double mass;
    double mass_in_momenta; /* which an option cannot change */
} dc_atom_type;

typedef struct {
    double epsilon, sigma, cutoff;
} dc_pair_coefficients;

/* The same on all ranks. */
typedef struct {
    int64_t total, largest_id;
    double length[3], time;
    dc_word units;               /* empty unless the file says */
    dc_word pair_style;          /* empty unless the file's is other than Lennard-Jones */
    dc_word style_without_ewald; /* a data file's, if it would cut or ignore the charges */
    bool has_charges;            /* other than 0 */
    bool has_velocities;
    bool has_momenta; /* ASE's, which stand in the velocities */
    int types;
    dc_atom_type type[DC_MOST_ATOM_TYPES];
    dc_pair_coefficients pair[DC_MOST_ATOM_TYPES][DC_MOST_ATOM_TYPES];
    bool by_write_data; /* which leaves out the pairs of unlike types, unless it is told not to */
} dc_atoms_header;

/* Starts zeroed. */
typedef struct {
    dc_atoms_header header;
    int64_t cells[3]; /* of a lattice; else 0 */
    dc_range own;     /* by dc_split, in the order of the ids */
    dc_atom *atoms;
    dc_arena arena;
} dc_atoms;

/* Whether an input is fcc:N or fcc:AxBxC. */
bool dc_is_lattice(const char *name);

/* Fills in the header of a lattice of so many atoms for each volume. Not collective. */
dc_status dc_lattice_open(dc_atoms *atoms, const char *name, double density, dc_error *error);

/* Makes this rank's atoms. */
dc_status dc_lattice_fill(dc_team *team, dc_atoms *atoms);

/* Rank 0 reads an extended XYZ or LAMMPS data file, and shares its atoms out. */
dc_status dc_atoms_read(dc_team *team, dc_atoms *atoms, const char *path);
