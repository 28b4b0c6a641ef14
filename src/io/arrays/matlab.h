/* What the readers of MATLAB's two formats share. */
#pragma once

#include "io/arrays/part.h"

/* Refuses a variable that holds `what`, such as "a cell array". */
static inline dc_status dc_matlab_refuse(const char *path, const char *name, const char *what,
                                         dc_error *error) {
    return dc_refuse(error,
                     "%s: /%s holds %s; save a full array of real numbers, as from full(), real(), "
                     "cell2mat() or table2array()",
                     path, name, what);
}
