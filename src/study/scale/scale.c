#include "mpi/world.h"
#include "run/long_run.h"
#include "study/report/files.h"
#include "study/scale/folder.h"
#include "study/scale/launch.h"
#include "study/scale/plan.h"
#include "study/scale/recipe.h"

#include <inttypes.h>
#include <string.h>

static DC_DEFINE_OPTION(opt_ranks, "Ranks", "ranks", DC_TEXT, "LIST",
                        "the rank counts of the study, as in 1,2,4,8");
static DC_DEFINE_OPTION(opt_repeats, "Ranks", "repeats", DC_INTEGER, "N", "runs on each rank count",
                        "3", .least = 1, .most = 100);
static DC_DEFINE_OPTION(opt_weak, "Ranks", "weak", DC_FLAG, NULL,
                        "grow a generated input, so that each rank's work stays the same");

typedef struct {
    dc_job *job;
    dc_study_plan plan;
    dc_recipe recipe;
    dc_study_folder folder;
    dc_study_launcher launcher;
    bool weak, accepted;
} study;

static int64_t runs_done(const study *study, int ranks) {
    int64_t done = 0;
    for (size_t i = 0; i < json_array_size(study->folder.records); i++) {
        const json_t *record = json_array_get(study->folder.records, i);
        done +=
            dc_number_at(record, "ranks") == ranks && !strcmp(dc_text_at(record, "status"), "ok");
    }
    return done;
}

static int64_t runs_left(const study *study) {
    int64_t left = 0;
    for (int i = 0; i < study->plan.count; i++)
        left += dc_max(0, dc_job_integer(study->job, &opt_repeats) -
                              runs_done(study, study->plan.ranks[i]));
    return left;
}

static const char *in_scratch(study *study, const char *name) {
    return dc_arena_format(&study->job->arena, &study->job->team->error, "%s/%s",
                           dc_study_path(&study->folder, DC_STUDY_SCRATCH).text, name);
}

static dc_status launch(study *study, dc_invocation *inner, int ranks, json_t **record) {
    DC_TRY(dc_study_clear_scratch(&study->folder));
    if (study->recipe.output)
        dc_give(inner, &dc_opt_output, in_scratch(study, study->recipe.output));
    DC_TRY(study->job->team->error.status);
    return dc_launch_run(&study->launcher, inner, ranks, record);
}

/* A dry run on the most ranks shows that they can start, and settles what `auto` would otherwise
 * choose anew for each run. Its threads are the most that every run can have for each rank. */
static dc_status choose_settings(study *study) {
    dc_study_plan *plan = &study->plan;
    dc_error *error = &study->job->team->error;
    const json_t *before = study->folder.plan;
    dc_plan_pin(plan, before);
    dc_invocation trial = plan->inner;
    dc_give(&trial, &dc_opt_dry_run, NULL);
    json_auto_t *record = NULL;
    DC_TRY(launch(study, &trial, plan->ranks[plan->count - 1], &record));
    dc_plan_settle(plan, record);
    if (before)
        DC_TRY(dc_plan_compare(plan, before, study->folder.place.path, error));
    dc_plan_pin(plan, plan->stored);
    return dc_recipe_find(&plan->inner, &study->recipe, error);
}

/* The first finished run of the same problem. */
static const json_t *reference_for(const study *study, int ranks) {
    for (size_t i = 0; i < json_array_size(study->folder.records); i++) {
        const json_t *record = json_array_get(study->folder.records, i);
        if (!strcmp(dc_text_at(record, "status"), "ok") &&
            (!study->weak || dc_number_at(record, "ranks") == ranks))
            return record;
    }
    return NULL;
}

