/* Plain loops over all atoms, without cells, lists or ghosts. They take the host's atoms. */
#pragma once

#include "arrays/verify.h"
#include "md/system.h"

/* Compares a sample's forces, energies and virials, as the latest dc_md_measure left them. */
dc_status dc_md_verify(dc_md_system *system, const dc_atoms *atoms, dc_array_check *check);

/* The id of the atom that is closest to another for their size, and its distance. */
int64_t dc_md_closest_to(dc_team *team, const dc_md_model *model, const dc_atoms *atoms, int64_t id,
                         double *distance);
