/* netCDF 3 and 4, by the netCDF library. */
#pragma once

#include "io/arrays/part.h"

#define DC_NETCDF_VARIABLE "data"

typedef struct {
    dc_status (*open)(dc_array_part *part, dc_error *error);
    /* Makes a netCDF-4 file with room for one contiguous variable. */
    dc_status (*lay_out)(const dc_shared_file *file, const dc_shape *shape, dc_number_type type,
                         dc_error *error);
} dc_netcdf_module;

/* Within the module: the size that a netCDF 3 file needs, to hold all of one variable. */
int64_t dc_netcdf_classic_end(const dc_input *input, int file, int wanted, dc_error *error);
