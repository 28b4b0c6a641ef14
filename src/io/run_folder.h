/* A job's output folder: its lock, which job wrote its files, and which of them may be removed. */
#pragma once

#include "io/folder_lock.h"
#include "io/manifest.h"
#include "io/room.h"

#define DC_CHECKPOINT_NAME "checkpoint.hdf5"
#define DC_PREVIOUS_CHECKPOINT_NAME "checkpoint.previous.hdf5"
#define DC_RECORD_NAME "record.json"
#define DC_LINE_NAME ".distcompute-command-line" /* see run/stored_line.h */
#define DC_STOP_NAME "stop"

/* Like all patterns here, these are for fnmatch with FNM_EXTMATCH. They lack the extension. */
#define DC_SNAPSHOT_NAMES "snapshot_[0-9][0-9][0-9]+([0-9])"
#define DC_STATE_NAMES "@(final|" DC_SNAPSHOT_NAMES ")"

typedef enum { DC_FOLDER_NEW, DC_FOLDER_REPLACE, DC_FOLDER_RESUME } dc_folder_use;

/* What a job has yet to write. */
typedef struct {
    dc_room_need room;
    dc_range snapshots; /* their numbers */
    bool beside_old;    /* it is written before an earlier job's files are removed */
} dc_folder_plan;

/* Starts zeroed, with the members from `path` to `event_table` set. */
typedef struct {
    const char *path;
    dc_folder_use use;
    const char *command;
    const char *family;        /* a pattern for the commands whose results it may replace */
    const char *family_writes; /* a pattern for their files, beside checkpoints and the record */
    char writes[256];          /* the same for this job, with its options */
    const char *table;         /* the CSV file that gets a row at each output time, or NULL */
    const char *side_table;    /* one that only some runs write, with any rows for each; or NULL */
    const char
        *event_table; /* one with rows at any times, which a resumed job cuts itself; or NULL */

    bool has_checkpoint; /* a file of either name, intact or not */
    bool has_results;    /* of an earlier job */
    bool began;          /* the run has changed the folder */
    bool keeps_record;   /* the run was finished already, so its old record stays */
    dc_folder_lock lock;
    dc_folder_plan plan;
    dc_manifest manifest; /* on rank 0 */
    char all_writes[320];
} dc_run_folder;

/* Locks the folder if it exists. Refuses one that cannot be written, that a live run uses, or whose
 * content does not suit the use. */
dc_status dc_run_folder_claim(dc_team *team, dc_run_folder *folder);

/* Call it once the inputs are open. Refuses a plan that does not fit on the disk, or that would
 * replace an input or a file that no such job wrote. It changes nothing. */
dc_status dc_run_folder_plan(dc_team *team, dc_run_folder *folder, dc_folder_plan plan);

/* Creates the folder with its parents, so that drafts can be written in it. */
dc_status dc_run_folder_create(dc_team *team, dc_run_folder *folder);

/* Removes an earlier job's files, but no others, unless that is done already. */
dc_status dc_run_folder_clear(dc_team *team, dc_run_folder *folder);

/* The results that were complete when a checkpoint was written. */
typedef struct {
    int64_t snapshots;
    int64_t rows;
    double time; /* no row that counts is later */
    bool final;  /* the run is at its end, and may have written all */
} dc_kept_results;

/* Removes the results beyond those, which the run is about to make again. Warns of those that are
 * missing, and lowers `rows` to what the table has. */
dc_status dc_run_folder_rewind(dc_team *team, dc_run_folder *folder, dc_kept_results *kept);

/* Harmless on a folder that was never claimed. */
void dc_run_folder_release(dc_team *team, dc_run_folder *folder);

/* Not collective. */
dc_path dc_run_file(const dc_run_folder *folder, const char *format, ...) DC_PRINTF(2);
