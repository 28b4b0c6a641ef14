/* The first positions and velocities, on the host. */
#pragma once

#include "md/model.h"

/* Wraps the positions into the box, and rounds them to its quanta. Turns ASE's momenta into
 * velocities. Not collective. */
void dc_md_settle_atoms(dc_atoms *atoms, const dc_md_box *box, const dc_md_model *model);

bool dc_md_any_atom_moves(dc_team *team, const dc_atoms *atoms);

/* Maxwell's distribution, without a total momentum, and scaled to this kinetic energy. */
void dc_md_draw_velocities(dc_team *team, dc_atoms *atoms, const dc_md_model *model, double kinetic,
                           uint64_t seed);
