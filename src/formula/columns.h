/* A table's columns as the names of a formula. */
#pragma once

#include "formula/names.h"
#include "io/arrays/array.h"

/* Opens a table with its columns of numbers, and its gaps as missing values. */
dc_status dc_open_formula_table(dc_team *team, dc_array *table, dc_array_request request);

/* The rest is not collective. */

/* The column of a symbol's name, or -1. Those of a table without names are c0, c1 and so on. It
 * refuses a name that two columns have, or one that the table was opened without. */
int64_t dc_column_of(const dc_array *table, const dc_symbol *symbol, dc_error *error);

bool dc_has_column(const dc_array *table, const char *name);

/* As the file declares it, or "". */
dc_word dc_unit_of(const dc_array *table, int64_t column);

static inline bool dc_units_clash(const char *a, const char *b) {
    return *a && *b && strcmp(a, b) != 0;
}

/* Warns of these names, if they hide columns. */
void dc_warn_of_hidden_columns(dc_team *team, const dc_array *table, const dc_named *named,
                               int count);

/* Such as "the columns of data.csv are t, y". */
void dc_append_columns(char *text, size_t size, const dc_array *table);

/* The run of neighbours in the list that begins with columns[k]. It is empty if that column lies in
 * another one's run. Each run is one read: a column between two may hold what is no number. */
dc_range dc_run_of_columns(const int64_t *columns, int count, int k);

/* Reads rows of some columns, in as few passes as it can. Column k goes to to[k]. `scratch` has
 * room for all those values. */
dc_status dc_read_columns(const dc_array *table, dc_range rows, const int64_t *columns, int count,
                          double *const *to, double *scratch, dc_error *error);
