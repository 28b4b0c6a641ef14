#include "fit/commands/fitting.h"
#include "fit/passes.h"
#include "learn/commands/description.h"
#include "learn/commands/learning.h"
#include "run/long_run.h"
#include "run/record_reader.h"
#include "run/resources.h"
#include "run/summary.h"

#define FILES "@(" DC_DESCRIPTION_NAME "|covariance.npy|report.html)"

/* An estimate, for the page and the other files together. */
#define FOLDER_BYTES DC_MIB

static dc_memory_need need_of(const void *problem, int ranks) {
    const dc_fit *fit = problem;
    const int64_t rows = dc_row_tiles_bytes(dc_ceil_div(fit->row_count, ranks), fit->rows.fields);
    const dc_memory_need card = dc_passes_card_need();
    return dc_job_on_gpu(fit->job) ? (dc_memory_need){rows + card.host, rows + card.device}
                                   : (dc_memory_need){rows};
}

/* A fit takes about so many passes. */
#define USUAL_PASSES 10

static dc_status plan(dc_fitting *fitting) {
    dc_job *job = fitting->arrays.job;
    const dc_fit *fit = &fitting->fit;
    const int64_t ranks = job->team->size;
    DC_TRY(dc_job_claim_folder(
        job, &(dc_checkpointer){0},
        &(dc_run_folder){.family = "fit", .family_writes = FILES, .writes = FILES}));
    if (job->folder.path)
        DC_TRY(dc_run_folder_plan(job->team, &job->folder,
                                  (dc_folder_plan){{FOLDER_BYTES, FOLDER_BYTES}}));
    const double cost = USUAL_PASSES * (double)fit->row_count *
                        (dc_formula_cost(&fit->graph, fit->cost) + fit->size * fit->size);
    DC_TRY(dc_arrays_take_device(&fitting->arrays, dc_why_formula_on_cpu(job, cost)));
    DC_TRY(dc_job_check_memory(job, need_of, fit));
    return dc_arrays_begin(
        &fitting->arrays,
        (dc_array_plan){need_of(fit, (int)ranks), dc_tiles_for(dc_ceil_div(fit->row_count, ranks)),
                        DC_TILE_ROWS, fit->rows.fields,
                        fit->row_count * fit->rows.fields * (int64_t)sizeof(double)});
}

/* Beyond both of these, chance does not explain a reduced chi squared. */
#define ODD_FACTOR 2.0
#define ODD_DEVIATIONS 4.0

static void warn(const dc_fit *fit) {
    dc_team *team = fit->job->team;
    const double freedom = (double)fit->freedom, reduced = fit->rss / freedom;
    for (int k = 0; k < fit->size; k++) {
        const dc_word name = dc_excerpt(dc_parameter_symbol(fit, k)->name);
        if (fit->held[k])
            dc_team_say(team, DC_WARNING,
                        "%s lies on its bound; it has no error, and the others' take it as fixed",
                        name.text);
    }
    if (fit->is_model && !fit->freedom && !fit->has_sigma)
        dc_team_say(team, DC_WARNING,
                    "there are as many parameters as rows, so there are no errors");
    /* The cube root of chi squared is nearly normal. */
    if (fit->has_sigma && !fit->robust && fit->freedom && fabs(log(reduced)) > log(ODD_FACTOR) &&
        fabs(cbrt(reduced) - 1) > ODD_DEVIATIONS * sqrt(2 / (9 * freedom)))
        dc_team_say(team, DC_WARNING,
                    "the residuals are %.3g times --sigma, so the model or --sigma is off; the "
                    "errors take --sigma as it is",
                    sqrt(reduced));
}

static void report(const dc_fit *fit) {
    json_t *result = fit->job->result, *parameters = json_object(), *errors = json_object();
    for (int k = 0; k < fit->size; k++) {
        dc_json_set_real(parameters, dc_parameter_symbol(fit, k)->name, fit->point[k]);
        dc_json_set_real(errors, dc_parameter_symbol(fit, k)->name, dc_standard_error(fit, k));
    }
    json_object_set_new(result, "parameters", parameters);
    json_object_set_new(result, "errors", errors);
    if (fit->is_model)
        dc_json_set_real(result, "rss", fit->rss);
    if (fit->robust || !fit->is_model)
        dc_json_set_real(result, "loss", fit->total);
    if (fit->has_sigma && fit->freedom)
        dc_json_set_real(result, "reduced_chi2", fit->rss / (double)fit->freedom);
    dc_json_set_integer(result, "rows", fit->row_count);
    if (fit->is_model)
        dc_json_set_integer(result, "degrees_of_freedom", fit->freedom);
    dc_json_set_integer(result, "evaluations", fit->evaluations);
    warn(fit);
}

/* The numbers that the right side needs, since project works that out. */
static json_t *numbers_of(const dc_fitting *fitting) {
    const dc_graph *graph = &fitting->fit.graph;
    DC_SCOPED_ARENA(arena);
    const bool *needed = dc_needed_nodes(graph, &fitting->statement.right, 1, &arena);
    json_t *numbers = json_object();
    for (int i = 0; needed && i < graph->symbol_count; i++)
        if (needed[graph->symbols[i].node] && !graph->symbols[i].varies)
            dc_json_set_real(numbers, graph->symbols[i].name, graph->numbers[i]);
    return numbers;
}

