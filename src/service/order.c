#include "service/order.h"

#include "base/paths.h"
#include "service/claims.h"
#include "service/presence.h"
#include "service/uses.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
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
    if (plan->count == plan->room) {
        const int64_t room = 2 * plan->room + 64;
        edge *edges = plan->count < MOST_EDGES
                          ? reallocarray(plan->edges, (size_t)room, sizeof *edges)
                          : NULL;
        if (!edges) {
            dc_error_set(plan->error, DC_REFUSED,
                         "too many of these jobs wait for each other; submit fewer at a time");
            return;
        }
        plan->edges = edges;
        plan->room = room;
    }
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
    if (later->kind == DC_WRITES && dc_is_one_place(earlier->place, later->place) &&
        earlier->job > later->rival)
        later->rival = may_follow(plan, earlier, later) ? 0 : earlier->job;
    later->last_writer = dc_max(later->last_writer, earlier->job);
}

/* A job may fail before the next one is submitted, which must not read the old file either. */
static dc_status check_writer(const dc_spool *spool, const char *path, const char *output,
                              dc_error *error) {
    const int64_t id = spool ? dc_claimant(spool, output) : 0;
    const int ticket_file =
        id ? dc_spool_open_file(spool, dc_spool_name("failed", id, "").text, O_RDONLY) : -1;
    if (ticket_file < 0)
        return DC_OK;
    struct stat submitted, file;
    bool old = !fstat(ticket_file, &submitted) && !stat(path, &file) &&
               (file.st_ctim.tv_sec != submitted.st_mtim.tv_sec
                    ? file.st_ctim.tv_sec < submitted.st_mtim.tv_sec
                    : file.st_ctim.tv_nsec <= submitted.st_mtim.tv_nsec);
    close(ticket_file);
    dc_arena arena = {0};
    dc_ticket ticket = {0};
    dc_ticket_find(spool, (dc_listed_job){id, DC_JOB_FAILED}, &ticket, &arena);
    for (int i = 0; i < ticket.reads.count; i++)
        old &= strcmp(ticket.reads.places[i], path) != 0;
    dc_arena_free(&arena);
    return !old ? DC_OK
                : dc_refuse(error,
                            "%s is older than job %" PRId64 ", which was to write %s and failed; "
                            "retry that job first, or touch the file to use it as it is",
                            path, id, output == path ? "it" : "its folder");
}

static dc_status check_writers(const dc_spool *spool, const char *path, dc_error *error) {
    char folder[PATH_MAX];
    dc_folder_of(path, folder);
    DC_TRY(check_writer(spool, path, path, error));
    return check_writer(spool, path, folder, error);
}

