/* Works out from a table's first lines how it is written, and where its data begins. */
#pragma once

#include "base/arena.h"
#include "io/text/tokens.h"

/* What becomes of a token that is empty, not finite, or a word such as NA. */
typedef enum {
    DC_GAPS_AS_WRITTEN, /* nan and inf are numbers, and the rest is refused */
    DC_GAPS_REFUSED,    /* with an offer of --drop-missing */
    DC_GAPS_AS_NAN
} dc_gaps;

/* What the user said; zero leaves a choice to the reader. */
typedef struct {
    dc_dialect dialect;
    int64_t skip_rows;
    bool (*is_known_name)(dc_span name); /* helps to tell a header from a title; may be NULL */
    dc_gaps gaps;
} dc_text_options;

typedef struct {
    dc_dialect dialect;
    int64_t columns;
    char **names;          /* one for each column, or NULL without a header */
    bool *worded;          /* for each column: the first rows hold words there, and no number */
    bool header_has_units; /* in brackets */
    bool begins_with_axis; /* the first row may be a header of numbers, such as years */
    int64_t header_line;   /* lines count from 1 */
    int64_t first_line;    /* of the data */
    int64_t data_position; /* in the text */
    int64_t titles;        /* lines above the data that are neither comments nor the header */
    const char *preamble;  /* the start of the text above the data, lines ending in '\n' */
} dc_layout;

dc_status dc_find_layout(const dc_text *text, dc_text_options options, dc_arena *arena,
                         dc_layout *layout, dc_error *error);

/* Such as "commas". */
const char *dc_delimiter_name(char delimiter);
