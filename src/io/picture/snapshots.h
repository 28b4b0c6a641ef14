/* The snapshots that a run's folder holds, in the order of time. */
#pragma once

#include "base/arena.h"
#include "base/paths.h"
#include "mpi/team.h"

typedef struct {
    int64_t number;
    bool is_hdf5; /* or else .npy */
    double time;  /* NaN where it is not known */
} dc_snapshot_entry;

typedef struct {
    const char *folder;
    int64_t count;
    dc_snapshot_entry *entry;
} dc_snapshot_list;

/* Refuses a folder that cannot be read. The list may be empty, and has no times. */
dc_status dc_snapshots_list(dc_team *team, const char *folder, dc_snapshot_list *list,
                            dc_arena *arena);

/* Gives the entries their times from the first column of a table in the folder. That has a row at
 * each snapshot, and may have others, which `interval` tells apart; it may be 0 if it is unknown.
 * Returns false, and leaves the times out, if the rows cannot be matched. */
bool dc_snapshots_date(dc_team *team, dc_snapshot_list *list, const char *table, double interval);

/* With its own extension, if `extension` is NULL. Not collective. */
dc_path dc_snapshots_path(const dc_snapshot_list *list, int64_t index, const char *extension);
