#include "base/paths.h"
#include "run/long_run.h"
#include "service/commands/client.h"
#include "service/commands/job_files.h"
#include "service/commands/job_lines.h"
#include "service/file_checks.h"
#include "service/intake.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static DC_DEFINE_OPTION(opt_ranks, "Ranks", "ranks", DC_TEXT, "COUNT",
                        "of each job: a number, or all");
static DC_DEFINE_OPTION(opt_name, "Queue", "name", DC_TEXT, "NAME",
                        "a label for status and report");
static DC_DEFINE_OPTION(opt_from, "Queue", "from", DC_TEXT, "FILE",
                        "take one job from each line; - is the standard input");
static DC_DEFINE_OPTION(opt_after, "Queue", "after", DC_TEXTS, "ID",
                        "start only when that job is done; several as in 7,9");
static DC_DEFINE_OPTION(opt_wait, "Queue", "wait", DC_FLAG, NULL,
                        "return only when the jobs have ended, as wait does");

static dc_status parse_ranks(const char *text, int *ranks, dc_error *error) {
    int64_t count = 1;
    const bool all = text && !strcasecmp(text, "all");
    if (text && !all && (!dc_parse_integer(text, &count) || count < 1 || count > INT32_MAX))
        return dc_refuse(error, "--ranks must be a whole number from 1, or all, not '%s'",
                         dc_excerpt(text).text);
    *ranks = all ? DC_ALL_RANKS : (int)count;
    return DC_OK;
}

/* Adds the ids of --after to those in `named`. */
static dc_status parse_after(const dc_invocation *line, dc_ids *named, dc_arena *arena,
                             dc_error *error) {
    const dc_value after = dc_value_of(line, &opt_after);
    if (!after.count)
        return DC_OK;
    int64_t most = named->count;
    for (int i = 0; i < after.count; i++)
        most += (int64_t)strlen(after.texts[i]);
    int64_t *ids = dc_arena_alloc(arena, most, sizeof *ids, error);
    DC_TRY(error->status);
    for (int64_t i = 0; i < named->count; i++)
        ids[i] = named->ids[i];
    named->ids = ids;
    for (int i = 0; i < after.count && !error->status; i++) {
        char *rest = dc_arena_format(arena, error, "%s", after.texts[i]);
        for (const char *id; (id = strsep(&rest, ","));)
            if (!(ids[named->count++] = dc_id_of(id)))
                return dc_refuse(error, "--after needs the ids of jobs, as in 7 or 7,9, not '%s'",
                                 dc_excerpt(id).text);
    }
    return error->status;
}

/* A line of a file may begin with its own --ranks, --name and --after, and then `--`. */
static dc_status take_own_options(dc_arguments *line, dc_new_job *added, dc_arena *arena,
                                  dc_error *error) {
    dc_ticket *ticket = &added->ticket;
    const char **words =
        (const char **)dc_arena_alloc(arena, line->count + 2, sizeof *words, error);
    DC_TRY(error->status);
    words[0] = "submit";
    words[1] = "Q";
    memcpy((void *)(words + 2), (const void *)line->words, (size_t)line->count * sizeof *words);
    dc_invocation own;
    DC_TRY(dc_parse(line->count + 2, words, &own, error));
    for (const dc_given_option *at = own.given; at < own.given + own.given_count; at++)
        if (at->option != &opt_ranks && at->option != &opt_name && at->option != &opt_after)
            return dc_refuse(
                error, "only --ranks and --name, and --after, may come before a line's command");
    *line = own.inner;
    DC_TRY(parse_after(&own, &added->named, arena, error));
    const char *name = dc_value_of(&own, &opt_name).text,
               *ranks = dc_value_of(&own, &opt_ranks).text;
    ticket->name = name ? name : ticket->name;
    return ranks ? parse_ranks(ranks, &ticket->ranks, error) : DC_OK;
}

static dc_status take_line(dc_job_line line, dc_new_job *added, json_t *patterns, dc_arena *arena,
                           dc_error *error) {
    dc_ticket *ticket = &added->ticket;
    added->line = line.number;
    if (line.number && **line.words.words == '-')
        DC_TRY(take_own_options(&line.words, added, arena, error));
    line.words = dc_without_program(line.words);
    dc_invocation invocation;
    DC_TRY(dc_parse_job(line.words, &invocation, error));
    ticket->arguments = line.words.words;
    ticket->count = line.words.count;
    DC_TRY(dc_ticket_check(ticket, error));
    DC_TRY(dc_job_check_line(&invocation, error));
    added->forces = dc_is_given(&invocation, &dc_opt_force);
    added->resumes = dc_is_given(&invocation, &dc_opt_resume);
    return dc_find_job_files(&invocation, patterns, ticket, arena, error);
}

