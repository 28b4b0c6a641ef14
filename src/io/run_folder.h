/* The folder that a long run writes in, and the lock that keeps a second run out of it. */
#pragma once

#include "base/paths.h"
#include "io/folder_lock.h"

#define DC_CHECKPOINT_NAME "checkpoint.hdf5"
#define DC_PREVIOUS_CHECKPOINT_NAME "checkpoint.previous.hdf5"
#define DC_STOP_NAME "stop"

typedef enum { DC_FOLDER_NEW, DC_FOLDER_REPLACE, DC_FOLDER_RESUME } dc_folder_use;

/* Starts zeroed, with the first four members set. */
typedef struct {
    const char *path;
    dc_folder_use use;
    const char *const *inputs; /* that must not be deleted; ends with NULL */
    const char *results;       /* a pattern for more names that this command owns; or NULL */

    bool has_checkpoint; /* a file of either name, sound or not */
    bool began;          /* the run has changed the folder */
    bool keeps_record;   /* it was finished already, and its record tells more than a new one */
    dc_folder_lock lock;
} dc_run_folder;

/* Locks the folder if it exists. Refuses one that cannot be written, that a live run uses, or whose
 * content does not suit the use. */
dc_status dc_run_folder_claim(dc_team *team, dc_run_folder *folder);

/* Creates the folder with its parents, and removes an earlier run's files, but no others. */
dc_status dc_run_folder_create(dc_team *team, dc_run_folder *folder);

/* What a checkpoint vouches for. */
typedef struct {
    int64_t snapshots;
    const char *table; /* the name of a CSV file with a header, or NULL */
    int64_t rows;
    double time; /* no row that counts is later */
    bool final;  /* the run is at its end, and may have written all */
} dc_kept_results;

/* Removes the results beyond those, which the run is about to make again. Warns of those that are
 * missing, and lowers `rows` to what the table has. */
dc_status dc_run_folder_rewind(dc_team *team, dc_run_folder *folder, dc_kept_results *kept);

/* Harmless on a folder that was never claimed. */
void dc_run_folder_release(dc_team *team, dc_run_folder *folder);

/* The rest is not collective. */

dc_path dc_run_file(const dc_run_folder *folder, const char *format, ...) DC_PRINTF(2);

/* Appends a row to a table, after `header` if the table is new. */
void dc_run_table_append(const dc_run_folder *folder, const char *table, const char *header,
                         const char *row, dc_error *error);
void dc_run_table_sync(const dc_run_folder *folder, const char *table, dc_error *error);
