#include "run/recording.h"

#include "base/words.h"
#include "io/output.h"
#include "run/trace_file.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

DC_DEFINE_OPTION(dc_opt_trace, "Running", "trace", DC_TEXT, "FILE",
                 "write a timeline of all ranks, for Perfetto",
                 .traits = DC_INCIDENTAL | DC_NOT_IN_STUDY);

/* A span takes 56 bytes here and about 100 in the file, which a browser must be able to load. */
enum { SPANS_IN_ALL = 1 << 21, MOST_SPANS = 1 << 18, FEWEST_SPANS = 1 << 12 };
enum { MOST_SPANS_ASKED = 1 << 26 };

/* Whether `other`, if given, is the file at `whole` or would lie below it. */
static bool collides(const char *whole, const char *other) {
    if (!other)
        return false;
    const dc_path resolved = dc_resolve_path(other);
    size_t length = strlen(whole);
    return !strncmp(whole, resolved.text, length) &&
           (!resolved.text[length] || resolved.text[length] == '/');
}

static bool in_run_folder(const dc_job *job, const char *whole) {
    if (!job->invocation->command->output_is_folder || !dc_job_has(job, &dc_opt_output))
        return false;
    return !strcmp(dc_folder_of(whole).text,
                   dc_resolve_path(dc_job_text(job, &dc_opt_output)).text);
}

/* Sets `folder_to_come` if the file lies in the run's folder, and the run is yet to create that. */
static dc_status check_name(const dc_job *job, const char *path, bool *folder_to_come) {
    dc_error *error = &job->team->error;
    const char *name = dc_name_of(path);
    if (!*name || strlen(name) > NAME_MAX || strlen(path) >= PATH_MAX - NAME_MAX)
        return dc_refuse(error, "--trace needs the name of a file, of at most %d bytes", NAME_MAX);
    const dc_path whole = dc_resolve_path(path);
    DC_TRY(dc_ledger_add_output(job->team->ledger, path, error));
    if (collides(whole.text, dc_job_text(job, &dc_opt_output)) ||
        collides(whole.text, dc_job_text(job, &dc_opt_record)))
        return dc_refuse(error, "--trace %s is also named by -o or --record; choose another name",
                         path);
    if (!in_run_folder(job, whole.text))
        return DC_OK;
    if (!dc_has_extension(name, ".json") || !strcmp(name, DC_RECORD_NAME) ||
        !strcmp(name, "model.json"))
        return dc_refuse(error,
                         "--trace %s could clash with the run's own files; in the run folder its "
                         "name must end in .json and not be record.json or model.json",
                         path);
    *folder_to_come = access(dc_folder_of(whole.text).text, F_OK) != 0;
    return DC_OK;
}

dc_status dc_recording_check_line(const dc_job *job) {
    const char *path = dc_job_text(job, &dc_opt_trace);
    return path ? check_name(job, path, &(bool){false}) : DC_OK;
}

static dc_status check_file(dc_job *job) {
    dc_team *team = job->team;
    const char *path = dc_job_text(job, &dc_opt_trace);
    bool folder_to_come = false;
    if (!team->rank)
        check_name(job, path, &folder_to_come);
    DC_TRY(dc_team_agree(team));
    if (dc_team_allreduce_integer(team, DC_MAX, folder_to_come))
        return DC_OK;
    return dc_output_check(team, path,
                           dc_job_has(job, &dc_opt_force) || dc_resumes_trace(job, path));
}

static dc_status choose_capacity(dc_team *team, int64_t *spans) {
    const char *text = getenv("DISTCOMPUTE_TRACE_SPANS");
    *spans = dc_max(FEWEST_SPANS, dc_min(MOST_SPANS, SPANS_IN_ALL / team->size));
    if (text && *text &&
        (!dc_parse_integer(text, spans) || *spans < 1 || *spans > MOST_SPANS_ASKED))
        dc_error_set(&team->error, DC_REFUSED,
                     "DISTCOMPUTE_TRACE_SPANS is '%s'; use a whole number from 1 to %d", text,
                     MOST_SPANS_ASKED);
    return dc_team_agree(team);
}

dc_status dc_recording_start(dc_job *job, dc_recording *recording) {
    dc_team *team = job->team;
    dc_trace *trace = &recording->trace;
    if (!dc_job_has(job, &dc_opt_trace))
        return DC_OK;
    DC_TRY(check_file(job));
    DC_TRY(choose_capacity(team, &trace->capacity));
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    trace->spans =
        dc_arena_alloc(&job->arena, trace->capacity, sizeof(dc_trace_span), &team->error);
    DC_TRY(dc_team_agree(team));
    recording->clock[0] = dc_team_clock_offset(team);
    dc_profile_use_trace(&team->profile, trace);
    return DC_OK;
}

void dc_recording_finish(dc_job *job, dc_recording *recording) {
    dc_team *team = job->team;
    if (team->profile.trace != &recording->trace)
        return;
    dc_profile_use_trace(&team->profile, NULL);
    if (team->error.status == DC_REFUSED)
        return;
    dc_error outcome = team->error;
    team->error.status = DC_OK;
    recording->clock[1] = dc_team_clock_offset(team);
    double cut_after;
    if (!dc_trace_file_write(job, &recording->trace, recording->clock, &cut_after) &&
        isfinite(cut_after))
        dc_team_say(team, DC_NOTE,
                    "the trace was cut after %s, at %" PRId64 " spans for a rank; trace a shorter "
                    "run, or raise DISTCOMPUTE_TRACE_SPANS",
                    dc_say_duration(cut_after).text, recording->trace.capacity);
    if (outcome.status && team->error.status)
        dc_team_say(team, DC_WARNING, "there is no trace: %s", team->error.message);
    if (outcome.status)
        team->error = outcome;
}