static dc_status check_pattern(const dc_spool *spool, const char *place, const char *sign,
                               dc_error *error) {
    char pattern[3 * PATH_MAX] = "";
    for (const char *at = place; at < sign; at++)
        dc_append(pattern, sizeof pattern, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
    dc_append(pattern, sizeof pattern, "%s", sign + 1);
    glob_t found = {0};
    if (glob(pattern, GLOB_NOSORT, NULL, &found))
        dc_error_set(error, DC_REFUSED,
                     "no file matches %.*s%s, and no earlier job writes one; submit the job that "
                     "does first",
                     (int)(sign - place), place, sign + 1);
    for (size_t i = 0; i < found.gl_pathc && !error->status; i++)
        check_writers(spool, found.gl_pathv[i], error);
    globfree(&found);
    return error->status;
}

static dc_status check_input(const dc_spool *spool, const char *place, dc_error *error) {
    const char *sign = strstr(place, DC_PATTERN_SIGN);
    dc_refresh_path(place);
    if (sign)
        return check_pattern(spool, place, sign, error);
    if (access(place, R_OK))
        return dc_refuse(error,
                         "cannot read %s (%s), and no earlier job writes it; check the name, or "
                         "submit the job that does first",
                         place, strerror(errno));
    return check_writers(spool, place, error);
}

static bool note_file(void *found, const char *name) {
    *(bool *)found = true;
    return false;
}

static dc_status check_output(const dc_new_job *job, const char *place, dc_error *error) {
    char path[PATH_MAX] = "";
    const bool wants_folder = dc_has_extension(place, "/") && place[1];
    dc_append(path, sizeof path, "%.*s", (int)strlen(place) - wants_folder, place);
    struct stat about;
    dc_refresh_path(path);
    if (stat(path, &about))
        return DC_OK;
    if (wants_folder ? !S_ISDIR(about.st_mode) : !S_ISREG(about.st_mode))
        return dc_refuse(error, "%s exists and is not a %s; choose another name", path,
                         wants_folder ? "folder" : "regular file");
    if (job->forces || job->resumes)
        return DC_OK;
    if (!wants_folder)
        return dc_refuse(error, "%s exists; choose another name, or add --force to replace it",
                         path);
    bool used = false;
    dc_spool folder = {path, open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    dc_spool_list(&folder, ".", note_file, &used, &(dc_error){0});
    dc_spool_close(&folder);
    return !used ? DC_OK
                 : dc_refuse(error,
                             "%s exists and is not empty; choose another folder, or add --force "
                             "to replace the results in it",
                             path);
}

static dc_status refuse_rival(const plan *plan, const dc_use *use, dc_error *error) {
    if (use->rival >= DC_NEW_JOB)
        return dc_refuse(error, "line %" PRId64 " also writes %s; choose another name",
                         new_job(plan, use->rival)->line, use->place);
    const dc_job_state state = dc_spool_state(plan->spool, use->rival);
    return dc_refuse(
        error,
        "job %" PRId64 ", which is %s, also writes %s; choose another name, or cancel that job",
        use->rival, state < DC_JOB_STATES ? dc_job_state_names[state] : "gone", use->place);
}

static dc_status check_use(const plan *plan, const dc_use *use, dc_error *error) {
    if (use->rival)
        return refuse_rival(plan, use, error);
    if (use->last_writer)
        return DC_OK; /* what will be there, only that job can tell */
    if (use->kind == DC_NEEDS_FOLDER)
        return dc_refuse(error,
                         "there is no folder %s, and no earlier job makes it; create it first",
                         use->place);
    return use->kind == DC_READS ? check_input(plan->spool, use->place, error)
                                 : check_output(new_job(plan, use->job), use->place, error);
}

static dc_status blame(const plan *plan, int64_t job, const dc_error *fault) {
    if (plan->submission->file)
        dc_error_set(plan->error, fault->status, "%s, line %" PRId64 ": %s", plan->submission->file,
                     new_job(plan, job)->line, fault->message);
    return dc_error_adopt(plan->error, fault);
}

/* Tells of the first line that is wrong. Many lines may have one input, which is checked once. */
static dc_status check_uses(const plan *plan, const dc_use_list *list) {
    int64_t first_wrong = INT64_MAX;
    dc_error first_fault = {0};
    const char *sound_input = "";
    for (int64_t i = 0; i < list->count; i++) {
        const dc_use *use = &list->uses[i];
        if (use->job < DC_NEW_JOB || use->job >= first_wrong ||
            (use->kind == DC_READS && !strcmp(use->place, sound_input)))
            continue;
        dc_error fault = {0};
        if (check_use(plan, use, &fault)) {
            first_wrong = use->job;
            first_fault = fault;
        } else if (use->kind == DC_READS && !use->last_writer) {
            sound_input = use->place;
        }
    }
    return first_fault.status ? blame(plan, first_wrong, &first_fault) : DC_OK;
}

static dc_status check_named(const dc_spool *spool, int64_t id, dc_error *error) {
    const dc_job_state state = spool ? dc_find_job(spool, id) : DC_JOB_STATES;
    if (state == DC_JOB_STATES)
        return dc_refuse(
            error, "--after: the queue has no job %" PRId64 "; distcompute status lists their ids",
            id);
    return DC_OK;
}

static dc_status add_job(plan *plan, int64_t job, dc_use_list *list) {
    const dc_new_job *added = new_job(plan, job);
    const dc_ticket *ticket = &added->ticket;
    const bool checked = job > DC_NEW_JOB && added->named.ids == added[-1].named.ids &&
                         added->named.count == added[-1].named.count;
    for (int64_t i = 0; i < added->named.count; i++) {
        dc_error fault = {0};
        if (!checked && check_named(plan->spool, added->named.ids[i], &fault))
            return blame(plan, job, &fault);
        add_edge(plan, job, added->named.ids[i]);
    }
    dc_add_uses(list, ticket, job, plan->error);
    if (!ticket->output || dc_has_extension(*ticket->writes.places, "/"))
        return plan->error->status;
    char folder[PATH_MAX];
    dc_folder_of(ticket->output, folder);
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
    const int64_t ahead = a->later != b->later ? a->later - b->later : a->earlier - b->earlier;
    return (ahead > 0) - (ahead < 0);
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
        return blame(plan, at->later, &fault);
    }
    return plan->error->status;
}

dc_status dc_order_jobs(const dc_spool *spool, const dc_submission *submission, dc_error *error) {
    plan plan = {spool, submission, .error = error};
    dc_use_list list = {0};
    dc_arena arena = {0};
    bool uses_files = false;
    for (dc_new_job *job = submission->jobs; job < submission->jobs + submission->count; job++) {
        job->ticket.after = (dc_ids){0};
        uses_files |= job->ticket.reads.count || job->ticket.writes.count;
    }
    /* The files are looked at after this, so those of a job that is not in it are final. */
    if (spool && uses_files)
        dc_live_uses(spool, &list, &arena, error);
    for (int64_t i = 0; i < submission->count && !error->status; i++)
        add_job(&plan, DC_NEW_JOB + i, &list);
    if (!dc_visit_overlaps(&list, note_overlap, &plan, error) && !check_uses(&plan, &list))
        set_predecessors(&plan);
    free(plan.edges);
    free(list.uses);
    dc_arena_free(&arena);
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
