#include "run/job.h"

#include "base/words.h"
#include "io/output.h"
#include "io/record_log.h"
#include "io/shared_file.h"
#include "run/record.h"
#include "run/recording.h"
#include "run/resources.h"

#include <glob.h>
#include <omp.h>
#include <string.h>
#include <unistd.h>

DC_DEFINE_OPTION(dc_opt_verify, "Running", "verify", DC_FLAG, NULL,
                 "check the result by a simpler method on the CPU");
DC_DEFINE_OPTION(dc_opt_dry_run, "Running", "dry-run", DC_FLAG, NULL,
                 "check the input and show the plan; write nothing", .traits = DC_NOT_IN_STUDY);
DC_DEFINE_OPTION(dc_opt_profile, "Running", "profile", DC_FLAG, NULL,
                 "show where the time and the memory went", .traits = DC_INCIDENTAL);

const dc_option *dc_job_first_given(const dc_job *job, dc_option_list options) {
    while (*options && !dc_job_has(job, *options))
        options++;
    return *options;
}

dc_status dc_job_refuse_options(dc_job *job, dc_option_list options, const char *because) {
    const dc_option *option = dc_job_first_given(job, options);
    if (!option)
        return DC_OK;
    return dc_refuse(&job->team->error, "--%s does not apply, since %s %s", option->name,
                     job->invocation->input[0], because);
}

dc_status dc_protect_inputs(dc_ledger *ledger, const dc_invocation *invocation, dc_error *error) {
    const char *names[DC_MOST_LINE_INPUTS];
    for (int i = 0, count = ledger ? dc_line_inputs(invocation, names) : 0; i < count; i++) {
        const dc_path path = dc_path_printf("%.*s", (int)dc_input_path_length(names[i]), names[i]);
        DC_SCOPED(globfree) glob_t found = {0};
        if (!access(path.text, F_OK))
            dc_ledger_add_input(ledger, path.text, error);
        else
            glob(path.text, GLOB_NOSORT, NULL, &found);
        for (size_t match = 0; match < found.gl_pathc; match++)
            dc_ledger_add_input(ledger, found.gl_pathv[match], error);
    }
    return error->status;
}

static dc_status check_record_name(const dc_job *job) {
    const char *path = dc_job_text(job, &dc_opt_record), *output = dc_job_text(job, &dc_opt_output);
    DC_TRY(dc_ledger_add_output(job->team->ledger, path, &job->team->error));
    if (output && (dc_same_place(path, output) || dc_same_place(dc_folder_of(path).text, output)))
        return dc_refuse(&job->team->error,
                         "--record %s belongs to the output, %s; name a file elsewhere", path,
                         output);
    return DC_OK;
}

dc_status dc_job_check_output(dc_job *job) {
    return dc_output_check(job->team, dc_job_text(job, &dc_opt_output),
                           dc_job_has(job, &dc_opt_force));
}

dc_status dc_job_check_room(dc_job *job, int64_t bytes) {
    const char *path = dc_job_text(job, &dc_opt_output);
    return path && bytes ? dc_output_check_room(job->team, path, bytes, path) : DC_OK;
}

static dc_status open_log(dc_job *job, dc_record_log *log) {
    if (!job->team->rank && !check_record_name(job))
        dc_record_log_open(log, dc_job_text(job, &dc_opt_record), &job->team->error);
    return dc_team_agree(job->team);
}

static dc_status check_line(dc_job *job) {
    DC_TRY(job->invocation->command->check_line(job));
    dc_team *team = job->team;
    DC_TRY(dc_protect_inputs(team->ledger, job->invocation, &team->error));
    if (dc_job_has(job, &dc_opt_output))
        DC_TRY(dc_ledger_add_output(team->ledger, dc_job_text(job, &dc_opt_output), &team->error));
    if (dc_job_has(job, &dc_opt_record))
        DC_TRY(check_record_name(job));
    return dc_recording_check_line(job);
}

