/* The parts of the reader and writer of GADGET HDF5. */
#pragma once

#include "io/hdf5.h"
#include "io/particles/snapshot.h"

/* Reads the time, the units, the cosmology and the potentials. */
dc_status dc_gadget_hdf5_scan_header(const dc_hdf5_file *file, dc_particle_header *header,
                                     dc_error *error);

/* Adds the groups Header and Parameters. */
void dc_gadget_hdf5_add_header(dc_hdf5_file *file, const dc_snapshot_plan *plan);
