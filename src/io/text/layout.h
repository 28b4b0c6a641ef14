/* Works out from a table's first and last lines how it is written, and where its rows are.
 *
 * It chooses the layout under which the header and the rows agree. If two layouts agree and give
 * different numbers, it refuses, and names the option that settles it. It never passes over a line
 * that could be a row: such a line counts as one, and is refused when it is read. */
#pragma once

#include "base/arena.h"
#include "base/words.h"
#include "io/text/cells.h"

/* What becomes of a missing value: an empty cell, NA and its kin, or a mark of --missing. */
typedef enum {
    DC_GAPS_AS_WRITTEN, /* it is refused; nan and inf are numbers */
    DC_GAPS_REFUSED,    /* so are nan and inf, with an offer of --drop-missing */
    DC_GAPS_AS_MISSING, /* it is read as dc_missing() */
    DC_GAPS_AS_NAN      /* or as a plain NaN */
} dc_gaps;

/* What the user said; zero leaves a choice to the reader. */
typedef struct {
    dc_dialect dialect;
    bool header;
    int64_t skip_rows;
    bool has_skip_footer;
    int64_t skip_footer;
    const char *missing; /* a list of marks, or NULL */
    dc_gaps gaps;
    const char *mistake; /* a refusal, if an option has a wrong value */

    /* For bodies. */
    bool (*is_known_name)(dc_span name); /* helps to tell a header from a title; else NULL */
    const char *epoch;                   /* of the rows to read, or "all"; may be NULL */
    bool units_given;                    /* so the table's own need not be understood */
} dc_text_options;

/* The name of the first option that says how text is laid out, or NULL if none was given. */
const char *dc_first_text_option(const dc_text_options *options);

/* A line above the rows that is too short for one, and so must be their count. */
typedef struct {
    int64_t line; /* 0 if there is none */
    int64_t cells;
    uint64_t rows;
    dc_word text;
} dc_count_line;

/* Lines count from 1. */
typedef struct {
    dc_dialect dialect;
    bool decimal_unknown; /* the first rows do not show it, so a later 12.480 must be refused */
    dc_missing_marks marks;

    int64_t columns;
    char **names;          /* one for each column, or NULL without a header */
    char **units, **nulls; /* likewise, where the table declares them; "" for none */
    bool *holds_labels;    /* for each column: most of the first rows have a word there */
    bool *worded;          /* they have words there, and no number */
    bool *vacant;          /* they have nothing there */
    int64_t index_columns; /* the first ones, that hold the row names of pandas or R */

    int64_t header_line, units_line;
    int64_t first_line;    /* of the data */
    int64_t data_position; /* in the text */
    int64_t titles;        /* other lines above the data that are no comments */
    const char *preamble;  /* the start of the text above the data, lines ending in '\n' */
    dc_count_line count;

    int64_t footer_bytes;  /* at the end of the text, that hold no rows */
    int64_t notes;         /* lines of text among them */
    int64_t lines_below;   /* all lines below the last row, as --skip-footer counts them */
    dc_word last_label;    /* the first cell of the last row */
    int64_t summary_rows;  /* the last ones, with labels such as Total and Mean */
    int64_t total_line;    /* the first row near the top that is called a total, or 0 */
    bool last_row_settled; /* the user has said that it is no total */

    bool has_empty_rows; /* a line of empty cells is a row of missing values */
    bool picks_rows;     /* only those count that have `picked_value` in `picked_column` */
    int64_t picked_column;
    double picked_value;
} dc_layout;

dc_status dc_find_layout(const dc_text *text, dc_text_options options, dc_arena *arena,
                         dc_layout *layout, dc_error *error);

typedef enum {
    DC_LINE_BLANK,
    DC_LINE_COMMENT,
    DC_LINE_EMPTY_CELLS, /* as many as a row has */
    DC_LINE_CELLS,
    DC_LINE_HIDDEN_ROW /* a whole row behind a # that could begin its label */
} dc_line_kind;

dc_line_kind dc_kind_of_line(const dc_layout *layout, dc_span line);

/* What stands in the brackets at the end of a name, or else nothing. */
dc_span dc_in_brackets(dc_span name);

/* Such as "commas". */
const char *dc_delimiter_name(char delimiter);
