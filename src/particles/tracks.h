/* The observer that writes some bodies' paths and orbital elements to tracks.csv. */
#pragma once

#include "io/run_folder.h"
#include "particles/placement.h"
#include "run/observer.h"

#define DC_TRACKS_TABLE "tracks.csv"

/* A row takes about so many bytes. */
enum { DC_MOST_TRACKS = 1000000, DC_TRACK_ROW_BYTES = 256 };

typedef struct {
    uint64_t id;
    double mass;
    dc_state_vector state;
} dc_tracked_body;

/* Starts zeroed, with the members before the gap set. */
typedef struct {
    dc_team *team;
    const dc_particles *particles;
    dc_run_folder *folder;
    int64_t *bodies; /* this rank's tracked ones, as indices into its particles */
    dc_range own;    /* their places among all */
    int64_t total;
    int64_t primary; /* its index in the input, or -1 for no elements */

    const double *mass;   /* as the system's */
    dc_tracked_body *all; /* and after them the primary */
    dc_arena arena;
} dc_tracks;

dc_status dc_tracks_attach(dc_tracks *tracks, dc_observers *observers);
