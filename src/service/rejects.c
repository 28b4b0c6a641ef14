#include "service/rejects.h"

#include "run/record.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

enum { SUSPICIOUS_CRASHES = 2, FATAL_CRASHES = 3, MOST_CRASHES = 1024 };

/* The bytes of a job's DC_MARK_CRASHES file. */
#define ALONE "a"
#define WITH_OTHERS "c"

/* Adds the job's command line to the record, so that a report can say which job it was. */
static void describe_line(const dc_spool *spool, int64_t id, dc_job_state state, json_t *record) {
    dc_ticket ticket;
    dc_invocation line;
    DC_SCOPED_ARENA(arena);
    if (dc_ticket_load(spool, id, state, &ticket, &arena, &(dc_error){0}) &&
        !dc_parse(ticket.count, ticket.arguments, &line, &(dc_error){0})) {
        json_object_set_new(record, "command", json_string(line.command->name));
        json_object_set_new(record, "inputs", dc_record_inputs(&line));
        json_object_set_new(record, "options", dc_record_options(&line, (dc_resources){0}));
        if (ticket.ranks != DC_ALL_RANKS)
            dc_json_set_integer(record, "ranks", ticket.ranks);
    }
}

bool dc_reject(const dc_spool *spool, dc_team *team, int64_t id, dc_job_state state,
               const dc_error *reason, dc_error *error) {
    json_auto_t *record =
        json_pack("{s:i, s:s, s:s, s:i, s:s, s:[], s:[]}", "schema", 1, "version", DC_VERSION,
                  "status", reason->status == DC_REFUSED ? "refused" : "failed", "ranks",
                  team->size, "error", reason->message, "warnings", "notes");
    describe_line(spool, id, state, record);
    dc_error lost = {0};
    dc_spool_save_json(spool, dc_record_name(id).text, record, DC_SPOOL_WHOLE | DC_SPOOL_SYNC,
                       &lost);
    if (dc_tells_of_full_disk(&lost)) {
        dc_error_adopt(error, &lost);
        return false;
    }
    const bool moved = dc_spool_move(spool, id, state, DC_JOB_FAILED, error);
    if (moved)
        dc_team_say(team, DC_WARNING, "job %" PRId64 " failed: %s", id, reason->message);
    return moved;
}

void dc_move_stray_files(const dc_spool *spool, dc_team *team, dc_error *error) {
    dc_listing listing = dc_spool_list(spool, "queued", error);
    for (const char *name; (name = dc_next_name(&listing));) {
        if (dc_id_of(name))
            continue;
        char from[PATH_MAX] = "", to[PATH_MAX] = "";
        dc_append(from, sizeof from, "queued/%s", name);
        dc_append(to, sizeof to, "damaged/%s", name);
        for (int copy = 2; dc_spool_has(spool, to); copy++)
            snprintf(to, sizeof to, "damaged/%.200s.%d", name, copy);
        if (renameat(spool->folder, from, spool->folder, to))
            continue;
        dc_team_say(team, DC_WARNING, "%s/%s is no job, as its name is no id; it is now %s",
                    spool->path, from, to);
        dc_append(to, sizeof to, ".reason");
        dc_spool_write(spool, to, "It lay among the queued jobs, and its name is no id.\n", 0,
                       &(dc_error){0});
    }
}

static int count_crashes(const dc_spool *spool, int64_t id, bool only_alone) {
    DC_SCOPED_ARENA(arena);
    const char *crashes =
        dc_spool_read(spool, dc_mark_name(id, DC_MARK_CRASHES).text, MOST_CRASHES, &arena, NULL);
    int count = 0;
    for (; crashes && *crashes; crashes++)
        count += !only_alone || *crashes == *ALONE;
    return count;
}

void dc_requeue_crashed(const dc_spool *spool, dc_team *team, int64_t id, bool alone,
                        dc_error *error) {
    if (dc_spool_write(spool, dc_mark_name(id, DC_MARK_CRASHES).text, alone ? ALONE : WITH_OTHERS,
                       DC_SPOOL_APPEND | DC_SPOOL_SYNC, error))
        return;
    if (count_crashes(spool, id, true) < FATAL_CRASHES) {
        dc_team_say(team, DC_NOTE, "job %" PRId64 " was cut off, and is queued again", id);
        dc_spool_move(spool, id, DC_JOB_RUNNING, DC_JOB_QUEUED, error);
        return;
    }
    dc_error reason = {0};
    dc_error_set(&reason, DC_FAILED,
                 "the server went down %d times with this job alone to blame; run its command by "
                 "itself to see why",
                 FATAL_CRASHES);
    dc_reject(spool, team, id, DC_JOB_RUNNING, &reason, error);
}

bool dc_is_suspect(const dc_spool *spool, int64_t id) {
    return count_crashes(spool, id, false) >= SUSPICIOUS_CRASHES;
}
