#include "service/scheduler.h"

#include "service/dependencies.h"
#include "service/heartbeat.h"
#include "service/rejects.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The server stops this long before the batch system's end time, to leave time for checkpoints. */
#define DEADLINE_MARGIN_SECONDS 30.0

/* The disk is checked for room at most this often. */
#define DISK_CHECK_SECONDS 0.2

/* A long queue is listed less often, so that listing takes about 1 / SCAN_SHARE of the time. */
enum { SCAN_SHARE = 20 };

static void send_order(dc_scheduler *scheduler, int leader, dc_error *error) {
    const dc_assignment *assignment = &scheduler->assigned[leader];
    dc_server_message *order = scheduler->message;
    *order = (dc_server_message){
        .serial = assignment->serial, .id = assignment->id, .action = (int32_t)assignment->action};
    for (int rank = leader; rank < scheduler->team->size; rank++)
        if (scheduler->assigned[rank].id == assignment->id)
            order->ranks[order->count++] = rank;
    for (int i = 0; i < order->count; i++)
        dc_server_message_send(scheduler->spool, DC_ORDER, order->ranks[i], order, error);
}

static bool leads(const dc_scheduler *scheduler, int rank) {
    return scheduler->assigned[rank].id && scheduler->assigned[rank].leader == rank;
}

static void send_action(dc_scheduler *scheduler, int leader, dc_action action, dc_error *error) {
    if (scheduler->assigned[leader].action >= action)
        return;
    scheduler->assigned[leader].action = action;
    send_order(scheduler, leader, error);
}

static void pause_for_room(dc_scheduler *scheduler) {
    if (!scheduler->paused)
        dc_team_say(scheduler->team, DC_WARNING,
                    "the disk with %s is full, so no job starts; make room, and the server goes on",
                    scheduler->spool->path);
    scheduler->paused = true;
    scheduler->next_disk_check = dc_now() + DISK_CHECK_SECONDS;
}

static bool has_room(dc_scheduler *scheduler) {
    if (dc_now() < scheduler->next_disk_check)
        return !scheduler->paused;
    if (dc_spool_is_full(scheduler->spool)) {
        pause_for_room(scheduler);
        return false;
    }
    if (scheduler->paused)
        dc_team_say(scheduler->team, DC_NOTE, "%s has room again", scheduler->spool->path);
    scheduler->paused = false;
    scheduler->next_disk_check = dc_now() + DISK_CHECK_SECONDS;
    return true;
}

static void end_job(dc_scheduler *scheduler, int leader, const dc_server_message *reply,
                    dc_error *error) {
    const int64_t id = scheduler->assigned[leader].id;
    const dc_job_state state = (dc_job_state)reply->state;
    if (reply->card_failed) {
        scheduler->ending = DC_END_CARD;
        snprintf(scheduler->card_failure, sizeof scheduler->card_failure, "%s", reply->message);
        dc_requeue_crashed(scheduler->spool, scheduler->team, id, true, error);
    } else {
        dc_error fault = {0};
        dc_spool_move(scheduler->spool, id, DC_JOB_RUNNING, state, &fault);
        if (dc_tells_of_full_disk(&fault) && !scheduler->ending) {
            pause_for_room(scheduler);
            return; /* the reply stays, and is read again */
        }
        dc_error_adopt(error, &fault);
        if (state != DC_JOB_DONE)
            scheduler->next_disk_check = 0;
        scheduler->ended[state]++;
        if (state == DC_JOB_DONE && *reply->message)
            dc_team_say(scheduler->team, DC_WARNING,
                        "job %" PRId64 " is done, but has no record: %s", id, reply->message);
        if (state == DC_JOB_FAILED)
            dc_team_say(scheduler->team, DC_NOTE, "job %" PRId64 " failed: %s", id, reply->message);
    }
    for (int rank = leader; rank < scheduler->team->size; rank++)
        if (scheduler->assigned[rank].id == id)
            scheduler->assigned[rank] = (dc_assignment){0};
    scheduler->last_change = dc_now();
}

/* Returns whether any job still runs. */
static bool collect_replies(dc_scheduler *scheduler, dc_error *error) {
    bool busy = false;
    for (int rank = 0; rank < scheduler->team->size; rank++) {
        if (leads(scheduler, rank) &&
            dc_server_message_read(scheduler->spool, DC_REPLY, rank, 0, scheduler->message) &&
            scheduler->message->serial == scheduler->assigned[rank].serial)
            end_job(scheduler, rank, scheduler->message, error);
        busy |= leads(scheduler, rank);
    }
    return busy;
}

/* The first rank that runs the job, or -1. */
static int leader_of(const dc_scheduler *scheduler, int64_t id) {
    for (int rank = 0; rank < scheduler->team->size; rank++)
        if (scheduler->assigned[rank].id == id)
            return rank;
    return -1;
}

