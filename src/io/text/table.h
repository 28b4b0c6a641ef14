/* Delimited text, read in parallel: ranks and threads take blocks of the file. */
#pragma once

#include "io/text/layout.h"
#include "mpi/team.h"

#include <stdatomic.h>

enum { DC_RUN_TOKENS = 1024 };

/* What a column or a comment calls the moment that rows belong to. */
#define DC_EPOCH_NAMES "t|time|epoch|step|timestep|frame|snap|snapshot|jd|mjd|jdtdb"

struct dc_column_sink;

/* Starts zeroed. */
typedef struct dc_table {
    dc_text text;
    dc_layout layout;
    dc_gaps gaps;
    int64_t rows;
    int64_t stamps; /* comments among the rows that give a time */
    int64_t blocks;
    struct dc_table_block *before; /* for each block, and for the end of the last */
    int64_t *marks;                /* NULL before dc_table_mark */
    dc_lines decoded;              /* holds the text, if the file is in UTF-16 */
    dc_arena arena;

    /* For a table whose numbers come from elsewhere; NULL for text. */
    dc_status (*read_instead)(const struct dc_table *table, dc_range rows, dc_range columns,
                              const struct dc_column_sink *sinks, dc_error *error);
    const void *source;
} dc_table;

/* Where one column goes: row r to to[r * stride], counted from the first row that is read. */
typedef struct dc_column_sink {
    void *to; /* NULL leaves the column out */
    int64_t stride;
    enum {
        DC_AS_DOUBLE,
        DC_AS_FLOAT,
        DC_AS_UNSIGNED, /* uint64_t */
        DC_AS_TEXT      /* a string for the caller to free; NULL if memory ran out */
    } as;
} dc_column_sink;

/* Finds the layout and counts the rows. It says in one line what it skipped or assumed. */
dc_status dc_table_open(dc_team *team, dc_table *table, const dc_text *text,
                        dc_text_options options);
/* Only counts the rows, for a table whose text and layout are set. */
dc_status dc_table_index(dc_team *team, dc_table *table);
/* Checks each row's number of tokens, and notes where each run of DC_RUN_TOKENS begins. A read of
 * some columns then costs only their runs, and not the whole rows. */
dc_status dc_table_mark(dc_team *team, dc_table *table);
void dc_table_close(dc_table *table);

/* Reads some rows, with one sink for each of `columns` (NULL for all), and each row's line number
 * unless `lines` is NULL. Not collective. The error is that of the earliest bad line. It adds to
 * `losses` unless that is NULL. */
dc_status dc_table_read(const dc_table *table, dc_range rows, const dc_range *columns,
                        const dc_column_sink *sinks, int64_t *lines, atomic_int *losses,
                        dc_error *error);

/* Refuses a last row that may be the total of the others, in the columns that `used` marks. */
dc_status dc_table_check_last_row(dc_team *team, const dc_table *table, const bool *used);

/* The columns that a list such as "0-3,7,mass,name:2" means, in its order. `chosen` has room for
 * all the table's columns. Returns their number, or -1 with `error` set. Not collective. */
int64_t dc_table_choose(const dc_table *table, const char *list, int64_t *chosen, dc_error *error);
