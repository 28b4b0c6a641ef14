#include "run/job.h"

#include "base/words.h"
#include "io/output.h"
#include "io/record_log.h"
#include "io/shared_file.h"
#include "io/text/tokens.h"
#include "io/unpack.h"
#include "run/long_run.h"
#include "run/record.h"
#include "run/recording.h"
#include "run/resources.h"
#include "run/route_choice.h"
#include "run/stored_line.h"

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

dc_status dc_job_reals(dc_job *job, const dc_option *option, double *values, int count) {
    const char *text = dc_job_text(job, option);
    if (!text)
        return DC_OK;
    dc_tokens tokens = dc_tokens_of(dc_span_of(text), ',');
    int found = 0;
    bool good = true;
    for (dc_span token; good && dc_tokens_next(&tokens, &token); found++)
        good =
            found < count && dc_token_real(token, '.', &values[found]) && isfinite(values[found]);
    if (good && found == count)
        return DC_OK;
    return dc_refuse(&job->team->error, "--%s must be %s numbers, as in %s, not '%s'", option->name,
                     count == 2 ? "two" : "three", count == 2 ? "1,2" : "8,0,0",
                     dc_excerpt(text).text);
}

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

/* The commands that can be queued are those whose inputs are data. */
static bool reads_data(const dc_command *command) {
    return command->check_line && !command->without_mpi;
}

dc_status dc_protect_inputs(dc_ledger *ledger, const dc_invocation *invocation, dc_error *error) {
    const char *names[DC_MOST_LINE_INPUTS];
    for (int i = 0, count = ledger ? dc_line_inputs(invocation, names) : 0; i < count; i++) {
        const dc_path path = dc_path_printf("%.*s", (int)dc_input_path_length(names[i]), names[i]);
        DC_SCOPED(globfree) glob_t found = {0};
        if (!strcmp(names[i], "-") && reads_data(invocation->command))
            return dc_refuse(error, "a job that runs later, or more than once, cannot read the "
                                    "standard input; save the data to a file");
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
    dc_job job = {&alone, invocation};
    check_line(&job);
    dc_arena_free(&job.arena);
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

/* Readers get the standard input by a path, as they do any other. Returns whether it is read. */
static bool name_standard_input(dc_invocation *invocation) {
    const char *names[DC_MOST_LINE_INPUTS];
    bool read = false;
    for (int i = 0, count = dc_line_inputs(invocation, names); i < count; i++) {
        const size_t length = (size_t)dc_input_path_length(names[i]);
        read |=
            length == strlen(DC_STANDARD_INPUT) && !strncmp(names[i], DC_STANDARD_INPUT, length);
        if (strcmp(names[i], "-") != 0)
            continue;
        read = true;
        for (int input = 0; input < DC_MOST_INPUTS; input++)
            if (invocation->input[input] == names[i])
                invocation->input[input] = DC_STANDARD_INPUT;
        for (int named = 0; named < invocation->named_count; named++)
            if (invocation->named_values[named].value == names[i])
                invocation->named_values[named].value = DC_STANDARD_INPUT;
        for (int given = 0; given < invocation->given_count; given++)
            if (invocation->given[given].text == names[i])
                invocation->given[given].text = DC_STANDARD_INPUT;
    }
    return read;
}

/* Unpacking takes time and uses up the standard input, so a bad output is refused before it. */
static dc_status unpack_inputs(dc_job *job, dc_unpacking *unpacking, bool standard_input) {
    dc_team *team = job->team;
    const char *output =
        job->invocation->command->output_is_folder ? NULL : dc_job_text(job, &dc_opt_output);
    DC_TRY(dc_unpacking_plan(team, unpacking, standard_input));
    if (!unpacking->count)
        return DC_OK;
    if (output && !team->rank && !dc_ledger_input_at(team->ledger, output))
        dc_output_check_file(output, dc_job_has(job, &dc_opt_force), &team->error);
    DC_TRY(dc_team_agree(team));
    const dc_phase outer = dc_profile_enter(&team->profile, DC_PHASE_READ);
    dc_unpacking_run(team, unpacking, output);
    dc_profile_enter(&team->profile, outer);
    return team->error.status;
}

static dc_status start(dc_job *job, dc_unpacking *unpacking, bool standard_input, bool trial) {
    const dc_command *command = job->invocation->command;
    if (!trial)
        DC_TRY(dc_check_needs_output(job->invocation, &job->team->error));
    DC_TRY(dc_job_place(job));
    if (reads_data(command))
        DC_TRY(unpack_inputs(job, unpacking, standard_input));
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

/* A long run reports its first progress as soon as it has its folder. */
static void note_progress(void *context, const dc_progress *progress) {
    dc_job *job = context;
    if (!job->has_stored_line && job->folder.began &&
        dc_command_takes(job->invocation->command, &dc_opt_resume)) {
        job->has_stored_line = true;
        dc_store_line(job);
    }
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
    team->recorder = (dc_listener){&job, dc_record_remark, note_progress};
    dc_ledger ledger = {.force = dc_job_has(&job, &dc_opt_force)}, *outer_ledger = team->ledger;
    team->ledger = team->rank ? NULL : &ledger;
    dc_invocation named = *invocation;
    const bool standard_input = !team->error.status && reads_data(invocation->command) &&
                                !team->fixed_placement && name_standard_input(&named);
    job.invocation = standard_input ? &named : invocation;
    if (!team->error.status && !invocation->command->without_mpi)
        dc_protect_inputs(team->ledger, job.invocation, &team->error);
    dc_record_log log = {0};
    bool append = !dc_team_agree(team) && dc_job_has(&job, &dc_opt_record) && !open_log(&job, &log);
    dc_recording recording = {0};
    dc_unpacking unpacking = {0};
    if (!team->error.status && !dc_recording_start(&job, &recording))
        start(&job, &unpacking, standard_input, trial);
    blame_changed_input(team);
    dc_unpacking_free(&unpacking);
    job.invocation = invocation;
    team->cancelled = NULL; /* the work is over, so a cancellation must not stop the record */
    json_t *record = dc_record_of(&job);
    dc_job_close_device(&job);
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