static dc_status save_run(study *study, json_t *record, int ranks) {
    const json_t *stored = study->plan.stored, *reference = reference_for(study, ranks);
    json_t *notes = json_pack("{s:O, s:O}", "scaling", json_object_get(stored, "scaling"), "inputs",
                              json_object_get(stored, "inputs"));
    json_object_set_new(record, "study", notes);
    const dc_recipe *recipe = &study->recipe;
    if (recipe->output) {
        const char *answer = in_scratch(study, recipe->answer ? recipe->answer : recipe->output);
        DC_TRY(study->job->team->error.status);
        DC_TRY(dc_answer_summarize(study->job->team, recipe, answer, notes));
    }
    if (reference)
        dc_answer_compare(recipe, reference, record);
    return dc_study_add(&study->folder, study->plan.stored, record);
}

static dc_status measure(study *study, int ranks) {
    dc_team *team = study->job->team;
    dc_invocation inner = study->plan.inner;
    if (study->weak)
        DC_TRY(dc_recipe_grow(&study->recipe, &inner, (double)ranks / study->plan.ranks[0],
                              &study->job->arena, &team->error));
    json_auto_t *record = NULL;
    DC_TRY(launch(study, &inner, ranks, &record));
    if (!save_run(study, record, ranks))
        dc_team_say(team, DC_NOTE, "%d rank%s: %s of work; runs left: %" PRId64, ranks,
                    ranks > 1 ? "s" : "",
                    dc_say_duration(dc_number_at(record, "seconds.work")).text, runs_left(study));
    return team->error.status;
}

static dc_status measure_all(study *study) {
    dc_team *team = study->job->team;
    const dc_study_plan *plan = &study->plan;
    DC_TRY(choose_settings(study));
    study->accepted = true;
    dc_team_progress(team, (dc_progress){0});
    char pins[256] = "";
    for (dc_option_list pin = DC_OPTIONS(&dc_opt_device, &dc_opt_threads, study->recipe.pinned);
         *pin; pin++)
        if (dc_is_given(&plan->inner, *pin))
            dc_append(pins, sizeof pins, " --%s %s", (*pin)->name,
                      dc_value_of(&plan->inner, *pin).text);
    dc_team_say(team, DC_NOTE, "%s %" PRId64 " runs to make, each with%s",
                json_array_size(study->folder.records) ? "continuing, with" : "there are",
                runs_left(study), pins);
    dc_profile_enter(&team->profile, DC_PHASE_COMPUTE);
    /* The repeats go round by round, so that a drift in the machine's speed affects all rank counts
     * alike. */
    for (int64_t round = 0; round < dc_job_integer(study->job, &opt_repeats); round++)
        for (int i = 0; i < plan->count; i++)
            if (runs_done(study, plan->ranks[i]) <= round)
                DC_TRY(measure(study, plan->ranks[i]));
    return DC_OK;
}

static dc_status write_results(study *study) {
    dc_team *team = study->job->team;
    json_t *result = study->job->result;
    dc_profile_enter(&team->profile, DC_PHASE_WRITE);
    DC_TRY(dc_series_find(study->folder.records, result, &team->error));
    const json_t *all = json_object_get(result, "series");
    if (!json_array_size(all))
        return DC_OK;
    json_auto_t *rows = json_array();
    const json_t *difference = NULL;
    for (size_t i = 0; i < json_array_size(all); i++) {
        json_array_extend(rows, json_object_get(json_array_get(all, i), "rows"));
        if (!difference)
            difference = json_array_get(json_object_get(json_array_get(all, i), "differences"), 0);
    }
    dc_save_sheet(team, dc_study_path(&study->folder, "scaling.csv").text, rows);
    DC_TRY(team->error.status);
    dc_path page = dc_study_path(&study->folder, "report.html");
    DC_TRY(dc_save_report(team, page.text, result, (const char *[]){NULL}));
    dc_team_say(team, DC_NOTE, "the plots are in %s", page.text);
    if (json_array_size(all) > 1)
        dc_team_say(team, DC_WARNING,
                    "the runs were not all on the same hardware, so they make %zu series",
                    json_array_size(all));
    if (difference)
        return dc_fail(&team->error,
                       "the results disagree: %s; check the machines with devices --test, "
                       "and the command with --verify",
                       json_string_value(difference));
    return DC_OK;
}

