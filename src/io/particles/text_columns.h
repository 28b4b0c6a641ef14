/* Which column of a table holds what of a body. */
#pragma once

#include "io/text/table.h"

typedef enum {
    DC_COLUMN_MASS,
    DC_COLUMN_X,
    DC_COLUMN_Y,
    DC_COLUMN_Z,
    DC_COLUMN_VX,
    DC_COLUMN_VY,
    DC_COLUMN_VZ,
    DC_COLUMN_ID,
    DC_COLUMN_TYPE,
    DC_COLUMN_SOFTENING,
    DC_COLUMN_ROLES
} dc_column_role;

typedef struct {
    int64_t column[DC_COLUMN_ROLES]; /* -1 where there is none */
    bool guessed_ids;                /* the first of eight unnamed columns, still to be checked */
    bool by_header; /* the header alone named them, so its other names are extra fields */
    char unread[256];
} dc_particle_columns;

bool dc_is_particle_column(dc_span name);

/* From `list` (which may be NULL), else from the header, else from the number of columns. It says
 * what it assumed. Not collective, but every rank comes to the same end. */
dc_status dc_find_particle_columns(dc_team *team, const dc_table *table, const char *list,
                                   bool only_counted, dc_particle_columns *columns);
