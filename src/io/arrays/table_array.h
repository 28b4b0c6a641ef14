/* What an array of delimited text has beside its numbers. Nothing here is collective. */
#pragma once

#include "io/arrays/array.h"
#include "io/text/table.h"

/* The table of the array's first file, or NULL if that is not text. */
const dc_table *dc_array_table(const dc_array *array);

/* Whether the array has that table's column. */
bool dc_array_uses(const dc_array *array, int64_t column);

/* The columns that label its rows: those that were left out and hold words or an index. Returns
 * their number, and their names in `names`; or 0 unless all its files have as many. */
enum { DC_MOST_LABELS = 16 };
int dc_array_label_names(const dc_array *array, const char *names[DC_MOST_LABELS]);

/* Reads that many strings for each row, which the caller must free even after an error. */
dc_status dc_array_read_labels(const dc_array *array, dc_range rows, char **labels,
                               dc_error *error);
