#include "run/checkpointer.h"

#include "io/run_table.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

/* Ranks run free for about this long between agreements. It has no bearing on any result. */
#define PATIENCE_SECONDS 0.2

/* What a file system is trusted with before a checkpoint has been timed, in bytes a second. */
#define CAUTIOUS_RATE 100e6

/* For the launcher's exit, the batch script's requeue, and clocks that differ. */
#define SCHEDULER_MARGIN_SECONDS 10.0

dc_status dc_keeper_find(dc_keeper *keeper) {
    dc_run_folder *folder = keeper->folder;
    keeper->state.bookmark = (dc_bookmark){.observed = -1};
    if (!folder || folder->use != DC_FOLDER_RESUME || !folder->has_checkpoint)
        return DC_OK;
    dc_phase outer = dc_profile_enter(&keeper->team->profile, DC_PHASE_READ);
    DC_TRY(dc_checkpoint_find(keeper->team, folder, &keeper->state, &keeper->source));
    dc_profile_enter(&keeper->team->profile, outer);
    keeper->saved = keeper->state.bookmark;
    keeper->first_step = keeper->saved.step;
    keeper->newest_is_sound = !strcmp(keeper->source, DC_CHECKPOINT_NAME);
    return DC_OK;
}

dc_status dc_keeper_load(dc_keeper *keeper) {
    dc_phase outer = dc_profile_enter(&keeper->team->profile, DC_PHASE_READ);
    dc_checkpoint_load(keeper->team, keeper->folder, keeper->source, &keeper->state);
    dc_profile_enter(&keeper->team->profile, outer);
    return keeper->team->error.status;
}

static void write_task(void *argument, dc_error *error) {
    dc_keeper *keeper = argument;
    if (keeper->folder->table && !keeper->team->rank)
        dc_run_table_sync(keeper->folder, keeper->folder->table, error);
    dc_checkpoint_fill(&keeper->writer, error);
    keeper->ended = dc_now();
}

typedef struct {
    dc_phase outer;
    double since;
} stall;

static stall begin_stall(dc_keeper *keeper) {
    return (stall){dc_profile_enter(&keeper->team->profile, DC_PHASE_WRITE), dc_now()};
}

static dc_status end_stall(dc_keeper *keeper, stall stall) {
    keeper->stalled_seconds += dc_now() - stall.since;
    dc_profile_enter(&keeper->team->profile, stall.outer);
    return keeper->team->error.status;
}

dc_status dc_keeper_wait(dc_keeper *keeper) {
    dc_team *team = keeper->team;
    if (!keeper->writing)
        return team->error.status;
    stall stall = begin_stall(keeper);
    dc_worker_join(&keeper->worker, &team->error);
    keeper->writing = false;
    double joined = dc_now();
    if (!dc_checkpoint_finish(team, &keeper->writer, keeper->folder, keeper->newest_is_sound)) {
        keeper->newest_is_sound = true;
        keeper->written++;
    }
    double seconds = keeper->ended - keeper->began + dc_now() - joined;
    keeper->write_seconds = fmax(keeper->write_seconds, dc_team_real(team, DC_MAX, seconds));
    return end_stall(keeper, stall);
}

static bool is_saved(const dc_keeper *keeper) {
    const dc_bookmark *now = &keeper->state.bookmark;
    return keeper->newest_is_sound && now->step == keeper->saved.step &&
           now->observed == keeper->saved.observed;
}

dc_status dc_keeper_save(dc_keeper *keeper, dc_status (*fetch)(void *workload), void *workload) {
    DC_TRY(dc_keeper_wait(keeper));
    if (!keeper->folder || is_saved(keeper))
        return DC_OK;
    stall stall = begin_stall(keeper);
    keeper->began = stall.since;
    keeper->writing =
        (!fetch || !fetch(workload)) &&
        !dc_checkpoint_begin(keeper->team, &keeper->writer, keeper->folder, &keeper->state);
    keeper->saved = keeper->state.bookmark;
    if (keeper->writing)
        dc_worker_start(&keeper->worker, write_task, keeper);
    return end_stall(keeper, stall);
}