/* The tables show what there is, however the runs ended. */
static dc_status finish(study *study) {
    dc_team *team = study->job->team;
    dc_error outcome = team->error;
    size_t kept = json_array_size(study->folder.records);
    if (outcome.status == DC_REFUSED && !(study->accepted && kept))
        return DC_REFUSED;
    team->error.status = DC_OK;
    write_results(study);
    if (outcome.status)
        team->error.status = DC_OK;
    if (outcome.status == DC_STOPPED) {
        json_object_set_new(study->job->sections, "stop_reason", dc_json_text(outcome.message));
        dc_error_set(&team->error, DC_STOPPED, "stopped; the same command continues the study");
    } else if (outcome.status) {
        dc_error_set(
            &team->error, DC_FAILED, "%s%s", outcome.message,
            kept ? " (the finished runs are kept, and the same command continues the study)" : "");
    }
    return team->error.status;
}

static dc_status run_study(study *study) {
    dc_job *job = study->job;
    dc_study_folder *folder = &study->folder;
    DC_TRY(dc_study_open(job->team, folder, dc_job_text(job, &dc_opt_output),
                         dc_job_has(job, &dc_opt_force)));
    if (folder->plan) {
        DC_TRY(dc_plan_compare(&study->plan, folder->plan, folder->place.path, &job->team->error));
        DC_TRY(dc_study_read_records(folder));
    }
    study->launcher.lock = folder->place.lock.descriptor;
    if (runs_left(study))
        measure_all(study);
    return finish(study);
}

static dc_status prepare(study *study) {
    dc_job *job = study->job;
    dc_error *error = &job->team->error;
    if (dc_world_launched())
        return dc_refuse(error, "scale starts the ranks itself; run it without mpirun or srun");
    if (dc_job_has(job, &dc_opt_resume) && dc_job_has(job, &dc_opt_force))
        return dc_refuse(error,
                         "--resume continues a study and --force replaces it; give only one");
    DC_TRY(dc_plan_study(job, dc_job_text(job, &opt_ranks), study->weak, &study->plan));
    /* Each run watches its inputs by itself. */
    dc_ledger_finish_reading(job->team->ledger, error);
    DC_TRY(dc_protect_inputs(job->team->ledger, &study->plan.inner, error));
    dc_invocation trial = study->plan.inner;
    DC_TRY(dc_recipe_find(&trial, &study->recipe, error));
    return study->weak ? dc_recipe_grow(&study->recipe, &trial, 1, &job->arena, error) : DC_OK;
}

static dc_status run(dc_job *job) {
    study study = {.job = job,
                   .launcher = {.team = job->team, .said = json_object()},
                   .weak = dc_job_has(job, &opt_weak)};
    if (!prepare(&study)) {
        run_study(&study);
        dc_study_close(&study.folder);
    }
    json_decref(study.plan.stored);
    json_decref(study.launcher.said);
    return job->team->error.status;
}

const dc_command dc_scale_command = {
    .name = "scale",
    .usage = "--ranks LIST -o DIR -- COMMAND...",
    .summary = "time a command on each of several rank counts",
    .details =
        "Run it without a launcher: it calls mpirun, or srun in a SLURM allocation. COMMAND has "
        "no\n"
        "-o. DIR gets records.jsonl, scaling.csv and report.html. The same line again continues\n"
        "an interrupted study, with or without --resume.",
    .examples =
        {"distcompute scale --ranks 1,2,4 -o strong -- forces plummer:30000",
         "distcompute scale --ranks 1,2,4,8 --weak --repeats 5 -o weak -- \\\n"
         "      nbody plummer:500000 --softening 0.01 --dt 0.001 --steps 20 --precision single"},
    .takes_command = true,
    .options =
        DC_COMMAND_OPTIONS(&dc_opt_output, &opt_ranks, &opt_repeats, &opt_weak, &dc_opt_resume),
    .needs_output = true,
    .without_mpi = true,
    .needs_program = true,
    .run = run,
    .summarize = dc_summarize_series,
};
