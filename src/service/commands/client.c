#include "service/commands/client.h"

#include "run/long_run.h"
#include "run/remarks.h"
#include "service/heartbeat.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

DC_DEFINE_OPTION(dc_opt_patience, "Queue", "patience", DC_DURATION, "TIME",
                 "give up after so long without a server", "15s");

/* A server that starts along with its first client should be up by then. */
#define QUIET_SECONDS 2.0

/* A client that waits checks this often whether the disk is full. */
#define ROOM_SECONDS 10.0

enum { MOST_REMARKS_SAID = 20 };

dc_status dc_client_open(dc_job *job, dc_spool *spool, bool create) {
    dc_error *error = &job->team->error;
    if (job->team->size > 1)
        return dc_refuse(error, "%s needs no launcher; run it by itself",
                         job->invocation->command->name);
    json_object_set_new(job->result, "jobs", json_array());
    return dc_spool_open(spool, job->invocation->input[0], create, error);
}

static dc_status find_named_jobs(dc_job *job, const dc_spool *spool, dc_job_list *list) {
    dc_error *error = &job->team->error;
    dc_arguments rest = job->invocation->arguments;
    dc_next_input(job->invocation, &rest);
    for (const char *name; (name = dc_next_input(job->invocation, &rest));) {
        const int64_t id = dc_id_of(name);
        const dc_job_state state = id ? dc_find_job(spool, id) : DC_JOB_STATES;
        if (state == DC_JOB_STATES)
            return dc_refuse(error, "%s has no job '%s'; distcompute status lists their ids",
                             spool->path, dc_excerpt(name).text);
        DC_TRY(dc_add_job(list, (dc_listed_job){id, state}, error));
    }
    return DC_OK;
}

dc_status dc_with_queue(dc_job *job,
                        dc_status (*act)(dc_job *job, const dc_spool *spool, dc_job_list *named)) {
    DC_SCOPED(dc_spool_close) dc_spool spool = {0};
    dc_job_list named = {0};
    if (!dc_client_open(job, &spool, false) && !find_named_jobs(job, &spool, &named))
        act(job, &spool, &named);
    free(named.jobs);
    return job->team->error.status;
}

dc_status dc_parse_job(dc_arguments line, dc_invocation *invocation, dc_error *error) {
    DC_TRY(dc_parse(line.count, line.words, invocation, error));
    const dc_command *command = invocation->command;
    if (!invocation->named || !command->check_line || dc_is_given(invocation, &dc_opt_help) ||
        dc_is_given(invocation, &dc_opt_version))
        return dc_refuse(
            error, "a job is a command that computes, converts or renders; run '%s' by itself",
            !invocation->named                         ? line.words[0]
            : dc_is_given(invocation, &dc_opt_help)    ? "--help"
            : dc_is_given(invocation, &dc_opt_version) ? "--version"
                                                       : command->name);
    if (dc_is_given(invocation, &dc_opt_force) && dc_is_given(invocation, &dc_opt_resume))
        return dc_refuse(error, "give only one of --resume and --force");
    return dc_check_needs_output(invocation, error);
}

json_t *dc_list_job(dc_job *job, int64_t id, dc_job_state state) {
    json_t *entry =
        json_pack("{s:I, s:s}", "id", (json_int_t)id, "state", dc_job_state_names[state]);
    json_array_append_new(json_object_get(job->result, "jobs"), entry);
    return entry;
}

void dc_describe_job(json_t *entry, const dc_spool *spool, dc_listed_job listed, bool with_folder) {
    DC_SCOPED_ARENA(arena);
    dc_ticket ticket;
    if (dc_ticket_find(spool, listed, &ticket, &arena)) {
        json_t *arguments = json_array();
        for (int i = 0; i < ticket.count; i++)
            json_array_append_new(arguments, dc_json_text(ticket.arguments[i]));
        json_object_set_new(entry, "name", ticket.name ? dc_json_text(ticket.name) : json_null());
        json_object_set_new(entry, "ranks", dc_ticket_ranks(&ticket));
        json_object_set_new(entry, "arguments", arguments);
        if (with_folder)
            json_object_set_new(entry, "folder", dc_json_text(ticket.folder));
        json_object_set_new(entry, "after", dc_ticket_after(&ticket));
    }
}

