/* The passes that make up one step of a wave on a rank's block. Nothing here is collective.
 *
 * Regions count in the storage, as in the kernels. */
#pragma once

#include "grids/wave/layers.h"

/* The longest stable step, or infinity. */
double dc_wave_limit(const dc_field_problem *problem);

/* Describes a plain step of the length `dt`: all but the fields and the region. */
dc_wave_job dc_wave_job_of(const dc_field_problem *problem, const dc_storage *storage, double dt);

/* Marks the cells of the region that lie near walls, in the job's speeds. */
void dc_wave_mark_walls(dc_device *device, dc_wave_job job);

/* Fills the cells of `in` beyond fixed faces, as far as a step of the region reads them. */
void dc_wave_reflect(dc_device *device, dc_wave_job job);

/* The same for the density, whose image is upright. */
void dc_wave_mirror_density(dc_device *device, dc_wave_job job);

/* Steps the region. */
void dc_wave_step(const dc_layers *layers, dc_wave_job job);
