/* Plain loops over all atoms, without cells, lists or ghosts. They take the host's atoms. */
#pragma once

#include "arrays/verify.h"
#include "md/system.h"

/* The forces on charged atoms, against an Ewald sum. */
typedef struct {
    int64_t samples; /* 0 if there are no charges, or too many */
    double error;    /* the rms length of the difference, as a force */
    double relative; /* over the rms Coulomb force; NaN where those cancel, as in a lattice */
    bool failed;
    struct {
        int64_t id;
        double error, allowed;
    } worst;
} dc_coulomb_check;

/* Compares a sample's forces, energies and virials, as the latest dc_md_measure left them. `pairs`
 * gets all that should be right to rounding, which is all but the forces on charged atoms. */
dc_status dc_md_verify(dc_md_system *system, const dc_atoms *atoms, dc_array_check *pairs,
                       dc_coulomb_check *coulomb);

/* The id of the atom that is closest to another for their size, and its distance. */
int64_t dc_md_closest_to(dc_team *team, const dc_md_model *model, const dc_atoms *atoms, int64_t id,
                         double *distance);
