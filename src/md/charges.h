/* Charges, by smooth particle-mesh Ewald: the split between the pairs and the mesh. */
#pragma once

#include "md/model.h"

extern const dc_option dc_opt_ewald_accuracy;

/* Refuses what the option alone shows to be wrong. Not collective. */
dc_status dc_md_charges_check_line(dc_job *job);

/* Adds the atoms' charges, if they have any, to a model. It refuses a net charge. */
dc_status dc_md_add_charges(dc_md_model *model, dc_job *job, const dc_atoms *atoms);