/* A request to cancel stays until its job has ended, so that it outlasts a crash. */
static void apply_request(dc_scheduler *scheduler, const char *name, dc_error *error) {
    const int64_t id = dc_id_of(name);
    if (!id && !scheduler->ending) {
        scheduler->ending = !strcmp(name, "stop")     ? DC_END_ASKED
                            : !strcmp(name, "signal") ? DC_END_SIGNAL
                                                      : DC_SERVING;
    } else if (id && leader_of(scheduler, id) >= 0) {
        send_action(scheduler, leader_of(scheduler, id), DC_CANCEL, error);
    } else if (id) {
        scheduler->ended[DC_JOB_CANCELLED] +=
            dc_spool_move(scheduler->spool, id, DC_JOB_QUEUED, DC_JOB_CANCELLED, error);
        if (!error->status)
            dc_spool_remove(scheduler->spool, dc_spool_name("requests", id, "").text);
    }
}

/* Loads a queued job's ticket, and returns its mark for the `waiting` list. It fails a job that
 * cannot run, and returns 0 for that or one that has gone. */
static int64_t check_job(dc_scheduler *scheduler, int64_t id, dc_ticket *ticket, dc_arena *arena,
                         dc_error *error) {
    const int size = scheduler->team->size;
    dc_error fault = {0};
    const bool found = dc_ticket_load(scheduler->spool, id, DC_JOB_QUEUED, ticket, arena, &fault);
    if (found && ticket->ranks > size)
        dc_error_set(&fault, DC_REFUSED,
                     "it wants %d ranks, and the server has %d; submit it with fewer, or retry it "
                     "on a larger server",
                     ticket->ranks, size);
    if (found && ticket->after.count && ticket->after.ids[ticket->after.count - 1] >= id)
        dc_error_set(&fault, DC_REFUSED,
                     "its file is damaged (it waits for a later job); submit it again");
    const int64_t awaited = found ? dc_awaited_job(scheduler->spool, ticket, &fault) : 0;
    if (fault.status)
        scheduler->ended[DC_JOB_FAILED] +=
            dc_reject(scheduler->spool, scheduler->team, id, DC_JOB_QUEUED, &fault, error);
    if (!found || fault.status)
        return 0;
    if (awaited)
        return -awaited;
    if (ticket->ranks == DC_ALL_RANKS)
        ticket->ranks = size;
    return dc_is_suspect(scheduler->spool, id) ? size : ticket->ranks;
}

static bool is_under_way(const dc_scheduler *scheduler, const dc_job_list *queued, int64_t id) {
    const dc_listed_job *job = dc_listed(queued, id);
    return leader_of(scheduler, id) >= 0 || (job && job->mark);
}

static void scan(dc_scheduler *scheduler, dc_error *error) {
    const double began = dc_now();
    dc_job_list found = {0}, *known = &scheduler->waiting;
    dc_move_stray_files(scheduler->spool, scheduler->team, error);
    dc_spool_jobs(scheduler->spool, DC_JOB_QUEUED, DC_JOB_QUEUED, &found, error);
    const double cost = dc_now() - began;
    for (int64_t i = 0, at = 0; i < found.count && !error->status; i++) {
        dc_listed_job *job = &found.jobs[i];
        while (at < known->count && known->jobs[at].id < job->id)
            at++;
        job->mark = at < known->count && known->jobs[at].id == job->id ? known->jobs[at].mark : 0;
        if (job->mark > 0 || (job->mark < 0 && is_under_way(scheduler, &found, -job->mark)))
            continue;
        DC_SCOPED_ARENA(arena);
        job->mark = check_job(scheduler, job->id, &(dc_ticket){0}, &arena, error);
        scheduler->last_change = dc_now();
    }
    free(known->jobs);
    *known = found;
    scheduler->next_scan = began + fmin(1, SCAN_SHARE * cost);
}

/* Returns how many ranks it took. */
static int start_job(dc_scheduler *scheduler, int64_t id, int idle, dc_error *error) {
    DC_SCOPED_ARENA(arena);
    dc_ticket ticket = {0};
    int64_t needed = check_job(scheduler, id, &ticket, &arena, error);
    if (needed <= 0 || needed > idle ||
        !dc_spool_move(scheduler->spool, id, DC_JOB_QUEUED, DC_JOB_RUNNING, error))
        needed = 0;
    if (!needed)
        return 0;
    dc_assignment assignment = {id, ++scheduler->serial, 0, DC_CONTINUE, needed > ticket.ranks};
    while (scheduler->assigned[assignment.leader].id)
        assignment.leader++;
    for (int rank = assignment.leader, left = ticket.ranks; left; rank++)
        if (!scheduler->assigned[rank].id) {
            scheduler->assigned[rank] = assignment;
            left--;
        }
    send_order(scheduler, assignment.leader, error);
    scheduler->last_change = dc_now();
    return (int)needed;
}

static int ranks_held_before(const dc_scheduler *scheduler, int64_t id) {
    int held = 0;
    for (const dc_assignment *assignment = scheduler->assigned;
         assignment < scheduler->assigned + scheduler->team->size; assignment++) {
        if (assignment->alone)
            return scheduler->team->size;
        held += assignment->id && assignment->id < id;
    }
    return held;
}

