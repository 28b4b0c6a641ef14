/* What the two files of the FITS module share. */
#pragma once

#include "io/arrays/part.h"

#include <fitsio.h>

/* The part's state. */
typedef struct {
    fitsfile *file;             /* NULL once it is closed */
    struct dc_fits_cell *cells; /* of a table: one for each of the part's columns */
    bool is_ascii, is_quantised;
} dc_fits_file;

/* Turns CFITSIO's status into a refusal. */
dc_status dc_fits_check(int status, const dc_array_part *part, dc_error *error);

/* The coding of numbers of this type, by the keywords for their scale, zero and undefined value. */
dc_coding dc_fits_coding(fitsfile *file, dc_number_type type, const char *scale, const char *zero,
                         const char *null);

/* Fills in the part from the current table. */
dc_status dc_fits_open_table(dc_array_part *part, dc_error *error);
