/* The files that `report` and `scale` write. Each gets its name only when it is whole. */
#pragma once

#include "commands/report/series.h"

/* A row for each object in `rows`, and a column for each member that any has, as in "options.dt".
 */
dc_status dc_save_sheet(dc_team *team, const char *path, const json_t *rows);

/* One cell of CSV, which a spreadsheet takes as text and never as a formula. */
void dc_sheet_text(FILE *sheet, const char *text);

/* `result` is from dc_series_find. `run_folders` ends with NULL. */
dc_status dc_save_report(dc_team *team, const char *path, const json_t *result,
                         const char *const *run_folders);

/* The part of a page about one run's folder. `picture_room` counts down the bytes left for those.
 */
dc_status dc_report_run_folder(dc_team *team, FILE *page, const char *folder,
                               int64_t *picture_room);

/* Saves what `write` puts into a stream. */
dc_status dc_save_stream(dc_team *team, const char *path,
                         dc_status (*write)(dc_team *team, FILE *stream, const void *context),
                         const void *context);