dc_status dc_job_check_line(const dc_invocation *invocation, dc_error *error) {
    DC_SCOPED(dc_ledger_free) dc_ledger ledger = {0};
    dc_team alone = {.size = 1, .ledger = &ledger};
    check_line(&(dc_job){&alone, invocation});
    return dc_error_adopt(error, &alone.error);
}

dc_status dc_job_place(dc_job *job) {
    DC_TRY(dc_place(job->team, NULL, &job->placement, NULL));
    int64_t threads = job->resources.threads;
    if (!threads && !job->team->fixed_placement)
        threads = dc_environment_integer("OMP_NUM_THREADS");
    if (threads < 1)
        threads = job->placement.binding.threads;
    job->threads = (int)dc_min(threads, DC_MOST_THREADS);
    omp_set_num_threads(job->threads);
    return DC_OK;
}

static dc_status start(dc_job *job, bool trial) {
    const dc_command *command = job->invocation->command;
    if (!trial)
        DC_TRY(dc_check_needs_output(job->invocation, &job->team->error));
    DC_TRY(dc_job_place(job));
    return command->run(job);
}

/* An input that changed is also the likely cause of any other error, such as a file cut short. */
static void blame_changed_input(dc_team *team) {
    dc_error change = {0};
    if (dc_ledger_finish_reading(team->ledger, &change) && team->error.status != DC_STOPPED)
        team->error = change;
    dc_team_agree(team);
}

/* A job fails if its record cannot be saved. One that had failed already keeps its first error. */
static void save_record(dc_job *job, json_t *record, const dc_record_log *log) {
    dc_team *team = job->team;
    dc_error outcome = team->error;
    team->error.status = DC_OK;
    if (job->folder.began && !job->folder.keeps_record) {
        const char *text = dc_record_text(record, true, &job->arena, &team->error);
        dc_shared_save(team, dc_run_file(&job->folder, DC_RECORD_NAME).text, text,
                       text ? (int64_t)strlen(text) : 0);
    }
    if (log && !team->rank) {
        const char *line = dc_record_text(record, false, &job->arena, &team->error);
        if (line)
            dc_record_log_append(log, line, &team->error);
    }
    dc_team_agree(team);
    if (outcome.status)
        team->error = outcome;
    dc_record_set_status(record, &team->error);
}

json_t *dc_job_run(dc_team *team, const dc_invocation *invocation, dc_resources resources,
                   bool trial) {
    dc_job job = {.team = team,
                  .invocation = invocation,
                  .resources = dc_resources_of(invocation, resources),
                  .started = team->profile.since,
                  .result = json_object(),
                  .options = dc_record_options(invocation, resources),
                  .sections = json_object(),
                  .remarks = {json_array(), json_array()}};
    const dc_listener outer_recorder = team->recorder;
    team->recorder = (dc_listener){&job, dc_record_remark};
    dc_ledger ledger = {.force = dc_job_has(&job, &dc_opt_force)}, *outer_ledger = team->ledger;
    team->ledger = team->rank ? NULL : &ledger;
    if (!team->error.status && !invocation->command->without_mpi)
        dc_protect_inputs(team->ledger, invocation, &team->error);
    dc_record_log log = {0};
    bool append = !dc_team_agree(team) && dc_job_has(&job, &dc_opt_record) && !open_log(&job, &log);
    dc_recording recording = {0};
    if (!team->error.status && !dc_recording_start(&job, &recording))
        start(&job, trial);
    blame_changed_input(team);
    team->cancelled = NULL; /* the work is over, so a cancellation must not stop the record */
    json_t *record = dc_record_of(&job);
    dc_device_close(&job.device);
    dc_recording_finish(&job, &recording);
    append &= team->error.status != DC_REFUSED && !dc_job_has(&job, &dc_opt_dry_run);
    save_record(&job, record, append ? &log : NULL);
    dc_record_log_close(&log);
    dc_run_folder_release(team, &job.folder);
    dc_ledger_free(&ledger);
    dc_arena_free(&job.arena);
    team->ledger = outer_ledger;
    team->recorder = outer_recorder;
    return record;
}
