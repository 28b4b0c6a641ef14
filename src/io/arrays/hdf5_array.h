/* A dataset of an HDF5 file, for the formats that are built on HDF5. */
#pragma once

#include "io/arrays/members.h"
#include "io/hdf5.h"

typedef struct {
    dc_hdf5_file file;
    hid_t dataset;
    hid_t type; /* in which the library delivers the numbers */
    char name[DC_LONGEST_MEMBER];
} dc_hdf5_array;

/* What an object of the file means to a format. */
typedef enum { DC_PASSED_OVER, DC_AUXILIARY_MEMBER, DC_MAIN_MEMBER } dc_member_role;

typedef struct {
    const char *noun;
    dc_member_role (*role)(hid_t object, const char *name);
} dc_hdf5_listing;

/* Opens the part's file, and the object that is to be read, as `dataset`. Returns the part's state;
 * or NULL, with `error` set. */
dc_hdf5_array *dc_hdf5_array_find(dc_array_part *part, dc_hdf5_listing listing, dc_error *error);

/* Fills in the rest of the part. With `fortran` set, its axes are the dataset's in reverse. */
dc_status dc_hdf5_array_describe(dc_array_part *part, dc_ledger *ledger, dc_error *error);

/* Closes the file in HDF5, unless reading needs that library. A pattern may stack thousands. */
void dc_hdf5_array_release(dc_array_part *part);
