/* The small XML file through which ParaView and VisIt open a field that is in HDF5. */
#pragma once

#include "base/paths.h"
#include "io/arrays/array.h"

/* Writes the XDMF file for `path`, under that name with the extension .xdmf. `spacing` has one
 * length for each of the 2 or 3 axes, and `time` is NaN for none. */
dc_status dc_xdmf_save(dc_team *team, const char *path, const dc_shape *shape,
                       dc_precision precision, const double *spacing, double time);

bool dc_wants_xdmf(const char *path);

/* Not collective. */
dc_path dc_xdmf_path(const char *path);
