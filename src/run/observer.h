/* An observer looks at a run without changing it, to write a snapshot, a row or a picture.
 *
 * At a moment, each that is due takes what it needs. One host thread then does their work while the
 * device goes on, and afterwards the main thread flushes them. All three go by the list's order. */
#pragma once

#include "base/worker.h"
#include "mpi/team.h"
#include "run/timeline.h"

/* Any of the functions may be NULL. All but `work` are collective. */
typedef struct dc_observer {
    void *context;
    /* Without it, the observer is due at every moment. */
    bool (*due)(void *context, const dc_moment *moment);
    dc_status (*take)(void *context, const dc_moment *moment);
    /* It must not call MPI, CUDA or HDF5. */
    void (*work)(void *context, dc_error *error);
    /* Agrees with the other ranks, and gives the files their names. It also comes after an error,
     * which has then been agreed, so that it can drop its drafts. Setting `again` asks for another
     * turn of `work` and `flush`. */
    void (*flush)(void *context, const dc_moment *moment, bool *again);
    bool needs_state; /* it reads the whole state, from the copy on the host */

    bool active; /* between `take` and the last `flush` */
} dc_observer;

enum { DC_MOST_OBSERVERS = 8 };

/* Starts zeroed. It must not be moved. */
typedef struct {
    dc_observer list[DC_MOST_OBSERVERS];
    int count;
    dc_moment moment;
    dc_worker worker;
} dc_observers;

void dc_observers_add(dc_observers *observers, dc_observer observer);

/* Either of these can be `due`. They pick the moments that have files, and those whose row is not
 * written yet. */
bool dc_due_with_files(void *context, const dc_moment *moment);
bool dc_due_with_row(void *context, const dc_moment *moment);

bool dc_observers_need_state(const dc_observers *observers, const dc_moment *moment);

/* Starts the observers that are due. All must be idle. */
dc_status dc_observers_take(dc_team *team, dc_observers *observers, const dc_moment *moment);

/* Flushes them if the thread has done their work. With `wait`, they are idle afterwards. */
dc_status dc_observers_flush(dc_team *team, dc_observers *observers, bool wait);
