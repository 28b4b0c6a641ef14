/* The rows of a table that have no missing values, copied into a scratch file. */
#pragma once

#include "io/arrays/sink.h"

/* Starts zeroed. */
typedef struct {
    bool drops_infinite; /* as well as NaN; the caller sets it */
    dc_array table;
    dc_array places; /* of its rows in the source */
    dc_array_sink sink, places_sink;
    dc_range own, kept; /* this rank's rows: in the source, and in the copy */
    uint8_t *is_kept;   /* a bit for each of `own` */
    dc_arena arena;
} dc_complete_rows;

/* It reads in blocks of about `bytes`. */
dc_status dc_complete_copy(dc_team *team, dc_complete_rows *rows, const dc_array *source,
                           int64_t bytes);

/* Saves the kept rows' indices in the source, as a .npy of integers. */
dc_status dc_complete_save(dc_team *team, const dc_complete_rows *rows, const char *path);

void dc_complete_close(dc_team *team, dc_complete_rows *rows);
