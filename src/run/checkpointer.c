#include "run/checkpointer.h"

#include "io/run_table.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

/* Ranks work for about this long between two agreements. It has no bearing on any result. */
#define AGREEMENT_SECONDS 0.2

/* The write rate that is assumed until a checkpoint has been timed, in bytes a second. */
#define CAUTIOUS_RATE 100e6

/* This leaves time for the launcher's exit, the batch script's requeue, and clocks that differ. */
#define SCHEDULER_MARGIN_SECONDS 10.0

dc_status dc_checkpointer_find(dc_checkpointer *checkpointer) {
    dc_team *team = checkpointer->team;
    dc_run_folder *folder = checkpointer->folder;
    checkpointer->state.bookmark = (dc_bookmark){.observed = -1};
    if (!folder || folder->use != DC_FOLDER_RESUME || !folder->has_checkpoint)
        return DC_OK;
    dc_phase outer = dc_profile_enter(&team->profile, DC_PHASE_READ);
    DC_TRY(dc_checkpoint_find(team, folder, &checkpointer->state, &checkpointer->source));
    dc_profile_enter(&team->profile, outer);
    checkpointer->saved = checkpointer->state.bookmark;
    checkpointer->first_step = checkpointer->saved.step;
    checkpointer->newest_is_sound = !strcmp(checkpointer->source, DC_CHECKPOINT_NAME);
    return DC_OK;
}

dc_status dc_checkpointer_load(dc_checkpointer *checkpointer) {
    dc_team *team = checkpointer->team;
    dc_phase outer = dc_profile_enter(&team->profile, DC_PHASE_READ);
    dc_checkpoint_load(team, checkpointer->folder, checkpointer->source, &checkpointer->state);
    dc_profile_enter(&team->profile, outer);
    return team->error.status;
}

static void write_task(void *argument, dc_error *error) {
    dc_checkpointer *checkpointer = argument;
    const char *tables[] = {checkpointer->folder->table, checkpointer->folder->side_table,
                            checkpointer->folder->event_table};
    for (int i = 0; i < DC_COUNT(tables) && !checkpointer->team->rank; i++)
        if (tables[i])
            dc_run_table_sync(checkpointer->folder, tables[i], error);
    dc_checkpoint_fill(&checkpointer->writer, error);
    checkpointer->ended = dc_now();
}

typedef struct {
    dc_phase outer;
    double since;
} stall;

static stall begin_stall(dc_checkpointer *checkpointer) {
    return (stall){dc_profile_enter(&checkpointer->team->profile, DC_PHASE_WRITE), dc_now()};
}

static dc_status end_stall(dc_checkpointer *checkpointer, stall stall) {
    checkpointer->stalled_seconds += dc_now() - stall.since;
    dc_profile_enter(&checkpointer->team->profile, stall.outer);
    return checkpointer->team->error.status;
}

dc_status dc_checkpointer_wait(dc_checkpointer *checkpointer) {
    dc_team *team = checkpointer->team;
    if (!checkpointer->writing)
        return team->error.status;
    stall stall = begin_stall(checkpointer);
    dc_worker_join(&checkpointer->worker, &team->error);
    checkpointer->writing = false;
    double joined = dc_now();
    if (!dc_checkpoint_finish(team, &checkpointer->writer, checkpointer->folder,
                              checkpointer->newest_is_sound)) {
        checkpointer->newest_is_sound = true;
        checkpointer->written++;
    }
    double seconds = checkpointer->ended - checkpointer->began + dc_now() - joined;
    checkpointer->write_seconds =
        fmax(checkpointer->write_seconds, dc_team_allreduce_real(team, DC_MAX, seconds));
    return end_stall(checkpointer, stall);
}

static bool is_saved(const dc_checkpointer *checkpointer) {
    const dc_bookmark *now = &checkpointer->state.bookmark;
    return checkpointer->newest_is_sound && now->step == checkpointer->saved.step &&
           now->observed == checkpointer->saved.observed;
}

dc_status dc_checkpointer_save(dc_checkpointer *checkpointer, dc_status (*fetch)(void *workload),
                               void *workload) {
    DC_TRY(dc_checkpointer_wait(checkpointer));
    if (!checkpointer->folder || is_saved(checkpointer))
        return DC_OK;
    stall stall = begin_stall(checkpointer);
    checkpointer->began = stall.since;
    checkpointer->writing = (!fetch || !fetch(workload)) &&
                            !dc_checkpoint_begin(checkpointer->team, &checkpointer->writer,
                                                 checkpointer->folder, &checkpointer->state);
    checkpointer->saved = checkpointer->state.bookmark;
    if (checkpointer->writing)
        dc_worker_start(&checkpointer->worker, write_task, checkpointer);
    return end_stall(checkpointer, stall);
}

