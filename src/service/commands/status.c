/* The commands that look at a queue: status and wait. */
#include "run/remarks.h"
#include "service/commands/client.h"
#include "service/heartbeat.h"

#include <string.h>

#define LOG_SHOWN (64 * DC_KIB)

/* A job that runs has no record yet. Its log tells of all its starts, so a line may be repeated. */
static void add_logged_remarks(json_t *entry, char *log) {
    json_auto_t *seen = json_object();
    for (const char *line; (line = strsep(&log, "\n"));) {
        if (!*line || json_object_get(seen, line))
            continue;
        json_object_set_new_nocheck(seen, line, json_true());
        const bool warns = !strncmp(line, DC_LOGGED_WARNING, strlen(DC_LOGGED_WARNING));
        json_array_append_new(json_object_get(entry, dc_remark_keys[warns ? DC_WARNING : DC_NOTE]),
                              dc_json_text(line + (warns ? strlen(DC_LOGGED_WARNING) : 0)));
    }
}

static void show_job(dc_job *job, const dc_spool *spool, dc_listed_job listed, bool fully) {
    json_t *entry = dc_list_job(job, listed.id, listed.state);
    dc_describe_job(entry, spool, listed, fully);
    if (listed.state == DC_JOB_RUNNING)
        json_object_set_new(entry, "progress",
                            dc_spool_json(spool, dc_mark_name(listed.id, DC_MARK_PROGRESS).text));
    json_auto_t *record = listed.state == DC_JOB_FAILED || (fully && listed.state >= DC_JOB_DONE)
                              ? dc_spool_json(spool, dc_record_name(listed.id).text)
                              : NULL;
    if (listed.state == DC_JOB_FAILED)
        json_object_set(entry, "error", json_object_get(record, "error"));
    dc_read_remarks(entry, spool, listed);
    DC_SCOPED_ARENA(arena);
    char *log = fully || listed.state == DC_JOB_RUNNING
                    ? dc_spool_read(spool, dc_log_name(listed.id).text, LOG_SHOWN, &arena, NULL)
                    : NULL;
    if (fully) {
        json_object_set_new(entry, "log", dc_json_text(log ? log : ""));
        json_object_set(entry, "record", record ? record : json_null());
    }
    if (listed.state == DC_JOB_RUNNING)
        add_logged_remarks(entry, log);
}

static dc_status show(dc_job *job, const dc_spool *spool, dc_job_list *list) {
    const bool named = list->count;
    if (!named)
        dc_spool_jobs(spool, 0, DC_JOB_STATES - 1, list, &job->team->error);
    for (int64_t i = 0; i < list->count; i++)
        show_job(job, spool, list->jobs[i], named);
    json_t *server = dc_live_server(spool);
    if (server && !named)
        dc_warn_of_full_disk(job->team, spool);
    json_object_set_new(job->result, "server", server ? server : json_null());
    return job->team->error.status;
}

static dc_status run_status(dc_job *job) {
    return dc_with_queue(job, show);
}

const dc_command dc_status_command = {
    .name = "status",
    .usage = "Q [ID...]",
    .summary = "show a queue's jobs and their progress",
    .details = "For the jobs that it names, it also shows the log and the result; --json has the "
               "whole record.",
    .examples = {"distcompute status queue", "distcompute status queue 7 --json"},
    .inputs = 1,
    .more_inputs = true,
    DC_QUEUE_CLIENT,
    .run = run_status,
    .summarize = dc_summarize_status,
};

static dc_status await(dc_job *job, const dc_spool *spool, dc_job_list *list) {
    bool settled = list->count;
    if (settled)
        DC_TRY(dc_await_jobs(job, spool, list));
    /* More jobs may be submitted between the waiting and the listing. */
    while (!settled) {
        DC_TRY(dc_await_jobs(job, spool, &(dc_job_list){0}));
        DC_TRY(dc_spool_jobs(spool, 0, DC_JOB_STATES - 1, list, &job->team->error));
        settled = true;
        for (int64_t i = 0; i < list->count; i++)
            settled &= list->jobs[i].state >= DC_JOB_DONE;
    }
    return dc_report_jobs(job, spool, list);
}

static dc_status run_wait(dc_job *job) {
    return dc_with_queue(job, await);
}

const dc_command dc_wait_command = {
    .name = "wait",
    .usage = "Q [ID...]",
    .summary = "wait until jobs have ended",
    .details = "Waits for all of the queue's jobs if it names none. It exits 0 only if all of them "
               "are done.",
    .examples = {"distcompute wait queue", "distcompute wait queue 7 8 --patience 1d"},
    .inputs = 1,
    .more_inputs = true,
    .options = DC_COMMAND_OPTIONS(&dc_opt_patience),
    DC_QUEUE_CLIENT,
    .run = run_wait,
    .summarize = dc_summarize_jobs,
};
