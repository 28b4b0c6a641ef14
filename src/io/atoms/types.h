/* The types of atoms, and their coefficients as options and files spell them. Nothing here is
 * collective. */
#pragma once

#include "io/atoms/atoms.h"
#include "io/atoms/elements.h"
#include "io/text/tokens.h"

/* A header without types, in which every coefficient is NaN. */
void dc_atoms_header_clear(dc_atoms_header *header);

/* Whether a name would survive in an option, and in the files that are written. */
bool dc_can_name_type(dc_span name);

/* The type of that name, which is added if it is new; or -1 if there are too many. */
int dc_atom_type_named(dc_atoms_header *header, dc_span name);

/* These take [A,B=]EPSILON,SIGMA[,CUTOFF] and [A=]MASS. Without names they set all types. `source`
 * begins a refusal. */
dc_status dc_set_pair(dc_atoms_header *header, dc_span text, const char *source, dc_error *error);
dc_status dc_set_mass(dc_atoms_header *header, dc_span text, const char *source, dc_error *error);