dc_status dc_checkpointer_open(dc_checkpointer *checkpointer, double time, bool finished) {
    dc_team *team = checkpointer->team;
    dc_bookmark *bookmark = &checkpointer->state.bookmark;
    if (checkpointer->source) {
        dc_kept_results kept = {bookmark->snapshots, bookmark->rows, time,
                                finished && checkpointer->newest_is_sound};
        DC_TRY(dc_run_folder_rewind(team, checkpointer->folder, &kept));
        bookmark->rows = kept.rows;
    } else if (checkpointer->folder) {
        /* A checkpoint comes before any result, so that a run that is killed early can be resumed
         * too. */
        DC_TRY(dc_run_folder_create(team, checkpointer->folder));
        DC_TRY(dc_run_folder_clear(team, checkpointer->folder));
        DC_TRY(dc_checkpointer_save(checkpointer, NULL, NULL));
        DC_TRY(dc_checkpointer_wait(checkpointer));
    }
    checkpointer->began = checkpointer->asked = dc_now();
    dc_team_progress(team, (dc_progress){0});
    return DC_OK;
}

double dc_checkpointer_patience(const dc_checkpointer *checkpointer) {
    double seconds =
        checkpointer->folder ? fmin(AGREEMENT_SECONDS, checkpointer->every) : AGREEMENT_SECONDS;
    return checkpointer->deadline > 0 ? fmin(seconds, (checkpointer->deadline - dc_now()) / 8)
                                      : seconds;
}

/* A stop takes the time until the next dc_checkpointer_ask, any write that is under way, and the
 * final write. */
static double seconds_to_stop(const dc_checkpointer *checkpointer) {
    double write = checkpointer->write_seconds;
    bool timed = checkpointer->writer.arrays && !checkpointer->writing;
    for (int i = 0; !timed && i < checkpointer->state.arrays; i++)
        write += (double)dc_state_array_bytes(&checkpointer->state.array[i]) / CAUTIOUS_RATE;
    return 1.5 * checkpointer->longest_gap + 2 * write;
}

static dc_stop_reason own_reason(dc_checkpointer *checkpointer, double now) {
    const dc_team *team = checkpointer->team;
    bool interrupted = team->interrupted && atomic_load(team->interrupted);
    double stopped = now + seconds_to_stop(checkpointer);
    bool late = (checkpointer->deadline > 0 && stopped > checkpointer->deadline) ||
                (team->deadline > 0 && stopped + SCHEDULER_MARGIN_SECONDS > team->deadline);
    if (!team->rank &&
        (interrupted || late || now > checkpointer->looked_for_stop + AGREEMENT_SECONDS)) {
        checkpointer->looked_for_stop = now;
        const dc_path stop = dc_run_file(checkpointer->folder, DC_STOP_NAME);
        dc_refresh_path(stop.text);
        if (!access(stop.text, F_OK))
            return DC_STOP_FILE;
    }
    return interrupted ? DC_STOP_SIGNAL : late ? DC_STOP_TIME_LIMIT : DC_NO_STOP;
}

bool dc_checkpointer_ask(dc_checkpointer *checkpointer) {
    if (!checkpointer->folder)
        return false;
    double now = dc_now();
    checkpointer->longest_gap = fmax(checkpointer->longest_gap, now - checkpointer->asked);
    checkpointer->asked = now;
    enum { STOP, DUE, BUSY };
    int64_t votes[] = {[STOP] = own_reason(checkpointer, now),
                       [DUE] = now - checkpointer->began >= checkpointer->every,
                       [BUSY] = dc_worker_busy(&checkpointer->worker)};
    dc_team_allreduce_integers(checkpointer->team, DC_MAX, votes, DC_COUNT(votes));
    checkpointer->stop = (dc_stop_reason)votes[STOP];
    return !votes[BUSY] && !dc_checkpointer_wait(checkpointer) && votes[DUE];
}

dc_status dc_checkpointer_close(dc_checkpointer *checkpointer) {
    static const char *const causes[] = {[DC_STOP_TIME_LIMIT] = "in time for its limit",
                                         [DC_STOP_SIGNAL] = "on a signal",
                                         [DC_STOP_FILE] = "as its stop file asked"};
    dc_team *team = checkpointer->team;
    dc_error failure = team->error;
    team->error.status = DC_OK;
    dc_checkpointer_wait(checkpointer);
    if (failure.status)
        team->error = failure;
    if (team->error.status || !checkpointer->folder)
        return team->error.status;
    /* If the run stopped for another reason, a stop file came after that, and stays for the next
     * start. */
    if (!team->rank && (!checkpointer->stop || checkpointer->stop == DC_STOP_FILE))
        unlink(dc_run_file(checkpointer->folder, DC_STOP_NAME).text);
    if (checkpointer->stop)
        dc_error_set(&team->error, DC_STOPPED,
                     "the run stopped after step %" PRId64 ", %s; --resume goes on from %s",
                     checkpointer->saved.step, causes[checkpointer->stop],
                     dc_run_file(checkpointer->folder, DC_CHECKPOINT_NAME).text);
    return team->error.status;
}
