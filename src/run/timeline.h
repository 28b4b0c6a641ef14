/* When a run steps and when it is looked at. Time is start + step * dt, never a running sum.
 *
 * A dt of 0 means that the steps are irregular. Then every moment is at step 0, so that its offset
 * counts from the start. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    double start, dt, end;
    double snapshot_every, row_every; /* 0 for none. A snapshot brings a row with it. */
    const char *row_option; /* the name of the option that set `row_every`, for a refusal */
    const double
        *snapshot_at; /* or NULL; rising times from the start on, in place of an interval */
    int64_t listed;
} dc_timeline;

/* A time at which the run is looked at: `offset` after `step`, and less than a step after it. */
typedef struct {
    int64_t step;
    double offset, time;
    int64_t snapshot; /* its number, or -1 */
    bool last;
    bool repeated;     /* the end of a finished run that was resumed: it has its row already */
    double elapsed;    /* since the start */
    int64_t snapshots; /* up to here */
    int64_t next_snapshot, next_row; /* as multiples of their intervals, or in the list */
} dc_moment;

/* What a workload with irregular steps did on its way to a moment. */
typedef struct {
    int64_t steps;
    double reached; /* the time from the start to its latest step */
    bool arrived;   /* its next step would lie beyond the moment */
    bool ended;     /* the run ends where it has reached, for a reason of the workload's */
} dc_advance;

/* The last moment may be both a snapshot and the final state. */
enum { DC_MOST_MOMENT_NAMES = 2 };

/* The names of a moment's files, without their extensions. */
typedef struct {
    int count;
    char name[DC_MOST_MOMENT_NAMES][32];
} dc_moment_names;

dc_moment_names dc_moment_names_of(const dc_moment *moment);

/* Refuses an end before the start, and more steps or outputs than any run could make. */
dc_status dc_timeline_check(const dc_timeline *timeline, dc_error *error);

dc_moment dc_timeline_first(const dc_timeline *timeline);
dc_moment dc_timeline_next(const dc_timeline *timeline, const dc_moment *after);

/* The first moment from `reached` on, for a run that was last looked at `observed` after the start
 * (or never, if that is negative), and has so many snapshots. The intervals may have changed since.
 */
dc_moment dc_timeline_resume(const dc_timeline *timeline, double reached, double observed,
                             int64_t snapshots);

/* The latest time that such a run has been looked at, with room for rounding. */
double dc_timeline_seen(const dc_timeline *timeline, double observed);

bool dc_timeline_ends_before(const dc_timeline *timeline, double elapsed);

/* Spaces about so many rows evenly: on whole steps, or else a power of two apart. */
void dc_timeline_set_rows(dc_timeline *timeline, int64_t rows, int64_t least_steps);

/* Counts the steps, with any partial one at the end. It is 0 if they are irregular. */
int64_t dc_timeline_steps(const dc_timeline *timeline);
int64_t dc_timeline_snapshots(const dc_timeline *timeline);
