/* Records as sweeps: the runs of one command that differ in their inputs or options.
 *
 * A sweep has its "command", the names of what "varies", those of its "results" that are numbers,
 * and "rows", with the "settings" and the "result" of each run. */
#pragma once

#include "run/record_reader.h"

#include <stdio.h>

/* Runs that only repeat each other, as in a scaling study, make none. */
json_t *dc_sweeps_find(const json_t *records);

/* The table of a sweep, whose line 0 has the headings. */
size_t dc_sweep_columns(const json_t *sweep);
dc_word dc_sweep_entry(const json_t *sweep, size_t line, size_t column);

/* That table, and plots of the results against each setting that is a number. */
void dc_page_sweep(FILE *page, const json_t *sweep);
