#include "service/runner.h"

#include "base/paths.h"
#include "run/long_run.h"
#include "run/record.h"
#include "run/record_reader.h"
#include "run/resources.h"
#include "service/commands/client.h"
#include "service/heartbeat.h"
#include "service/ownership.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define PROGRESS_SECONDS 0.5
#define POOL_BYTES (256 * DC_MIB)

/* It tries twice: CUDA reports a passing error, such as a lack of memory, once more, but a sticky
 * error on every call. */
static bool card_is_poisoned(dc_runner *runner) {
    const int card = runner->fixed_placement.placement.card.index;
    return runner->gpu && dc_try_card(runner->gpu, card, &(dc_error){0}) &&
           dc_try_card(runner->gpu, card, &(dc_error){0});
}

dc_status dc_runner_start(dc_runner *runner, dc_job *serve) {
    dc_team *team = serve->team;
    dc_fixed_placement *fixed_placement = &runner->fixed_placement;
    if (serve->resources.device == DC_DEVICE_CPU)
        dc_error_set(&fixed_placement->why_no_card, DC_REFUSED,
                     "the server runs with --device cpu");
    else
        DC_TRY(dc_job_find_cards(serve, &runner->gpu, &fixed_placement->why_no_card));
    dc_job_try_cards(serve, &runner->gpu, &fixed_placement->why_no_card);
    if (!runner->gpu && dc_needs_card(serve->resources))
        return dc_job_refuse_device(serve, fixed_placement->why_no_card.message);
    fixed_placement->placement = serve->placement;
    fixed_placement->placement.binding.threads = serve->threads;
    fixed_placement->placement.binding.card = runner->gpu ? serve->placement.binding.card : -1;
    fixed_placement->pool = &runner->pool;
    runner->pool.most_idle_bytes = dc_min(POOL_BYTES, serve->placement.memory / 16);
    DC_TRY(dc_team_agree(team));
    dc_team_say(team, DC_NOTE, "serving %s on %d rank%s, with %s%s", runner->spool->path,
                team->size, team->size > 1 ? "s" : "",
                runner->gpu ? serve->placement.card.name : "no GPU, as ",
                runner->gpu ? "" : fixed_placement->why_no_card.message);
    dc_job_warn_of_placement(serve, !runner->gpu);
    return DC_OK;
}

/* A job's listener writes its log, progress and marks. A failure to write them does not fail the
 * job. */
typedef struct {
    const dc_spool *spool;
    int64_t id;
    bool resumable, begun;
    double next_progress;
} listener;

static void say(void *context, dc_tone tone, const char *message) {
    const listener *listener = context;
    char line[DC_MESSAGE_SIZE + 16] = "";
    dc_append(line, sizeof line, "%s%s\n", tone == DC_WARNING ? DC_LOGGED_WARNING : "", message);
    dc_spool_write(listener->spool, dc_log_name(listener->id).text, line, DC_SPOOL_APPEND,
                   &(dc_error){0});
}

/* A long run clears its folder before its first checkpoint, and from then on it can be resumed. */
static void written(void *context, const char *draft, const char *path) {
    listener *listener = context;
    if (listener->begun)
        return;
    if (listener->resumable && dc_has_extension(path, "/" DC_CHECKPOINT_NAME))
        listener->begun =
            !dc_spool_write(listener->spool, dc_mark_name(listener->id, DC_MARK_BEGUN).text, "",
                            DC_SPOOL_SYNC, &(dc_error){0});
    else
        dc_note_written(listener->spool, listener->id, draft, &(dc_error){0});
}

static void progress(void *context, const dc_progress *progress) {
    listener *listener = context;
    if (!progress->step || dc_now() < listener->next_progress)
        return;
    listener->next_progress = dc_now() + PROGRESS_SECONDS;
    json_auto_t *shown = json_object();
    dc_json_set_integer(shown, "step", progress->step);
    dc_json_set_real(shown, "fraction",
                     progress->steps ? (double)progress->step / (double)progress->steps
                                     : progress->fraction);
    dc_json_set_real(shown, "seconds_left", progress->seconds_left);
    dc_spool_save_json(listener->spool, dc_mark_name(listener->id, DC_MARK_PROGRESS).text, shown,
                       DC_SPOOL_WHOLE, &(dc_error){0});
}

/* Only the first rank reads the queue, so that all see the same. */
static dc_status read_job(dc_team *team, listener *listener, dc_invocation *invocation,
                          dc_arena *arena) {
    const dc_spool *spool = listener->spool;
    dc_error *error = &team->error;
    const char *text = "";
    for (const double since = dc_now();
         !team->rank &&
         !(text = dc_ticket_read(spool, listener->id, DC_JOB_RUNNING, arena, error)) &&
         !error->status && dc_may_be_stale(spool, since);)
        dc_back_off(since);
    if (!text)
        dc_error_set(error, DC_FAILED, "its file has gone from the queue");
    const int64_t length =
        dc_team_allreduce_integer(team, DC_MAX, text ? (int64_t)strlen(text) : 0);
    char *shared = team->rank ? dc_arena_alloc(arena, length + 1, 1, error) : (char *)text;
    DC_TRY(dc_team_agree(team));
    dc_team_broadcast(team, 0, shared, length);
    dc_ticket ticket;
    DC_TRY(dc_ticket_parse(shared, &ticket, arena, error));
    DC_TRY(dc_parse_job((dc_arguments){ticket.arguments, ticket.count}, invocation, error));
    /* An earlier job may just have written them, on another node. */
    for (int i = 0; i < ticket.reads.count; i++)
        dc_refresh_path(ticket.reads.places[i]);
    for (int i = 0; i < ticket.writes.count; i++)
        dc_refresh_path(ticket.writes.places[i]);
    dc_refresh_path(ticket.folder);
    if (chdir(ticket.folder))
        return dc_refuse(error, "cannot enter its folder, %s: %s", ticket.folder, strerror(errno));
    return DC_OK;
}

