/* --track and --primary. */
#pragma once

#include "particles/tracks.h"
#include "run/job.h"

extern const dc_option dc_opt_track, dc_opt_primary;

/* Refuses what suits no input. */
dc_status dc_track_check_line(dc_job *job);

/* Finds the bodies, and sets the members that dc_tracks_attach needs. */
dc_status dc_track_choose(dc_job *job, const dc_particles *particles, dc_tracks *tracks);