/* Parsing whole records would take most of the time of a long queue's status. A key's quotes are
 * unescaped, so its text cannot occur inside a string. */
void dc_read_remarks(json_t *entry, const dc_spool *spool, dc_listed_job listed) {
    DC_SCOPED_ARENA(arena);
    const char *record =
        listed.state < DC_JOB_DONE
            ? NULL
            : dc_spool_read(spool, dc_record_name(listed.id).text, DC_LARGEST_JSON, &arena, NULL);
    for (dc_tone tone = DC_NOTE; tone <= DC_WARNING; tone++) {
        dc_word key = dc_word_printf("\"%s\": [", dc_remark_keys[tone]);
        const char *at = record ? strstr(record, key.text) : NULL;
        json_t *remarks = at ? json_loads(strchr(at, '['), JSON_DISABLE_EOF_CHECK, NULL) : NULL;
        json_object_set_new(entry, dc_remark_keys[tone], remarks ? remarks : json_array());
    }
}

bool dc_warn_of_full_disk(dc_team *team, const dc_spool *spool) {
    const bool full = dc_spool_is_full(spool);
    if (full)
        dc_team_say(team, DC_WARNING, "the disk with %s is full, so its server pauses; make room",
                    spool->path);
    return full;
}

/* It looks at the queued jobs both before and after the running ones, since a server that stops
 * puts its jobs back. */
static bool has_work(const dc_spool *spool, dc_error *error) {
    bool found = false;
    for (int look = 0; look < 3 && !found; look++)
        found = dc_spool_holds_any(
            spool, dc_job_state_names[look % 2 ? DC_JOB_RUNNING : DC_JOB_QUEUED], true, error);
    return found;
}

dc_status dc_await_jobs(dc_job *job, const dc_spool *spool, const dc_job_list *list) {
    dc_team *team = job->team;
    const double patience = dc_job_real(job, &dc_opt_patience), started = dc_now();
    double served = started, next_look = started + QUIET_SECONDS;
    bool warned = false;
    dc_team_progress(team, (dc_progress){0});
    for (int64_t next = 0; !team->error.status; dc_back_off(started)) {
        while (next < list->count &&
               (list->jobs[next].state = dc_find_job(spool, list->jobs[next].id)) >= DC_JOB_DONE)
            if (list->jobs[next++].state == DC_JOB_STATES)
                return dc_fail(&team->error, "job %" PRId64 " has gone from %s",
                               list->jobs[next - 1].id, spool->path);
        if (list->count ? next == list->count : !has_work(spool, &team->error))
            break;
        served = dc_is_served(spool) ? dc_now() : served;
        if (dc_now() > served + patience) {
            json_object_set_new(job->sections, "stop_reason", json_string("no_server"));
            dc_error_set(&team->error, DC_STOPPED,
                         "no server is alive for %s, and its jobs stay in it; start one with "
                         "distcompute serve, or wait longer with --patience",
                         spool->path);
            break;
        }
        const bool missed = dc_now() > served + QUIET_SECONDS;
        if (missed && !warned)
            dc_team_say(team, DC_WARNING, "no server is alive for %s; waiting up to %s for one",
                        spool->path, dc_say_duration(patience).text);
        warned = missed;
        if (dc_now() > next_look)
            next_look = dc_warn_of_full_disk(team, spool) ? INFINITY : dc_now() + ROOM_SECONDS;
    }
    return team->error.status;
}

static json_t *name_of_job(const json_t *entry) {
    return json_sprintf("job %.0f", dc_number_at(entry, "id"));
}