dc_status dc_keeper_open(dc_keeper *keeper, double time, bool finished) {
    dc_team *team = keeper->team;
    dc_bookmark *bookmark = &keeper->state.bookmark;
    if (keeper->source) {
        dc_kept_results kept = {bookmark->snapshots, bookmark->rows, time,
                                finished && keeper->newest_is_sound};
        DC_TRY(dc_run_folder_rewind(team, keeper->folder, &kept));
        bookmark->rows = kept.rows;
    } else if (keeper->folder) {
        /* Before any result, so that a run that is killed early can be resumed too. */
        DC_TRY(dc_run_folder_create(team, keeper->folder));
        DC_TRY(dc_run_folder_clear(team, keeper->folder));
        DC_TRY(dc_keeper_save(keeper, NULL, NULL));
        DC_TRY(dc_keeper_wait(keeper));
    }
    keeper->began = keeper->asked = dc_now();
    dc_team_progress(team, (dc_progress){0});
    return DC_OK;
}

double dc_keeper_patience(const dc_keeper *keeper) {
    double seconds = keeper->folder ? fmin(PATIENCE_SECONDS, keeper->every) : PATIENCE_SECONDS;
    return keeper->deadline > 0 ? fmin(seconds, (keeper->deadline - dc_now()) / 8) : seconds;
}

/* Time for the run to ask again, for a write that is under way, and for the last one. */
static double seconds_to_stop(const dc_keeper *keeper) {
    double write = keeper->write_seconds;
    bool timed = keeper->writer.arrays && !keeper->writing;
    for (int i = 0; !timed && i < keeper->state.arrays; i++)
        write += (double)dc_state_array_bytes(&keeper->state.array[i]) / CAUTIOUS_RATE;
    return 1.5 * keeper->longest_gap + 2 * write;
}

static dc_stop_reason own_reason(dc_keeper *keeper, double now) {
    const dc_team *team = keeper->team;
    bool interrupted = team->interrupted && atomic_load(team->interrupted);
    double stopped = now + seconds_to_stop(keeper);
    bool late = (keeper->deadline > 0 && stopped > keeper->deadline) ||
                (team->deadline > 0 && stopped + SCHEDULER_MARGIN_SECONDS > team->deadline);
    if (!team->rank && (interrupted || late || now > keeper->looked_for_stop + PATIENCE_SECONDS)) {
        keeper->looked_for_stop = now;
        const dc_path stop = dc_run_file(keeper->folder, DC_STOP_NAME);
        dc_refresh_path(stop.text);
        if (!access(stop.text, F_OK))
            return DC_STOP_FILE;
    }
    return interrupted ? DC_STOP_SIGNAL : late ? DC_STOP_TIME_LIMIT : DC_NO_STOP;
}

bool dc_keeper_ask(dc_keeper *keeper) {
    if (!keeper->folder)
        return false;
    double now = dc_now();
    keeper->longest_gap = fmax(keeper->longest_gap, now - keeper->asked);
    keeper->asked = now;
    enum { STOP, DUE, BUSY };
    int64_t votes[] = {[STOP] = own_reason(keeper, now),
                       [DUE] = now - keeper->began >= keeper->every,
                       [BUSY] = dc_worker_busy(&keeper->worker)};
    dc_team_reduce_integers(keeper->team, DC_MAX, votes, DC_COUNT(votes));
    keeper->stop = (dc_stop_reason)votes[STOP];
    return !votes[BUSY] && !dc_keeper_wait(keeper) && votes[DUE];
}

dc_status dc_keeper_close(dc_keeper *keeper) {
    static const char *const causes[] = {[DC_STOP_TIME_LIMIT] = "in time for its limit",
                                         [DC_STOP_SIGNAL] = "on a signal",
                                         [DC_STOP_FILE] = "as its stop file asked"};
    dc_team *team = keeper->team;
    dc_error failure = team->error;
    team->error.status = DC_OK;
    dc_keeper_wait(keeper);
    if (failure.status)
        team->error = failure;
    if (team->error.status || !keeper->folder)
        return team->error.status;
    /* One that came too late for a stop with another cause is left for the next start. */
    if (!team->rank && (!keeper->stop || keeper->stop == DC_STOP_FILE))
        unlink(dc_run_file(keeper->folder, DC_STOP_NAME).text);
    if (keeper->stop)
        dc_error_set(&team->error, DC_STOPPED,
                     "the run stopped after step %" PRId64 ", %s; --resume goes on from %s",
                     keeper->saved.step, causes[keeper->stop],
                     dc_run_file(keeper->folder, DC_CHECKPOINT_NAME).text);
    return team->error.status;
}
