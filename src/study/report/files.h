/* The files that `report` and `scale` write. Each gets its name only when it is whole. */
#pragma once

#include "io/report/stream.h"
#include "study/report/series.h"

/* A row for each object in `rows`, and a column for each member that any has, as in "options.dt".
 */
dc_status dc_save_sheet(dc_team *team, const char *path, const json_t *rows);

/* `result` is from dc_series_find. `run_folders` ends with NULL. */
dc_status dc_save_report(dc_team *team, const char *path, const json_t *result,
                         const char *const *run_folders);

dc_path dc_path_in(const char *folder, const char *name);

/* The plots that the commands declare, each once; NULL after the last. */
const dc_table_plot *dc_table_plot_at(int index);

/* The part of a page about one run's folder. `picture_room` counts down the bytes left for
 * pictures.
 */
dc_status dc_report_run_folder(dc_team *team, FILE *page, const char *folder,
                               int64_t *picture_room);
