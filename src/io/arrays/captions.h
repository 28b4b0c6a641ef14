/* The names above a text output's columns, and the labels before its rows. */
#pragma once

#include "io/arrays/array.h"

/* Starts zeroed, for none. The lists have a line end after each item. */
typedef struct {
    const char *names;
    const char *stem;            /* without `names`: "pc" gives pc1, pc2 and so on */
    const char *row_names;       /* or else: */
    const dc_array *labelled;    /* an array whose rows have the labels, if it has any */
    const dc_array *source_rows; /* each row's place in that array, or NULL if it is the same */
} dc_captions;

bool dc_has_labels(const dc_captions *captions);

/* These return NULL after an error, and are not collective. */

/* The header's line, or "". */
char *dc_caption_header(const dc_captions *captions, int64_t columns, char delimiter,
                        dc_arena *arena, dc_error *error);

/* What comes before the numbers of each of these rows. */
char **dc_caption_rows(const dc_captions *captions, dc_range rows, char delimiter, dc_arena *arena,
                       dc_error *error);

/* One cell, in quotes if it needs them. */
char *dc_caption_cell(const char *text, char delimiter, dc_arena *arena, dc_error *error);
