/* The commands that control a queue: cancel, retry and stop. */
#include "service/commands/client.h"
#include "service/heartbeat.h"
#include "service/intake.h"

#include <inttypes.h>

static dc_status cancel(dc_job *job, const dc_spool *spool, dc_job_list *named) {
    dc_error *error = &job->team->error;
    for (int64_t i = 0; i < named->count; i++) {
        const int64_t id = named->jobs[i].id;
        if (named->jobs[i].state >= DC_JOB_DONE)
            dc_team_say(job->team, DC_NOTE, "job %" PRId64 " had ended already", id);
        else if (!dc_spool_move(spool, id, DC_JOB_QUEUED, DC_JOB_CANCELLED, error))
            DC_TRY(dc_spool_write(spool, dc_spool_name("requests", id, "").text, "", DC_SPOOL_SYNC,
                                  error));
    }
    const double since = dc_now();
    for (int64_t i = 0; i < named->count; i++) {
        const int64_t id = named->jobs[i].id;
        dc_job_state state;
        while ((state = dc_spool_state(spool, id)) < DC_JOB_DONE && dc_is_served(spool))
            dc_back_off(since);
        if (state < DC_JOB_DONE)
            dc_team_say(job->team, DC_NOTE,
                        "no server is alive; the next one will cancel job %" PRId64, id);
        if (state < DC_JOB_STATES)
            dc_list_job(job, id, state);
    }
    return error->status;
}

static dc_status run_cancel(dc_job *job) {
    return dc_with_queue(job, cancel);
}

const dc_command dc_cancel_command = {
    .name = "cancel",
    .usage = "Q ID...",
    .summary = "end jobs that are queued or running",
    .details = "A long run writes a checkpoint first. It returns once the jobs have ended.",
    .examples = {"distcompute cancel queue 7"},
    .inputs = 2,
    .more_inputs = true,
    DC_QUEUE_CLIENT,
    .run = run_cancel,
    .summarize = dc_summarize_jobs,
};

/* A job that cannot come back is an error only if the command names it. */
static void report_retry(void *context, int64_t id, const dc_error *fault) {
    dc_job *job = context;
    if (!fault->status)
        dc_list_job(job, id, DC_JOB_QUEUED);
    else if (fault->status == DC_REFUSED && !job->invocation->input[1])
        dc_team_say(job->team, DC_WARNING, "job %" PRId64 " stays as it is: %s", id,
                    fault->message);
    else
        dc_error_set(&job->team->error, fault->status, "job %" PRId64 " stays as it is: %s", id,
                     fault->message);
}

static dc_status retry(dc_job *job, const dc_spool *spool, dc_job_list *named) {
    dc_error *error = &job->team->error;
    for (int64_t i = 0; i < named->count; i++)
        if (named->jobs[i].state <= DC_JOB_DONE)
            return dc_refuse(error,
                             "job %" PRId64
                             " is %s; retry is for those that failed, stopped or were cancelled",
                             named->jobs[i].id, dc_job_state_names[named->jobs[i].state]);
    if (!named->count)
        dc_spool_jobs(spool, DC_JOB_FAILED, DC_JOB_STOPPED, named, error);
    if (!error->status)
        dc_intake_retry(spool, named, report_retry, job, error);
    return error->status;
}

static dc_status run_retry(dc_job *job) {
    return dc_with_queue(job, retry);
}

const dc_command dc_retry_command = {
    .name = "retry",
    .usage = "Q [ID...]",
    .summary = "queue failed and stopped jobs again",
    .details =
        "A long run goes on from its checkpoint. A cancelled job comes back only if it is named.",
    .examples = {"distcompute retry queue"},
    .inputs = 1,
    .more_inputs = true,
    DC_QUEUE_CLIENT,
    .run = run_retry,
    .summarize = dc_summarize_jobs,
};

static dc_status stop(dc_job *job, const dc_spool *spool, dc_job_list *named) {
    dc_error *error = &job->team->error;
    json_auto_t *server = dc_live_server(spool);
    json_object_del(job->result, "jobs");
    json_object_set(job->result, "server", server ? server : json_null());
    if (!server) {
        dc_team_say(job->team, DC_NOTE, "no server is alive for %s", spool->path);
        return DC_OK;
    }
    const double since = dc_now();
    for (bool same = !dc_spool_write(spool, DC_STOP_REQUEST, "", 0, error); same;) {
        dc_back_off(since);
        json_auto_t *now = dc_live_server(spool);
        same = json_equal(now, server);
    }
    return error->status;
}

static dc_status run_stop(dc_job *job) {
    return dc_with_queue(job, stop);
}

const dc_command dc_stop_command = {
    .name = "stop",
    .usage = "Q",
    .summary = "end a queue's server",
    .details = "Long runs write a checkpoint and go back into the queue; other jobs finish first. "
               "It returns once\n"
               "the server has ended.",
    .examples = {"distcompute stop queue"},
    .inputs = 1,
    DC_QUEUE_CLIENT,
    .run = run_stop,
    .summarize = dc_summarize_jobs,
};