/* Lets a job go on from, or replace, what an earlier start of it left. */
static void allow_rerun(dc_team *team, listener *listener, dc_invocation *invocation) {
    const char *paths[] = {dc_value_of(invocation, &dc_opt_output).text,
                           dc_value_of(invocation, &dc_opt_trace).text};
    listener->resumable = dc_command_takes(invocation->command, &dc_opt_resume);
    enum { BEGUN, OWN };
    int64_t found[] = {
        [BEGUN] = !team->rank && listener->resumable &&
                  dc_spool_has(listener->spool, dc_mark_name(listener->id, DC_MARK_BEGUN).text),
        [OWN] = !team->rank &&
                dc_only_own_files(listener->spool, listener->id, paths, DC_COUNT(paths))};
    dc_team_allreduce_integers(team, DC_MAX, found, DC_COUNT(found));
    listener->begun = found[BEGUN];
    if (listener->begun) {
        dc_give(invocation, &dc_opt_resume, NULL);
        dc_withdraw(invocation, &dc_opt_force);
    } else if (found[OWN] && !dc_is_given(invocation, &dc_opt_resume)) {
        dc_give(invocation, &dc_opt_force, NULL);
    }
}

static dc_job_state state_after(dc_runner *runner, const json_t *record, dc_status status) {
    if (!status)
        return DC_JOB_DONE;
    if (atomic_load(&runner->cancelled))
        return DC_JOB_CANCELLED;
    if (status != DC_STOPPED)
        return DC_JOB_FAILED;
    /* Only the server signals a job, and the next server goes on with it. */
    return strcmp(dc_text_at(record, "stop_reason"), "signal") ? DC_JOB_STOPPED : DC_JOB_QUEUED;
}

/* On a full disk the rank waits for room, until the server ends or the job is cancelled. */
static dc_status save_record(dc_runner *runner, int64_t id, const json_t *record, dc_error *error) {
    for (const double since = dc_now();; dc_back_off(since)) {
        *error = (dc_error){0};
        dc_spool_save_json(runner->spool, dc_record_name(id).text, record,
                           DC_SPOOL_WHOLE | DC_SPOOL_SYNC, error);
        if (!dc_tells_of_full_disk(error) || atomic_load(&runner->interrupted))
            return error->status;
    }
}

static void finish_job(dc_runner *runner, dc_team *team, listener *listener, const json_t *record,
                       dc_server_message *reply) {
    reply->state = (int32_t)state_after(runner, record, team->error.status);
    dc_spool_remove(listener->spool, dc_mark_name(listener->id, DC_MARK_PROGRESS).text);
    if (team->error.status) {
        /* A queue's messages have one line, so a caret could not stand under its place. */
        const char *message = team->error.message;
        dc_append(reply->message, sizeof reply->message, "%.*s",
                  (int)strcspn(message, team->error.has_caret ? "\n" : ""), message);
        say(listener, DC_NOTE, reply->message);
    }
    /* Its outputs usually share the disk, so it gets another try when there is room. */
    if (reply->state == DC_JOB_FAILED && dc_spool_is_full(listener->spool)) {
        reply->state = DC_JOB_QUEUED;
        return;
    }
    dc_error lost;
    if (!save_record(runner, listener->id, record, &lost))
        return;
    dc_spool_remove(listener->spool,
                    dc_record_name(listener->id).text); /* left by an earlier start */
    if (reply->state != DC_JOB_DONE)
        return;
    dc_append(reply->message, sizeof reply->message, "%s", lost.message);
    /* Without an output, the record is all of its result. */
    if (!dc_tells_of_full_disk(&lost))
        reply->state = DC_JOB_FAILED;
    else if (!dc_json_at(record, "options.output"))
        reply->state = DC_JOB_QUEUED;
}

void dc_runner_run_job(dc_runner *runner, const dc_server_message *order, dc_error *error) {
    dc_server_message reply = {.serial = order->serial, .id = order->id, .state = DC_JOB_FAILED};
    listener listener = {runner->spool, order->id, .next_progress = dc_now() + PROGRESS_SECONDS};
    dc_team team = {.profile = dc_profile_start(),
                    .listener = {&listener, say, progress, written},
                    .interrupted = &runner->interrupted,
                    .fixed_placement = &runner->fixed_placement};
    dc_machine_forget_peak_memory();
    if (!dc_team_create_part(runner->world, order->ranks, order->count, &team)) {
        DC_SCOPED_ARENA(arena);
        dc_invocation invocation = {0};
        read_job(&team, &listener, &invocation, &arena);
        if (!dc_team_agree(&team))
            allow_rerun(&team, &listener, &invocation);
        team.cancelled = listener.resumable ? NULL : &runner->cancelled;
        json_auto_t *record = dc_job_run(&team, &invocation, (dc_resources){0}, false);
        reply.card_failed =
            team.error.status && dc_team_allreduce_integer(&team, DC_MAX, card_is_poisoned(runner));
        if (!team.rank)
            finish_job(runner, &team, &listener, record, &reply);
    }
    dc_team_free(&team);
    if (fchdir(runner->spool->folder))
        dc_error_set(error, DC_FAILED, "cannot enter %s: %s", runner->spool->path, strerror(errno));
    if (!team.rank)
        dc_server_message_send(runner->spool, DC_REPLY, runner->world->rank, &reply, error);
}
