#include "base/checksum.h"
#include "base/words.h"
#include "service/commands/client.h"
#include "study/report/files.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    dc_job *job;
    json_t *records;
    const char **run_folders; /* ends with NULL */
    int run_folder_count;
} report;

static dc_status read_file(report *report, const char *path) {
    dc_team *team = report->job->team;
    DC_TRY(dc_ledger_add_input(team->ledger, path, &team->error));
    return dc_records_read(team, path, report->records);
}

static dc_status read_folder(report *report, const char *folder) {
    dc_team *team = report->job->team;
    const dc_path study = dc_path_in(folder, "records.jsonl"),
                  record = dc_path_in(folder, DC_RECORD_NAME);
    const char *output = dc_job_text(report->job, &dc_opt_output);
    if (dc_is_spool(folder))
        return dc_queue_records(team, folder, !output || !dc_has_extension(output, ".csv"),
                                report->records);
    if (!access(study.text, F_OK))
        return read_file(report, study.text);
    const dc_table_plot *plot;
    bool has_table = false, of_a_run = false;
    for (int i = 0; (plot = dc_table_plot_at(i)); i++) {
        const dc_path table = dc_path_in(folder, plot->table);
        DC_TRY(dc_ledger_add_input(team->ledger, table.text, &team->error));
        const bool found = !access(table.text, F_OK);
        has_table |= found;
        of_a_run |= found && !plot->across;
    }
    report->run_folders[report->run_folder_count++] = folder;
    if (!access(record.text, F_OK))
        return read_file(report, record.text);
    if (!has_table)
        return dc_refuse(
            &team->error,
            "%s holds no record.json, records.jsonl or run's table; name the folder of a run or a "
            "study, or several as in %s/*",
            folder, folder);
    if (of_a_run)
        dc_team_say(team, DC_WARNING, "%s has no record.json: its run is under way, or was killed",
                    folder);
    return DC_OK;
}

/* A run may be in its folder and in a log too. Drops those from `first` on that an earlier input
 * had, and notes the others in `seen`. */
static void drop_repeats(json_t *records, size_t first, json_t *seen) {
    size_t kept = first;
    for (size_t i = first; i < json_array_size(records); i++) {
        json_t *record = json_array_get(records, i);
        char *text = json_dumps(record, JSON_COMPACT | JSON_SORT_KEYS);
        const dc_word key =
            dc_word_printf("%" PRIx64, text ? dc_hash(text, (int64_t)strlen(text), 0) : 0);
        const json_t *place = json_object_get(seen, key.text);
        free(text);
        if (place && (size_t)json_integer_value(place) < first &&
            json_equal(record, json_array_get(records, (size_t)json_integer_value(place))))
            continue;
        json_object_set_new(seen, key.text, json_integer((json_int_t)kept));
        json_array_set(records, kept++, record);
    }
    while (json_array_size(records) > kept)
        json_array_remove(records, json_array_size(records) - 1);
}

static dc_status read_inputs(report *report) {
    const dc_invocation *invocation = report->job->invocation;
    dc_error *error = &report->job->team->error;
    dc_arguments rest = invocation->arguments;
    report->run_folders =
        (const char **)dc_arena_alloc(&report->job->arena, rest.count + 1, sizeof(char *), error);
    DC_TRY(error->status);
    json_auto_t *seen = json_object();
    for (const char *input; (input = dc_next_input(invocation, &rest));) {
        struct stat about;
        bool folder = !stat(input, &about) && S_ISDIR(about.st_mode);
        const size_t first = json_array_size(report->records);
        DC_TRY(folder ? read_folder(report, input) : read_file(report, input));
        drop_repeats(report->records, first, seen);
    }
    return dc_series_find(report->records, report->job->result, error);
}

static dc_status make(report *report) {
    dc_job *job = report->job;
    dc_team *team = job->team;
    const char *output = dc_job_text(job, &dc_opt_output);
    bool sheet = output && dc_has_extension(output, ".csv");
    if (output && !sheet && !dc_has_extension(output, ".html") && !dc_has_extension(output, ".htm"))
        return dc_refuse(&team->error, "%s: a report's name must end in .html or .csv", output);
    dc_ledger_finish_reading(team->ledger, &team->error); /* logs and tables may still grow */
    if (output)
        DC_TRY(dc_job_check_output(job));
    dc_profile_enter(&team->profile, DC_PHASE_READ);
    read_inputs(report);
    DC_TRY(dc_team_agree(team));
    dc_profile_enter(&team->profile, DC_PHASE_WRITE);
    if (sheet && !json_array_size(report->records))
        return dc_refuse(
            &team->error,
            "there is no record yet to put in %s; a report as .html shows the run so far", output);
    if (sheet)
        return dc_save_sheet(team, output, report->records);
    return output ? dc_save_report(team, output, job->result, report->run_folders) : DC_OK;
}

static dc_status run(dc_job *job) {
    json_auto_t *records = json_array();
    return make(&(report){job, records});
}

const dc_command dc_report_command = {
    .name = "report",
    .usage = "RECORDS... [-o FILE]",
    .summary = "make tables and plots from records, run folders, studies and queues",
    .details =
        "RECORDS are files that --record or --json wrote, and the folders of runs, studies and\n"
        "queues. FILE is one page with plots (.html), or a row for each record (.csv).",
    .examples = {"distcompute report run -o run.html", "distcompute report strong weak log.jsonl",
                 "distcompute report sweep/* -o sweep.csv"},
    .inputs = 1,
    .more_inputs = true,
    .options = DC_COMMAND_OPTIONS(&dc_opt_output),
    .without_mpi = true,
    .run = run,
    .summarize = dc_summarize_series,
};
