/* The first lines of a table, and what they look like when one delimiter splits them. This is what
 * the parts of dc_find_layout share. */
#pragma once

#include "io/text/layout.h"

/* A line that is not blank, or several that a quoted cell joins. */
typedef struct {
    dc_span text;
    int64_t line;
    bool below_blank;
} dc_record;

typedef struct {
    const char *path;
    dc_text_options options;
    dc_missing_marks marks;
    dc_lines block;
    int64_t first_line;
    bool is_ecsv; /* so no comment is its header */
    dc_arena arena;
} dc_sample;

/* How many cells of each kind a column has. */
typedef struct {
    int32_t count[DC_CELL_KINDS];
} dc_tally;

/* The places are among the records, and -1 for none. */
typedef struct {
    int64_t header, units, data;
    char delimiter;     /* of the header, which may have its own if it is a comment */
    bool commented;     /* the header is */
    bool has_row_names; /* so the header has no name for the first column */
    dc_count_line count;
    dc_error doubt; /* why this reading must be refused, if it is the one chosen */
} dc_head;

typedef struct {
    dc_layout layout; /* has the dialect, the columns and `holds_labels` so far */
    dc_record *records;
    int64_t count;
    int64_t width; /* the usual number of cells, with any empty ones at the end */
    dc_tally *tally;
    int64_t rows, digits; /* the last lines that have that width and a number, and their digits */
    int64_t torn;         /* those with a word that is several numbers, as "1 2" is */
    int64_t spaced;       /* those with a plain space in a number */
    dc_head head;
} dc_reading;

/* Splits the sample in this dialect, and finds its shape and its head. `digits` is 0 if it has no
 * numbers. */
dc_status dc_try_dialect(dc_sample *sample, dc_dialect dialect, dc_reading *reading,
                         dc_error *error);

/* Counts the cells of the records from `first` on anew, in those that have a row's width. */
void dc_tally_columns(dc_reading *reading, int64_t first);

int64_t dc_tally_numbers(const dc_tally *tally);

typedef struct {
    dc_span text;
    dc_cell kind;
    double value;
} dc_sample_cell;

/* Sets the kind and the value from the text. */
void dc_classify_cell(const dc_layout *layout, bool quoted, dc_sample_cell *cell);

/* The next cell of a line; false after the last. */
bool dc_next_cell(const dc_layout *layout, dc_tokens *tokens, dc_sample_cell *cell);

/* Whether a cell is a number like those in its column. "2015" in quotes above bare numbers is not.
 */
bool dc_cell_suits(const dc_reading *reading, int64_t column, dc_cell kind);

/* How a line compares with the rows. */
typedef struct {
    int64_t cells, filled; /* all, and those that are not empty */
    int64_t hits, misses;  /* numbers and other text, where the rows have no labels */
    int64_t labels;        /* filled cells where they have */
    bool fits;             /* it has a row's width */
    bool first_only;       /* just its first cell is filled, as with a title from a spreadsheet */
    dc_sample_cell first, second;
} dc_match;

dc_match dc_match_line(const dc_reading *reading, dc_span line);

static inline bool dc_is_row(dc_match match) {
    return match.fits && match.hits && !match.misses;
}

/* A row, or a damaged one. */
static inline bool dc_is_mostly_numbers(dc_match match) {
    return match.hits && match.hits >= match.misses;
}

/* Such as ------ or |===|===|. */
bool dc_is_rule(dc_span line);

/* How a line would serve as the header. The counts are over the columns of numbers. */
typedef struct {
    char delimiter;
    int64_t count;                    /* of its names, without empty ones at the end */
    bool fits, one_short;             /* it has a name for each column, or for all but one */
    int64_t named, unnamed, no_names; /* the last are numbers, or marks such as : */
    int64_t numbers;                  /* names such as 50% and "2015" */
    int64_t units, long_units;        /* a single letter may as well be a flag */
    int64_t known;
    bool repeats, has_label, quoted, prose;
} dc_heading;

dc_heading dc_weigh_heading(const dc_sample *sample, const dc_reading *reading, int64_t record,
                            char delimiter);

/* The parts of the search, each in a file of its own. */

dc_status dc_choose_delimiter(dc_sample *sample, dc_reading *reading, dc_error *error);

void dc_find_head(const dc_sample *sample, dc_reading *reading);

bool dc_is_year(const dc_sample_cell *cell);

typedef enum { DC_FIRST_IS_DATA, DC_FIRST_IS_DOUBTFUL, DC_FIRST_IS_HEADER } dc_first_row;

/* For a record of a row's width that has numbers, and no header above it. */
dc_first_row dc_judge_first_row(const dc_reading *reading, int64_t record);

/* Whether the first column, below a record, holds row names as R writes them. */
dc_first_row dc_judge_row_names(const dc_reading *reading, int64_t record);

/* A header's next name, and the unit in brackets that goes with it; false after the last. */
bool dc_next_heading(dc_tokens *tokens, bool first, dc_span *name, dc_span *unit);

/* The cells of the header, or of the row of units. */
dc_tokens dc_head_tokens(const dc_reading *reading, int64_t record, char delimiter);

/* Sets the names and the units. */
dc_status dc_take_names(dc_reading *reading, dc_arena *arena, dc_error *error);

dc_status dc_choose_decimal(dc_sample *sample, dc_reading *reading, dc_error *error);

dc_status dc_find_foot(const dc_sample *sample, const dc_text *text, dc_reading *reading,
                       dc_error *error);

/* What a row's label says of it. The second kind counts only below one of the third. */
typedef enum { DC_NO_SUMMARY, DC_PERHAPS_SUMMARY, DC_SUMMARY } dc_summary;

dc_summary dc_summary_named(dc_span label);

/* The first line of the sample whose row is called a total or a subtotal, or 0. */
int64_t dc_first_total_line(const dc_reading *reading);

/* ECSV and IPAC tables say how they are written. The first sets the sample's options from that, and
 * the second takes what the table declares of its columns. */
void dc_follow_declared_format(dc_sample *sample);
dc_status dc_take_declared_columns(const dc_sample *sample, dc_reading *reading, dc_arena *arena,
                                   dc_error *error);

/* A string for each column, at first "". */
char **dc_column_strings(int64_t columns, dc_arena *arena, dc_error *error);
char *dc_keep_token(dc_span token, dc_arena *arena, dc_error *error);
