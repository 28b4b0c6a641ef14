/* One line of delimited text as cells, and one cell as a number. */
#pragma once

#include "io/text/lines.h"

typedef struct {
    char delimiter; /* ' ' stands for any run of spaces and tabs */
    char decimal;
} dc_dialect;

typedef struct {
    const char *next, *end; /* `next` is NULL after the last cell */
    char delimiter;
    bool open_quote; /* a quote was still open at the end of the line */
} dc_cells;

dc_cells dc_cells_of(dc_span line, char delimiter);

/* The next cell, without its quotes and outer spaces. A comment ends the line. */
bool dc_cells_next(dc_cells *cells, dc_span *cell);

/* The text after the comment mark, if the line is a comment; else its `text` is NULL. */
dc_span dc_comment_of(dc_span line);

/* Whether the line is neither a comment nor made only of empty cells. */
bool dc_line_has_cells(dc_span line, char delimiter);

/* Correctly rounded. Takes Fortran's D exponent, nan and inf; not hexadecimal. */
bool dc_cell_real(dc_span cell, char decimal, double *value);

/* Exact over all 64 bits. Takes 7.0 and 7e0 too, as numpy.savetxt writes them. */
bool dc_cell_unsigned(dc_span cell, char decimal, uint64_t *value);

bool dc_span_is(dc_span span, const char *word); /* in any letter case */

/* Whether it is empty, not finite, or a word such as NA. */
bool dc_cell_is_gap(dc_span cell, char decimal);