/* Returns whether any job waits or has started. */
static bool dispatch(dc_scheduler *scheduler, dc_error *error) {
    const int size = scheduler->team->size;
    int idle = size - ranks_held_before(scheduler, INT64_MAX);
    bool any = false, backfilling = false;
    for (int64_t i = 0; i < scheduler->waiting.count && (idle || !any) && !error->status; i++) {
        dc_listed_job *job = &scheduler->waiting.jobs[i];
        any |= job->mark != 0;
        if (job->mark > 0 && job->mark <= idle) {
            if (!has_room(scheduler))
                break;
            idle -= start_job(scheduler, job->id, idle, error);
            job->mark = 0;
        } else if (job->mark > 0 && !backfilling) {
            if (ranks_held_before(scheduler, job->id) + job->mark <= size)
                break;
            backfilling = true;
        }
    }
    return any;
}

static void serve(dc_scheduler *scheduler, bool busy, double *idle_since, dc_error *error) {
    const double deadline = scheduler->team->deadline, now = dc_now();
    if (deadline > 0 && now > deadline - DEADLINE_MARGIN_SECONDS) {
        scheduler->ending = DC_END_TIME;
        return;
    }
    if (scheduler->team->interrupted && atomic_load(scheduler->team->interrupted)) {
        scheduler->ending = DC_END_SIGNAL; /* the disk may have no room for the request */
        return;
    }
    if (scheduler->paused && !has_room(scheduler))
        return;
    const bool overdue =
        !busy && scheduler->idle_exit > 0 && now > *idle_since + scheduler->idle_exit;
    if (overdue || now >= scheduler->next_scan)
        scan(scheduler, error);
    if (dispatch(scheduler, error) || busy || error->status)
        *idle_since = now;
    else if (overdue)
        scheduler->ending = DC_END_IDLE;
}

void dc_scheduler_run(void *argument, dc_error *error) {
    static const char *const watched[] = {"queued", "requests", "replies"};
    dc_scheduler *scheduler = argument;
    const int watch = dc_watch_open(scheduler->spool, watched, DC_COUNT(watched));
    double idle_since = scheduler->last_change = dc_now(), last_heartbeat = 0;
    while (!error->status) {
        dc_send_heartbeat(scheduler->spool, &last_heartbeat);
        const bool busy = collect_replies(scheduler, error);
        dc_error fault = {0};
        dc_listing requests = dc_spool_list(scheduler->spool, "requests", error);
        for (const char *name; (name = dc_next_name(&requests));)
            apply_request(scheduler, name, &fault);
        const bool scan_put_off = dc_now() < scheduler->next_scan;
        if (!scheduler->ending && !error->status && !fault.status)
            serve(scheduler, busy, &idle_since, &fault);
        if (dc_tells_of_full_disk(&fault))
            pause_for_room(scheduler);
        else
            dc_error_adopt(error, &fault);
        if (scheduler->ending && !busy)
            break;
        for (int rank = 0; scheduler->ending && rank < scheduler->team->size; rank++)
            if (leads(scheduler, rank))
                send_action(scheduler, rank, DC_CHECKPOINT, error);
        if (dc_spool_lacks(scheduler->spool, DC_SERVER_FILE))
            dc_error_set(error, DC_FAILED, "%s/" DC_SERVER_FILE " has been removed",
                         scheduler->spool->path);
        dc_watch_wait(watch, scheduler->last_change,
                      scan_put_off ? scheduler->next_scan : INFINITY);
    }
    close(watch);
    free(scheduler->waiting.jobs);
    for (const double since = dc_now(); error->status && dc_now() < since + 1;)
        dc_back_off(since); /* so that all of a team have read their last order */
    *scheduler->message = (dc_server_message){.action = DC_QUIT};
    for (int rank = 0; rank < scheduler->team->size; rank++)
        dc_server_message_send(scheduler->spool, DC_ORDER, rank, scheduler->message, error);
}

dc_status dc_scheduler_start(dc_scheduler *scheduler, dc_arena *arena, dc_error *error) {
    const int size = scheduler->team->size;
    scheduler->assigned = dc_arena_alloc(arena, size, sizeof(dc_assignment), error);
    scheduler->message = dc_server_message_create(size, arena, error);
    for (int i = 0; i < 2 * size && !error->status; i++) {
        const dc_server_message_kind kind = i < size ? DC_ORDER : DC_REPLY;
        scheduler->message->count = kind == DC_ORDER ? size : 0; /* as long as it will ever be */
        dc_server_message_write(scheduler->spool, kind, i % size, scheduler->message, error);
    }
    dc_job_list orphans = {0};
    if (!error->status)
        dc_spool_jobs(scheduler->spool, DC_JOB_RUNNING, DC_JOB_RUNNING, &orphans, error);
    for (int64_t i = 0; i < orphans.count && !error->status; i++)
        dc_requeue_crashed(scheduler->spool, scheduler->team, orphans.jobs[i].id,
                           orphans.count == 1, error);
    free(orphans.jobs);
    return error->status;
}
