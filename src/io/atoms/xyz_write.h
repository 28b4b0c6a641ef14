/* Extended XYZ. All rows are equally long, so each rank knows where its own lie. */
#pragma once

#include "io/atoms/atoms.h"
#include "io/shared_file.h"

int64_t dc_xyz_row_bytes(const dc_atoms_header *header);

/* Writes and syncs this rank's part, with the header's time. It may run on any one thread, and is
 * not collective. */
void dc_xyz_write(const dc_shared_file *file, const dc_atoms *atoms, dc_error *error);
