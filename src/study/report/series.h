/* Records as series: the runs of one problem on one kind of machine, with a row for each rank
 * count. docs/scaling.md lists the keys. */
#pragma once

#include "run/record_reader.h"

/* Sets "records", "series", "sweeps", "left_out", "warnings" and "notes" in `result`. */
dc_status dc_series_find(const json_t *records, json_t *result, dc_error *error);

/* Sets a series' "bottleneck" and "cautions", from its rows. */
void dc_series_assess(json_t *series);

/* A sentence; empty if no results were compared, or if some differ. */
dc_word dc_series_agreement(const json_t *series);

/* One of the runs in "left_out", as a line. */
void dc_append_left_out(char *text, size_t size, const json_t *entry);

/* The table that the page and the terminal share. A series may have no use for a column. */
enum { DC_SERIES_COLUMNS = 12 };
bool dc_series_has_column(const json_t *series, int column);
const char *dc_series_heading(int column);
dc_word dc_series_entry(const json_t *row, int column);

/* The summary of a record whose result is from dc_series_find. */
void dc_summarize_series(const json_t *record);
