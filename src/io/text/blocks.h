/* What the files that index a table and read it share. */
#pragma once

#include "io/text/table.h"

/* Where a block's first row could begin, and what lies before that. */
struct dc_table_block {
    int64_t position, rows, lines;
};

/* Of a block or a row. `lines` is the thread's buffer. */
typedef dc_status (*dc_visitor)(const dc_table *table, int64_t item, dc_lines *lines,
                                const void *argument, dc_error *error);

/* Visits blocks or rows on all threads, and keeps the error of the first that has one. */
dc_status dc_visit_each(const dc_table *table, dc_range items, dc_visitor visit,
                        const void *argument, dc_error *error);

/* Whether a line of this kind begins one of the table's rows. */
bool dc_begins_row(const dc_layout *layout, dc_line_kind kind, dc_span line);

/* A cell's number, or dc_missing(); false if it holds neither. */
bool dc_read_cell(const dc_layout *layout, int64_t column, dc_span token, double *value);
