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

/* What a page has left for the folders of runs. */
typedef struct {
    int64_t picture_bytes, frame_bytes;
    int views; /* that are yet to come, and share those frames */
} dc_page_room;

/* Whether a folder has frames for the live view. Not collective. */
bool dc_has_frames(const char *folder);

/* The part of a page about one run's folder. It counts the room down. */
dc_status dc_report_run_folder(dc_team *team, FILE *page, const char *folder, dc_page_room *room);
