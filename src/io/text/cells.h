/* What one cell of a table holds. */
#pragma once

#include "io/text/tokens.h"

typedef enum {
    DC_CELL_EMPTY,
    DC_CELL_MISSING, /* NA and its kin */
    DC_CELL_WORD,
    DC_CELL_NUMBER, /* this kind and those below have a value */
    DC_CELL_NOT_FINITE,
    DC_CELL_PERCENT,
    DC_CELL_TRUTH,
    DC_CELL_QUOTED, /* a number in quotes that it does not need */
    DC_CELL_KINDS
} dc_cell;

/* Beside what dc_token_real takes: 1,480.75, 12.5% as 0.125, True and False as 1 and 0, and
 * Fortran's 0.31-102. It never returns DC_CELL_QUOTED. */
dc_cell dc_cell_value(dc_span token, dc_dialect dialect, double *value);

/* The same, but if the dialect has no decimal mark, either will do. */
dc_cell dc_cell_guess(dc_span token, dc_dialect dialect, double *value);

/* The dialect with this decimal mark, and the other one for thousands. */
dc_dialect dc_with_decimal(dc_dialect dialect, char decimal);

/* Whether its value depends on which mark is the decimal one, as with 12.480 and 1,234. */
bool dc_cell_is_ambiguous(dc_span token);

/* Whether it has nothing but digits. */
bool dc_is_digits(dc_span token);

bool dc_has_letter(dc_span token);

/* Whether it is in brackets, or made of the symbols of common units, as km/s is. */
bool dc_looks_like_unit(dc_span token);

enum { DC_MOST_MARKS = 32 };

/* The marks of --missing. A number also stands for its other spellings. */
typedef struct {
    int count;
    dc_span text[DC_MOST_MARKS];
    bool is_number[DC_MOST_MARKS];
    double value[DC_MOST_MARKS];
} dc_missing_marks;

/* `list` may be NULL. The marks point into it. */
dc_status dc_marks_parse(const char *list, dc_missing_marks *marks, dc_error *error);

bool dc_marks_have_text(const dc_missing_marks *marks, dc_span token);
bool dc_marks_have_value(const dc_missing_marks *marks, double value);
