#include "service/intake.h"

#include "service/claims.h"
#include "service/uses.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Returns the descriptor that holds the lock, or -1. Where the file system has no locks, ids stay
 * unique all the same. */
static int lock_intake(const dc_spool *spool) {
    const int lock = dc_spool_open_file(spool, ".intake-lock", O_RDWR | O_CREAT);
    while (lock >= 0 && fcntl(lock, F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK}) &&
           errno == EINTR)
        continue;
    return lock;
}

/* Ids have no gaps, so the last is found by doubling and halving. */
static int64_t last_id(const dc_spool *spool) {
    int64_t last = 0, stride = 1;
    while (dc_spool_has(spool, dc_spool_name("ids", stride, "").text))
        stride *= 2;
    for (stride /= 2; stride; stride /= 2)
        last += dc_spool_has(spool, dc_spool_name("ids", last + stride, "").text) ? stride : 0;
    return last;
}

static int64_t reserve_id(const dc_spool *spool, int64_t id, dc_error *error) {
    for (;; id++) {
        const int file = openat(spool->folder, dc_spool_name("ids", id, "").text,
                                O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (file < 0 && errno != EEXIST)
            dc_error_set(error, DC_FAILED, "cannot write in %s/ids: %s", spool->path,
                         strerror(errno));
        if (file >= 0)
            close(file);
        if (error->status || (file >= 0 && dc_spool_state(spool, id) == DC_JOB_STATES))
            return id;
    }
}

static dc_status write_draft(const dc_spool *spool, const dc_ticket *ticket, int64_t id,
                             dc_error *error) {
    DC_SCOPED_ARENA(arena);
    const char *text = error->status ? NULL : dc_ticket_text(ticket, &arena, error);
    if (text && !dc_spool_write(spool, dc_spool_name("drafts", id, "").text, text, 0, error))
        dc_set_last_writer(spool, ticket->output, id, error);
    return error->status;
}

static dc_status prepare(const dc_spool *spool, const dc_submission *submission, dc_error *error) {
    dc_new_job *jobs = submission->jobs;
    DC_TRY(dc_find_dependencies(spool, submission, error));
    for (int64_t i = 0; i < submission->count; i++) {
        const dc_ticket *ticket = &jobs[i].ticket;
        int64_t *after = ticket->after.ids, last = i ? jobs[i - 1].id : last_id(spool);
        for (int64_t j = 0; j < ticket->after.count; j++) {
            after[j] = after[j] < DC_NEW_JOB ? after[j] : jobs[after[j] - DC_NEW_JOB].id;
            last = dc_max(last, after[j]);
        }
        jobs[i].id = reserve_id(spool, last + 1, error);
        DC_TRY(write_draft(spool, ticket, jobs[i].id, error));
    }
    for (int64_t i = 0; i < submission->count; i++)
        DC_TRY(dc_spool_sync(spool, dc_spool_name("drafts", jobs[i].id, "").text, error));
    return DC_OK;
}

static dc_status publish(const dc_spool *spool, const dc_submission *submission, dc_error *error) {
    for (dc_new_job *job = submission->jobs; job < submission->jobs + submission->count; job++)
        if (!dc_spool_rename(spool, dc_spool_name("drafts", job->id, "").text,
                             dc_spool_name("queued", job->id, "").text, error))
            return dc_fail(error, "%s/drafts/%" PRId64 " has gone", spool->path, job->id);
    return dc_spool_sync(spool, "queued", error);
}

dc_status dc_intake_submit(const dc_spool *spool, const dc_submission *submission,
                           const dc_listener *listener, dc_error *error) {
    const dc_new_job *jobs = submission->jobs;
    const int64_t count = submission->count;
    const int lock = lock_intake(spool);
    prepare(spool, submission, error);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    if (!error->status)
        publish(spool, submission, error);
    for (int64_t i = 0; error->status && i < count && jobs[i].id; i++) {
        dc_spool_remove(spool, dc_spool_name("drafts", jobs[i].id, "").text);
        dc_spool_remove(spool, dc_spool_name("queued", jobs[i].id, "").text);
    }
    close(lock);
    for (int64_t i = 0; !error->status && listener->queued && i < count; i++)
        listener->queued(listener->context, jobs[i].id);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error->status;
}

typedef struct {
    const dc_spool *spool;
    const dc_job_list *list;
    dc_ticket *tickets;
    const dc_use **conflicts; /* for each, another job's use that it would run beside; or NULL */
    int64_t live_id;          /* the last job outside the list that was looked at */
    dc_ticket live;
    dc_arena live_arena;
} retry_plan;

static void note_conflict(void *context, dc_use *earlier, dc_use *later) {
    retry_plan *retry_plan = context;
    const dc_listed_job *jobs = retry_plan->list->jobs,
                        *first = dc_listed(retry_plan->list, earlier->job),
                        *second = dc_listed(retry_plan->list, later->job);
    if (!first && !second)
        return;
    if (!second && retry_plan->live_id != later->job) {
        retry_plan->live_id = later->job;
        dc_arena_free(&retry_plan->live_arena);
        dc_ticket_find(retry_plan->spool, (dc_listed_job){later->job, DC_JOB_QUEUED},
                       &retry_plan->live, &retry_plan->live_arena);
    }
    if (!dc_runs_after(second ? &retry_plan->tickets[second - jobs] : &retry_plan->live,
                       earlier->job))
        retry_plan->conflicts[(second ? second : first) - jobs] = second ? earlier : later;
}

static dc_status check_conflict(const dc_spool *spool, const dc_use *use, dc_error *error) {
    const dc_job_state state = use ? dc_spool_state(spool, use->job) : DC_JOB_STATES;
    return state >= DC_JOB_DONE
               ? DC_OK
               : dc_refuse(error,
                           "job %" PRId64
                           ", which is %s, also %s %s; wait for that job, or cancel it",
                           use->job, dc_job_state_names[state],
                           use->kind == DC_WRITES ? "writes" : "reads", use->place);
}

/* If another job has taken its output, the checkpoint there is not its own any more, unless that
 * job has been waiting for this one. */
static void reclaim_output(const dc_spool *spool, int64_t id, const char *output, dc_error *error) {
    const int64_t last = dc_last_writer(spool, output);
    DC_SCOPED_ARENA(arena);
    dc_ticket other = {0};
    if (last && last != id)
        dc_ticket_find(spool, (dc_listed_job){last, DC_JOB_QUEUED}, &other, &arena);
    if (last != id && !dc_runs_after(&other, id)) {
        if (last)
            dc_spool_remove(spool, dc_mark_name(id, DC_MARK_BEGUN).text);
        dc_set_last_writer(spool, output, id, error);
    }
}

static bool queue_again(const dc_spool *spool, dc_listed_job job, const dc_use *conflict,
                        dc_error *error) {
    DC_SCOPED_ARENA(arena);
    dc_ticket ticket;
    const bool ready = dc_ticket_load(spool, job.id, job.state, &ticket, &arena, error) &&
                       !check_conflict(spool, conflict, error);
    if (ready) {
        reclaim_output(spool, job.id, ticket.output, error);
        dc_spool_remove(spool, dc_mark_name(job.id, DC_MARK_CRASHES).text);
        dc_spool_remove(spool, dc_spool_name("requests", job.id, "").text);
    }
    /* On NFS a rename may seem to fail, and the server may have moved the job on by then. */
    if (ready && !error->status)
        dc_spool_move(spool, job.id, job.state, DC_JOB_QUEUED, error);
    return ready && !error->status;
}

dc_status dc_intake_retry(const dc_spool *spool, dc_job_list *list,
                          void (*report)(void *context, int64_t id, const dc_error *fault),
                          void *context, dc_error *error) {
    const int lock = lock_intake(spool);
    dc_sort_jobs(list); /* so that the server finds each job's predecessors queued already */
    DC_SCOPED_ARENA(arena);
    dc_use_list uses = {0};
    retry_plan retry_plan = {
        spool, list, dc_arena_alloc(&arena, list->count + 1, sizeof(dc_ticket), error),
        (const dc_use **)dc_arena_alloc(&arena, list->count + 1, sizeof(dc_use *), error)};
    dc_live_uses(spool, &uses, &arena, error);
    for (int64_t i = 0; i < list->count && !error->status; i++)
        if (dc_ticket_find(spool, list->jobs[i], &retry_plan.tickets[i], &arena))
            dc_add_uses(&uses, &retry_plan.tickets[i], list->jobs[i].id, error);
    dc_visit_overlaps(&uses, note_conflict, &retry_plan, error);
    for (int64_t i = 0; i < list->count && !error->status; i++) {
        dc_error fault = {0};
        if (queue_again(spool, list->jobs[i], retry_plan.conflicts[i], &fault) || fault.status)
            report(context, list->jobs[i].id, &fault);
    }
    free(uses.uses);
    dc_arena_free(&retry_plan.live_arena);
    close(lock);
    return error->status;
}
