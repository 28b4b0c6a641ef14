/* The parts of the reader and writer of GADGET HDF5. */
#pragma once

#include "io/hdf5.h"
#include "io/particles/snapshot.h"

/* Reads the time, the units, the cosmology, the softening's kernel and the potentials. */
dc_status dc_gadget_hdf5_scan_header(const dc_hdf5_file *file, dc_particle_header *header,
                                     dc_error *error);

/* The spline softening of a type in the run that wrote the file, or NaN. It needs the header. */
double dc_gadget_hdf5_run_softening(hid_t file, int type, const dc_particle_header *header);

/* Notes in the header when that length, at the header's time, would begin to shrink. */
void dc_gadget_hdf5_note_softening_limit(hid_t file, int type, dc_particle_header *header);

/* Adds the groups Header and Parameters. */
void dc_gadget_hdf5_add_header(dc_hdf5_file *file, const dc_snapshot_plan *plan);