static json_t *reading_of(const dc_fitting *fitting) {
    const dc_fit *fit = &fitting->fit;
    const char *missing = dc_job_text(fit->job, &dc_opt_missing);
    json_t *units = json_object();
    for (const dc_fit_field *field = fit->fields; field < fit->fields + fit->rows.fields; field++)
        json_object_set_new(units, fit->graph.symbols[field->symbol].name,
                            dc_json_text(dc_unit_of(fitting->arrays.input, field->column).text));
    return json_pack("{s:o, s:o}", "missing", dc_json_text(missing ? missing : ""), "units", units);
}

/* An earlier fit's files stay until this one has its answer. */
static dc_status save(dc_fitting *fitting) {
    dc_job *job = fitting->arrays.job;
    const dc_fit *fit = &fitting->fit;
    dc_profile_enter(&job->team->profile, DC_PHASE_WRITE);
    DC_TRY(dc_run_folder_create(job->team, &job->folder));
    DC_TRY(dc_run_folder_clear(job->team, &job->folder));
    DC_TRY(dc_save_in_folder(job, "covariance.npy", fit->covariance,
                             (dc_shape){2, {fit->size, fit->size}}));
    DC_TRY(dc_fitting_save_page(fitting));
    json_auto_t *numbers = numbers_of(fitting);
    json_auto_t *table = reading_of(fitting);
    return dc_description_save_formula(job, job->invocation->formula, numbers, table);
}

static dc_status fit_table(dc_fitting *fitting) {
    dc_job *job = fitting->arrays.job;
    dc_fit *fit = &fitting->fit;
    dc_fitting_read_line(fitting);
    DC_TRY(dc_team_agree(job->team));
    DC_TRY(dc_fitting_open(fitting));
    DC_TRY(plan(fitting));
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    DC_TRY(dc_fitting_read_rows(fitting));
    DC_TRY(dc_fit_run(fit));
    report(fit);
    DC_TRY(dc_arrays_end(&fitting->arrays, (double)fit->row_count * (double)fit->evaluations,
                         "rows/s"));
    if (dc_job_has(job, &dc_opt_verify))
        DC_TRY(dc_job_report_check(job, dc_fit_verify(fit)));
    return job->folder.path ? save(fitting) : DC_OK;
}

static dc_fitting *new_fitting(dc_job *job) {
    dc_fitting *fitting = dc_arena_alloc(&job->arena, 1, sizeof *fitting, &job->team->error);
    if (fitting)
        fitting->arrays.job = job;
    return fitting;
}

static dc_status run(dc_job *job) {
    dc_fitting *fitting = new_fitting(job);
    DC_TRY(dc_team_agree(job->team));
    fit_table(fitting);
    return dc_arrays_finish(&fitting->arrays);
}

static dc_status check_line(dc_job *job) {
    dc_fitting *fitting = new_fitting(job);
    if (fitting)
        dc_fitting_read_line(fitting);
    return job->team->error.status;
}

static void summarize(const json_t *record) {
    json_auto_t *rest = json_copy(json_object_get(record, "result"));
    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(rest, "parameters"), name, value) {
        const json_t *error = json_object_get(json_object_get(rest, "errors"), name);
        printf("%-20s %s", dc_excerpt(name).text,
               dc_say_parameter(json_number_value(value), json_number_value(error)).text);
        if (json_is_number(error))
            printf(" +- %.4g", json_number_value(error));
        printf("\n");
    }
    json_object_del(rest, "parameters");
    json_object_del(rest, "errors");
    dc_print_members(rest);
    dc_print_outcome(record);
}

const dc_command dc_fit_command = {
    .name = "fit",
    .usage = "FORMULA TABLE --start LIST [NAME=NUMBER]... [-o DIR]",
    .summary = "fit a formula's parameters to a table, with their errors",
    .details =
        "The formula's other names are the table's columns, or c0, c1 and so on where those\n"
        "have none. A formula without a left side is a loss, whose sum is minimised.",
    .examples =
        {"distcompute fit 'c1 = a + b*c0' random:1000x2 --start a=0,b=1",
         "distcompute fit 'y = a*(1 - exp(-k*x))' curve.csv --start a=500,k=1e-4 -o fitted"},
    .takes_formula = true,
    .inputs = 1,
    .options = DC_COMMAND_OPTIONS(&dc_opt_output, &dc_opt_start, &dc_opt_bounds, &dc_opt_sigma,
                                  &dc_opt_loss, &dc_opt_loss_scale, &dc_opt_fit_method,
                                  &dc_opt_max_evaluations, &dc_opt_drop_missing,
                                  DC_ARRAY_INPUT_OPTIONS, DC_COMPUTE_OPTIONS, &dc_opt_evaluator),
    .output_is_folder = true,
    .check_line = check_line,
    .run = run,
    .summarize = summarize,
};
