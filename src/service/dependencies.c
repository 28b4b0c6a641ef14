#include "service/dependencies.h"

#include "base/paths.h"
#include "service/file_checks.h"
#include "service/heartbeat.h"
#include "service/uses.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_PREDECESSORS = 50000, MOST_EDGES = 1 << 25 };

typedef struct {
    int64_t later, earlier;
} edge;

typedef struct {
    const dc_spool *spool;
    const dc_submission *submission;
    edge *edges;
    int64_t count, room;
    dc_error *error;
} plan;

static dc_new_job *new_job(const plan *plan, int64_t job) {
    return &plan->submission->jobs[job - DC_NEW_JOB];
}

static void add_edge(plan *plan, int64_t later, int64_t earlier) {
    edge *edges = plan->count < MOST_EDGES || plan->count < plan->room
                      ? dc_make_room(plan->edges, plan->count, &plan->room, sizeof *edges)
                      : NULL;
    if (!edges) {
        dc_error_set(plan->error, DC_REFUSED,
                     "too many of these jobs wait for each other; submit fewer at a time");
        return;
    }
    plan->edges = edges;
    plan->edges[plan->count++] = (edge){later, earlier};
}

/* A second job may write the same output only if that loses no result unseen: it goes on from the
 * first, or a job between the two reads it. */
static bool may_follow(const plan *plan, const dc_use *earlier, const dc_use *later) {
    const dc_new_job *job = new_job(plan, later->job);
    return job->resumes ||
           (job->forces && earlier->first_reader && earlier->first_reader < later->job);
}

static void note_overlap(void *context, dc_use *earlier, dc_use *later) {
    plan *plan = context;
    if (later->kind == DC_READS && (!earlier->first_reader || later->job < earlier->first_reader))
        earlier->first_reader = later->job;
    if (later->job < DC_NEW_JOB || earlier->kind == DC_NEEDS_FOLDER)
        return;
    if (later->kind == DC_NEEDS_FOLDER) {
        if (dc_has_extension(earlier->place, "/"))
            later->last_writer = earlier->job;
        return;
    }
    add_edge(plan, later->job, earlier->job);
    if (earlier->kind != DC_WRITES)
        return;
    if (later->kind == DC_WRITES && dc_places_equal(earlier->place, later->place) &&
        earlier->job > later->conflict)
        later->conflict = may_follow(plan, earlier, later) ? 0 : earlier->job;
    later->last_writer = dc_max(later->last_writer, earlier->job);
}

static dc_status refuse_conflict(const plan *plan, const dc_use *use, dc_error *error) {
    if (use->conflict >= DC_NEW_JOB)
        return dc_refuse(error, "line %" PRId64 " also writes %s; choose another name",
                         new_job(plan, use->conflict)->line, use->place);
    const dc_job_state state = dc_spool_state(plan->spool, use->conflict);
    return dc_refuse(
        error,
        "job %" PRId64 ", which is %s, also writes %s; choose another name, or cancel that job",
        use->conflict, state < DC_JOB_STATES ? dc_job_state_names[state] : "gone", use->place);
}

static dc_status check_use(const plan *plan, const dc_use *use, dc_error *error) {
    if (use->conflict)
        return refuse_conflict(plan, use, error);
    if (use->last_writer)
        return DC_OK; /* the file depends on that job, so it cannot be checked yet */
    if (use->kind == DC_NEEDS_FOLDER)
        return dc_refuse(error,
                         "there is no folder %s, and no earlier job makes it; create it first",
                         use->place);
    return use->kind == DC_READS ? dc_check_job_input(plan->spool, use->place, error)
                                 : dc_check_job_output(new_job(plan, use->job), use->place, error);
}

static dc_status refuse_job(const plan *plan, int64_t job, const dc_error *fault) {
    if (plan->submission->file)
        dc_error_set(plan->error, fault->status, "%s, line %" PRId64 ": %s", plan->submission->file,
                     new_job(plan, job)->line, fault->message);
    return dc_error_adopt(plan->error, fault);
}

/* Reports the first line that is wrong. Many lines may have one input, which is checked once. */
static dc_status check_uses(const plan *plan, const dc_use_list *list) {
    int64_t first_wrong = INT64_MAX;
    dc_error first_fault = {0};
    const char *checked_input = "";
    for (int64_t i = 0; i < list->count; i++) {
        const dc_use *use = &list->uses[i];
        if (use->job < DC_NEW_JOB || use->job >= first_wrong ||
            (use->kind == DC_READS && !strcmp(use->place, checked_input)))
            continue;
        dc_error fault = {0};
        if (check_use(plan, use, &fault)) {
            first_wrong = use->job;
            first_fault = fault;
        } else if (use->kind == DC_READS && !use->last_writer) {
            checked_input = use->place;
        }
    }
    return first_fault.status ? refuse_job(plan, first_wrong, &first_fault) : DC_OK;
}

