/* What the readers of MATLAB's two formats share. */
#pragma once

#include "io/arrays/members.h"
#include "io/copy.h"

typedef struct {
    char name[DC_LONGEST_MEMBER]; /* with a slash before each field of a struct */
    dc_shape shape;
    dc_number_type type;
} dc_matlab_variable;

/* For versions 5 to 7, by matio. */
typedef struct {
    dc_status (*describe)(dc_array_part *part, dc_matlab_variable *variable, dc_error *error);
    /* Appends the numbers, in Fortran's order. */
    dc_status (*load)(const dc_input *input, const dc_matlab_variable *variable, dc_copy *to,
                      dc_error *error);
} dc_matlab_module;

/* Refuses a variable that holds `what`, such as "a cell array". */
static inline dc_status dc_matlab_refuse(const char *path, const char *name, const char *what,
                                         dc_error *error) {
    return dc_refuse(error,
                     "%s: /%s holds %s; save a full array of real numbers, as from full(), real(), "
                     "cell2mat() or table2array()",
                     path, name, what);
}
