/* A plain Ewald sum, with a split of its own and without a mesh, to check a few atoms' forces. */
#pragma once

#include "io/atoms/atoms.h"

/* Whether it would take no more than about a minute of a core. Not collective. */
bool dc_ewald_is_affordable(const dc_atoms_header *header);

/* Adds this rank's atoms' field at each probe, without Coulomb's constant. The probes are atoms
 * too, and do not feel themselves. Not collective. */
void dc_ewald_add_fields(const dc_atoms *atoms, const dc_atom *probes, int64_t count,
                         double (*fields)[3]);