static dc_status add_job(plan *plan, int64_t job, dc_use_list *list) {
    const dc_new_job *added = new_job(plan, job);
    const dc_ticket *ticket = &added->ticket;
    const bool checked = job > DC_NEW_JOB && added->named.ids == added[-1].named.ids &&
                         added->named.count == added[-1].named.count;
    for (int64_t i = 0; i < added->named.count; i++) {
        const int64_t id = added->named.ids[i];
        dc_error fault = {0};
        if (!checked && (!plan->spool || dc_find_job(plan->spool, id) == DC_JOB_STATES)) {
            dc_error_set(&fault, DC_REFUSED,
                         "--after: the queue has no job %" PRId64
                         "; distcompute status lists their ids",
                         id);
            return refuse_job(plan, job, &fault);
        }
        add_edge(plan, job, id);
    }
    dc_add_uses(list, ticket, job, plan->error);
    if (!ticket->output || dc_has_extension(*ticket->writes.places, "/"))
        return plan->error->status;
    const dc_path parent = dc_folder_of(ticket->output);
    const char *folder = parent.text;
    if (access(folder, F_OK))
        dc_refresh_path(folder);
    const char *missing = access(folder, F_OK)
                              ? dc_arena_format(plan->submission->arena, plan->error, "%s", folder)
                              : NULL;
    if (missing)
        dc_add_use(list, (dc_use){missing, job, DC_NEEDS_FOLDER}, plan->error);
    return plan->error->status;
}

static int by_later_and_earlier(const void *left, const void *right) {
    const edge *a = left, *b = right;
    return a->later != b->later ? dc_compare_ids(a, b) : dc_compare_ids(&a->earlier, &b->earlier);
}

static dc_status set_predecessors(plan *plan) {
    if (!plan->count)
        return DC_OK;
    qsort(plan->edges, (size_t)plan->count, sizeof *plan->edges, by_later_and_earlier);
    int64_t *ids = dc_arena_alloc(plan->submission->arena, plan->count, sizeof *ids, plan->error);
    for (const edge *at = plan->edges; ids && at < plan->edges + plan->count; at++) {
        if (at > plan->edges && !by_later_and_earlier(at - 1, at))
            continue;
        dc_ids *after = &new_job(plan, at->later)->ticket.after;
        after->ids = after->count++ ? after->ids : ids;
        *ids++ = at->earlier;
        if (after->count <= MOST_PREDECESSORS)
            continue;
        dc_error fault = {0};
        dc_error_set(&fault, DC_REFUSED,
                     "it would wait for over %d jobs, which is the limit; submit it when they "
                     "have ended",
                     MOST_PREDECESSORS);
        return refuse_job(plan, at->later, &fault);
    }
    return plan->error->status;
}

dc_status dc_find_dependencies(const dc_spool *spool, const dc_submission *submission,
                               dc_error *error) {
    plan plan = {spool, submission, .error = error};
    dc_use_list list = {0};
    DC_SCOPED_ARENA(arena);
    bool uses_files = false;
    for (dc_new_job *job = submission->jobs; job < submission->jobs + submission->count; job++) {
        job->ticket.after = (dc_ids){0};
        uses_files |= job->ticket.reads.count || job->ticket.writes.count;
    }
    /* The files are checked after this listing, so a job that is not in it has finished with its
     * files. */
    if (spool && uses_files)
        dc_live_uses(spool, &list, &arena, error);
    for (int64_t i = 0; i < submission->count && !error->status; i++)
        add_job(&plan, DC_NEW_JOB + i, &list);
    if (!dc_visit_overlaps(&list, note_overlap, &plan, error) && !check_uses(&plan, &list))
        set_predecessors(&plan);
    free(plan.edges);
    free(list.uses);
    return error->status;
}

int64_t dc_awaited_job(const dc_spool *spool, const dc_ticket *ticket, dc_error *fault) {
    static const char *const endings[DC_JOB_STATES + 1] = {
        [DC_JOB_FAILED] = "failed",
        [DC_JOB_STOPPED] = "stopped before its end",
        [DC_JOB_CANCELLED] = "was cancelled",
        [DC_JOB_STATES] = "has gone from the queue"};
    for (int64_t i = ticket->after.count - 1; i >= 0 && !fault->status; i--) {
        const int64_t id = ticket->after.ids[i];
        const dc_job_state state = dc_find_job(spool, id);
        if (state < DC_JOB_DONE)
            return id;
        if (state > DC_JOB_DONE)
            dc_error_set(fault, DC_FAILED,
                         "it runs after job %" PRId64
                         ", which %s; retry both, or submit this one again",
                         id, endings[state]);
    }
    return 0;
}