/* Each text is said once, however many jobs had it. */
static void say_remarks(dc_job *job, dc_tone tone) {
    json_auto_t *list = dc_gather_remarks(json_object_get(job->result, "jobs"), tone, name_of_job);
    for (size_t i = 0; i < json_array_size(list) && i < MOST_REMARKS_SAID; i++) {
        char line[DC_MESSAGE_SIZE] = "";
        dc_append_remark(line, sizeof line, json_array_get(list, i));
        dc_team_say(job->team, tone, "%s", line);
    }
    if (json_array_size(list) > MOST_REMARKS_SAID)
        dc_team_say(job->team, tone, "and %zu more; see distcompute status",
                    json_array_size(list) - MOST_REMARKS_SAID);
}

dc_status dc_report_jobs(dc_job *job, const dc_spool *spool, const dc_job_list *list) {
    const dc_listed_job *first = NULL; /* a failed or cancelled job counts before a stopped one */
    int64_t others = -1;
    for (const dc_listed_job *at = list->jobs; at && at < list->jobs + list->count; at++) {
        dc_read_remarks(dc_list_job(job, at->id, at->state), spool, *at);
        others += at->state != DC_JOB_DONE;
        if (at->state != DC_JOB_DONE &&
            (!first || (first->state == DC_JOB_STOPPED && at->state != DC_JOB_STOPPED)))
            first = at;
    }
    if (list->count == 1)
        say_remarks(job, DC_NOTE);
    say_remarks(job, DC_WARNING);
    if (!first)
        return DC_OK;
    dc_error *error = &job->team->error;
    json_auto_t *record = first->state == DC_JOB_CANCELLED
                              ? NULL
                              : dc_spool_json(spool, dc_record_name(first->id).text);
    const char *why = dc_text_at(record, "error");
    const bool stopped = first->state == DC_JOB_STOPPED,
               refused = list->count == 1 && !strcmp(dc_text_at(record, "status"), "refused");
    if (stopped)
        json_object_set(job->sections, "stop_reason", json_object_get(record, "stop_reason"));
    dc_error_set(error,
                 stopped   ? DC_STOPPED
                 : refused ? DC_REFUSED
                           : DC_FAILED,
                 "job %" PRId64 " %s%s%s%s", first->id, first->state == DC_JOB_FAILED ? "" : "is ",
                 dc_job_state_names[first->state], *why ? ": " : "", why);
    if (others)
        dc_append(error->message, sizeof error->message,
                  " (and %" PRId64 " more did not succeed; see distcompute status)", others);
    return error->status;
}

dc_status dc_queue_records(dc_team *team, const char *path, bool finished_only, json_t *records) {
    DC_SCOPED(dc_spool_close) dc_spool spool = {0};
    dc_job_list list = {0};
    if (!dc_spool_open(&spool, path, false, &team->error))
        dc_spool_jobs(&spool, 0, DC_JOB_STATES - 1, &list, &team->error);
    for (int64_t i = 0; i < list.count && !team->error.status; i++) {
        const dc_listed_job listed = list.jobs[i];
        json_auto_t *record = listed.state < DC_JOB_DONE
                                  ? NULL
                                  : dc_spool_json(&spool, dc_record_name(listed.id).text);
        if (!finished_only || json_object_get(record, "command")) {
            json_t *about = json_pack("{s:I, s:s}", "id", (json_int_t)listed.id, "state",
                                      dc_job_state_names[listed.state]);
            dc_describe_job(about, &spool, listed, true);
            char line[4096] = "";
            dc_append_json(line, sizeof line, json_object_get(about, "arguments"));
            json_object_set_new(about, "arguments", dc_json_text(line));
            *line = '\0';
            dc_append_json(line, sizeof line, json_object_get(about, "after"));
            if (*line)
                json_object_set_new(about, "after", dc_json_text(line));
            json_t *row = json_pack("{s:o}", "job", about);
            json_object_update(row, record);
            json_array_append_new(records, row);
        }
    }
    free(list.jobs);
    return team->error.status;
}
