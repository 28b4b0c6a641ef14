/* Keeps a long run safe: it says when to checkpoint and when to stop, and writes the checkpoints on
 * a host thread while the device goes on. */
#pragma once

#include "base/worker.h"
#include "io/checkpoint.h"

/* Where several reasons apply, the last in this list counts. */
typedef enum { DC_NO_STOP, DC_STOP_TIME_LIMIT, DC_STOP_SIGNAL, DC_STOP_FILE } dc_stop_reason;

/* Starts zeroed, with the first four members set. It must not be moved. */
typedef struct {
    dc_team *team;
    dc_run_folder *folder; /* NULL to keep nothing, and never to stop */
    double every;          /* seconds between checkpoints */
    double deadline;       /* by dc_now, or 0 */
    dc_state state;

    const char *source; /* the checkpoint that the run resumes from, or NULL */
    int64_t first_step;
    dc_stop_reason stop;
    int64_t written;
    double stalled_seconds; /* that the main thread spent on checkpoints */
    double write_seconds;   /* of the slowest one, from its start until it was on the disk */

    dc_bookmark saved;
    bool writing, newest_is_sound;
    double began, ended, asked, longest_gap, looked_for_stop;
    dc_worker worker;
    dc_checkpoint_writer writer;
} dc_checkpointer;

/* For a resume, finds the checkpoint and its bookmark. The state must have its settings. */
dc_status dc_checkpointer_find(dc_checkpointer *checkpointer);

/* Fills the state's numbers and arrays from the checkpoint that was found. */
dc_status dc_checkpointer_load(dc_checkpointer *checkpointer);

/* Accepts the run: creates the folder with a first checkpoint, or takes it back to the one that was
 * found. The table's rows up to `time` stay. `finished` says that the run has no step and no new
 * output left. */
dc_status dc_checkpointer_open(dc_checkpointer *checkpointer, double time, bool finished);

/* The most seconds that a run should work between two calls of dc_checkpointer_ask. */
double dc_checkpointer_patience(const dc_checkpointer *checkpointer);

/* Finishes a checkpoint that is ready, and sets `stop`. Returns whether a checkpoint is due. After
 * an error it returns false. */
bool dc_checkpointer_ask(dc_checkpointer *checkpointer);

/* Waits for the checkpoint that is under way. Until then the state's arrays must not change. */
dc_status dc_checkpointer_wait(dc_checkpointer *checkpointer);

/* Starts a checkpoint, unless the last one has this bookmark. `fetch` must finish the outputs up to
 * the bookmark, and fill the state's arrays. */
dc_status dc_checkpointer_save(dc_checkpointer *checkpointer, dc_status (*fetch)(void *workload),
                               void *workload);

/* Waits, and sets the team's status to DC_STOPPED if the run was stopped. Call it after a failure
 * too: a checkpoint that is under way holds a sound, earlier state. */
dc_status dc_checkpointer_close(dc_checkpointer *checkpointer);
