/* The parts of the reader and writer of GADGET HDF5. */
#pragma once

#include "io/hdf5.h"
#include "io/particles/snapshot.h"

/* Reads the time, the units, the cosmology, the softening's kernel and the potentials. */
dc_status dc_gadget_hdf5_scan_header(const dc_hdf5_file *file, dc_particle_header *header,
                                     dc_error *error);

/* The spline softening of a type in the run that wrote the file, or NaN. It needs the header, and
 * notes there if the length has a physical limit. */
double dc_gadget_hdf5_scan_softening(hid_t file, int type, dc_particle_header *header);

/* As GADGET-4 states them, with a class for each type. */
void dc_gadget_hdf5_add_softening_limits(dc_hdf5_file *file, hid_t parameters,
                                         const dc_particle_header *header);

/* Gives the dataset of a field the attributes that state its unit. */
void dc_gadget_hdf5_describe(dc_hdf5_file *file, hid_t dataset, dc_field field,
                             const dc_particle_header *header);

/* Adds the group Config, where yt would otherwise assume wrong units. */
void dc_gadget_hdf5_point_to_units(dc_hdf5_file *file, const dc_snapshot_plan *plan);

/* Adds the groups Header and Parameters. */
void dc_gadget_hdf5_add_header(dc_hdf5_file *file, const dc_snapshot_plan *plan);
