/* Two columns of a table of any length, thinned to what a chart can show. */
#pragma once

#include "mpi/team.h"

enum { DC_CURVE_STRETCHES = 1000 };

/* Keeps the lowest and the highest point of each stretch of rows, so no spike is lost. */
typedef struct {
    int64_t rows, count;
    double x[2 * DC_CURVE_STRETCHES], y[2 * DC_CURVE_STRETCHES];
} dc_curve;

/* `columns` names the two, as in "time,energy_error". */
dc_status dc_curve_read(dc_team *team, dc_curve *curve, const char *path, const char *columns);

/* Collective. Whether both curves can be read, and the first reaches twice as far from 0. */
bool dc_curve_exceeds(dc_team *team, const char *path, const char *columns, const char *others);