/* Checks every line before the queue is touched. */
static dc_status take_lines(dc_job *job, dc_submission *submission, json_t *patterns) {
    dc_arena *arena = submission->arena;
    dc_error *error = &job->team->error, fault = {0};
    const char *file = submission->file;
    dc_job_line single = {job->invocation->inner}, *lines = &single;
    dc_ticket defaults = {.folder = getcwd(dc_arena_alloc(arena, PATH_MAX, 1, error), PATH_MAX),
                          .name = dc_job_text(job, &opt_name)};
    if (!defaults.folder)
        dc_error_set(error, DC_REFUSED, "cannot name the working folder: %s", strerror(errno));
    if (file && single.words.count)
        dc_error_set(error, DC_REFUSED, "give either --from FILE or a command after --");
    dc_ids named = {0};
    parse_after(job->invocation, &named, arena, error);
    submission->count = 1;
    if (!parse_ranks(dc_job_text(job, &opt_ranks), &defaults.ranks, error) && file &&
        !error->status)
        dc_read_job_lines(file, &lines, &submission->count, arena, error);
    submission->jobs = dc_arena_alloc(arena, submission->count, sizeof(dc_new_job), error);
    for (int64_t i = 0; i < submission->count && !error->status; i++) {
        submission->jobs[i] = (dc_new_job){defaults, named};
        if (take_line(lines[i], &submission->jobs[i], patterns, arena, &fault) && file)
            dc_error_set(error, fault.status, "%s, line %" PRId64 ": %s", file, lines[i].number,
                         fault.message);
        dc_error_adopt(error, &fault);
    }
    return error->status;
}

static dc_status submit_jobs(dc_job *job, const dc_spool *spool, const dc_submission *submission) {
    const int64_t count = submission->count;
    dc_error *error = &job->team->error;
    dc_job_list list = {dc_arena_alloc(&job->arena, count, sizeof *list.jobs, error), count};
    DC_TRY(error->status);
    DC_TRY(dc_intake_submit(spool, submission, &job->team->listener, error));
    dc_warn_of_failed_writers(spool, submission, job->team);
    for (int64_t i = 0; i < count; i++)
        list.jobs[i] = (dc_listed_job){submission->jobs[i].id, DC_JOB_QUEUED};
    if (dc_job_has(job, &opt_wait) && !dc_await_jobs(job, spool, &list))
        return dc_report_jobs(job, spool, &list);
    for (const dc_listed_job *at = list.jobs; at < list.jobs + count; at++)
        dc_list_job(job, at->id, at->state < DC_JOB_STATES ? at->state : DC_JOB_QUEUED);
    return error->status;
}

static dc_status run(dc_job *job) {
    DC_SCOPED(dc_spool_close) dc_spool spool = {0};
    if (dc_job_has(job, &dc_opt_patience) && !dc_job_has(job, &opt_wait))
        return dc_refuse(&job->team->error, "--patience does nothing without --wait");
    dc_error *error = &job->team->error;
    dc_submission submission = {.file = dc_job_text(job, &opt_from), .arena = &job->arena};
    json_auto_t *patterns = json_object();
    const char *queue = job->invocation->input[0];
    dc_refresh_path(queue);
    /* No queue is made for jobs that it would refuse. */
    if (!take_lines(job, &submission, patterns) && access(queue, F_OK))
        dc_find_dependencies(NULL, &submission, error);
    if (!error->status && !dc_client_open(job, &spool, true))
        submit_jobs(job, &spool, &submission);
    return job->team->error.status;
}

/* Each id was printed as soon as its job was in the queue, and scripts want nothing else. */
static void summarize(const json_t *record) {
}

const dc_command dc_submit_command = {
    .name = "submit",
    .usage = "Q (-- COMMAND... | --from FILE)",
    .summary = "put jobs into a queue, and print their ids",
    .details = "Creates Q if need be, and needs no server to be up. A job runs in the present "
               "working folder, and\n"
               "never meets a shell. It waits for earlier jobs that write what it reads, or use "
               "what it writes.\n"
               "A line of FILE may begin with its own --ranks, --name and --after, and then --.",
    .examples = {"distcompute submit queue --ranks 4 -- matmul a.npy b.npy -o c.npy",
                 "distcompute submit queue --from sweep.txt --wait"},
    .inputs = 1,
    .takes_command = true,
    .options = DC_COMMAND_OPTIONS(&opt_ranks, &opt_name, &opt_from, &opt_after, &opt_wait,
                                  &dc_opt_patience),
    .in_place_of_command = &opt_from,
    DC_QUEUE_CLIENT,
    .run = run,
    .summarize = summarize,
};
