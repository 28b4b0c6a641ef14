/* A file in a run's folder that grows by a line at a time. Nothing here is collective. */
#pragma once

#include "io/run_folder.h"

/* Appends a row to a table, after `header` if the table is new. */
void dc_run_table_append(dc_run_folder *folder, const char *table, const char *header,
                         const char *row, dc_error *error);

typedef struct {
    const char *name;
    double value;
} dc_table_entry;

/* The same for a row of numbers. A table that an earlier release began has fewer columns, and keeps
 * them. */
void dc_run_table_add_row(dc_run_folder *folder, const char *table, const dc_table_entry *entries,
                          int count, dc_error *error);

void dc_run_table_sync(const dc_run_folder *folder, const char *table, dc_error *error);

/* Removes the rows after `last_time`, and returns how many are left. */
int64_t dc_run_table_cut(const char *path, double last_time, dc_error *error);
