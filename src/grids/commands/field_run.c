#include "grids/commands/field_run.h"

#include "arrays/commands/arrays.h"
#include "base/checksum.h"
#include "run/record.h"
#include "run/resources.h"

#include <stdlib.h>
#include <string.h>

DC_DEFINE_OPTION(dc_opt_format, "Output", "format", DC_CHOICE, "NAME",
                 "of the fields; hdf5 brings an XDMF file for ParaView", "npy",
                 DC_CHOICES("npy", "hdf5"), .traits = DC_NOT_IN_STUDY);
DC_DEFINE_OPTION(dc_opt_block_steps, "Grid", "block-steps", DC_INTEGER, "N",
                 "steps between halo exchanges; it changes only the speed", .least = 1,
                 .most = DC_DEEPEST_HALO);

const dc_table_plot dc_field_plots[] = {{DC_TOTALS_TABLE, "time,sum", "Sum of the field", "sum"},
                                        {DC_TOTALS_TABLE, "time,max", "Largest value", "max"},
                                        {0}};

/* A GPU repays its start-up time from about this many cells, and this many cell updates. */
#define GPU_CELLS 65536
#define GPU_UPDATES 1e9

/* The default step is this fraction of the stability limit. At the limit itself, the shortest mode
 * of heat would never decay, and that of a wave would grow. */
#define SAFETY 0.9

dc_status dc_field_quantity(dc_field_job *field, dc_quantity_role role, const dc_option *option,
                            dc_sign_rule rule) {
    dc_field_problem *problem = &field->problem;
    return dc_job_open_quantity(field->job, option, rule, problem->precision,
                                &problem->quantity[DC_FIELD_NOW], &problem->quantity[role]);
}

static void choose_depth(const dc_job *job, dc_field_problem *problem) {
    const int64_t given = dc_job_integer(job, &dc_opt_block_steps);
    problem->depth = given ? (int)dc_min(given, dc_deepest(problem)) : dc_default_depth(problem);
}

dc_memory_need dc_field_need(const void *argument, int ranks) {
    const dc_field_job *field = argument;
    dc_field_problem problem = field->problem;
    dc_grid_split(&problem.grid, ranks);
    choose_depth(field->job, &problem);
    dc_memory_need need = dc_march_need(&problem);
    if (dc_job_has(field->job, &dc_opt_pictures))
        need.host += dc_field_picture_need(field->picture.style);
    return dc_with_live_sample(need, field->job, dc_grid_cells(&problem.grid));
}

dc_status dc_field_take_device(dc_field_job *field) {
    dc_job *job = field->job;
    const dc_value steps = dc_value_of(job->invocation, &dc_opt_steps);
    const double cells = (double)dc_grid_cells(&field->problem.grid);
    const bool large =
        cells >= GPU_CELLS && cells * (steps.given ? (double)steps.integer : 1e4) >= GPU_UPDATES;
    return dc_job_take_device(job, large ? NULL : DC_TOO_SMALL);
}

static dc_status take_resources(dc_field_job *field) {
    dc_job *job = field->job;
    DC_TRY(dc_field_take_device(field));
    choose_depth(job, &field->problem);
    dc_record_tuning(job, &dc_opt_block_steps, json_integer(field->problem.depth),
                     !dc_job_has(job, &dc_opt_block_steps));
    dc_job_plan_grid(job, &field->problem.grid);
    return dc_job_check_memory(job, dc_field_need, field);
}

double dc_round_down(double value) {
    char text[32] = "";
    dc_append(text, sizeof text, "%.14e", value);
    memmove(text + 3, strchr(text, 'e'), strlen(strchr(text, 'e')) + 1);
    return strtod(text, NULL);
}

static dc_status choose_dt(dc_field_job *field, const dc_equation *equation, double limit) {
    dc_job *job = field->job;
    dc_field_problem *problem = &field->problem;
    const double slack = problem->precision == DC_SINGLE ? 1e-6 : 1e-12;
    if (!(limit >= 0x1p-1000))
        return dc_refuse(&job->team->error,
                         "these coefficients and --dx leave no stable step within the range of "
                         "doubles; use other units");
    if (dc_job_has(job, &dc_opt_dt)) {
        problem->dt = dc_job_real(job, &dc_opt_dt);
        if (problem->dt <= limit * (1 + slack))
            return DC_OK;
        return dc_refuse(&job->team->error,
                         "--dt %s is unstable: with this --dx%s and these coefficients the limit "
                         "is %.6g; leave it out to get a good one%s",
                         dc_job_text(job, &dc_opt_dt), problem->wave ? ", this --order" : "", limit,
                         problem->wave ? "" : ", or add --method implicit");
    }
    if (isinf(limit))
        return dc_refuse(&job->team->error,
                         "nothing spreads here, so any step is stable; give --dt");
    const double safe = problem->dt = dc_round_down(SAFETY * limit);
    if (equation->choose_dt)
        DC_TRY(equation->choose_dt(field));
    dc_json_set_real(job->options, "dt", problem->dt);
    dc_team_say(job->team, DC_NOTE, "using --dt %g; steps up to %.6g are stable%s", problem->dt,
                limit, problem->dt < safe ? ", but less accurate" : "");
    return DC_OK;
}

static void fix_settings(dc_field_job *field) {
    static const char *const names[][DC_QUANTITIES] = {
        {"the input", NULL, "--conductivity", "--heat-capacity", "--source"},
        {"the input", "--initial-rate", "--speed", "--density"}};
    const dc_field_problem *problem = &field->problem;
    const dc_grid *grid = &problem->grid;
    const dc_job *job = field->job;
    dc_state *state = &field->run.run.checkpointer.state;
    dc_state_fix_text(state, "--precision", dc_job_text(job, &dc_opt_precision));
    const dc_shape shape = dc_grid_shape(grid);
    dc_state_fix_text(state, "the shape", dc_say_shape(&shape).text);
    for (dc_quantity_role role = 0; role < DC_QUANTITIES; role++) {
        const dc_quantity *quantity = &problem->quantity[role];
        const char *name = names[problem->wave][role];
        if (problem->wave && role == DC_DENSITY && !quantity->is_field) /* it has no effect */
            dc_state_fix_text(state, name, "");
        else if (name)
            dc_fix_quantity(state, name, quantity);
    }
    if (!problem->wave)
        dc_fix_boundary(state, &problem->boundary);
    uint64_t faces = 0;
    for (int face = 0; face < 2 * DC_AXES; face++)
        faces = 16 * faces + grid->face[face / 2][face % 2];
    dc_state_fix_data(state, "--boundary", dc_job_text(job, &dc_opt_boundary), faces);
    dc_state_fix_data(state, "--dx", dc_job_text(job, &dc_opt_dx),
                      dc_hash(grid->spacing, sizeof grid->spacing, 0));
    dc_state_fix_real(state, "--absorbing-width", (double)problem->absorbing_width);
}

static dc_status check_seismogram(dc_field_job *field) {
    dc_job *job = field->job;
    const int64_t rows = dc_field_trace_rows(&field->run);
    const int64_t bytes =
        dc_size_product(dc_ceil_div(rows, job->team->size),
                        field->run.seismogram.count * dc_real_bytes(field->problem.precision));
    const dc_memory_need others = dc_field_need(field, job->team->size);
    const int64_t room =
        dc_job_room(job).host - others.host - (dc_job_on_gpu(job) ? 0 : others.device);
    if (bytes <= room)
        return DC_OK;
    return dc_refuse(
        &job->team->error,
        "the traces need %s on each rank, and a rank has %s left; use more ranks, fewer "
        "receivers or fewer steps",
        dc_say_bytes(bytes).text, dc_say_bytes(room).text);
}

static dc_status claim_folder(dc_job *job, dc_checkpointer *checkpointer) {
    dc_run_folder kind = {.family = "@(heat|wave)",
                          .family_writes =
                              "@(" DC_TOTALS_TABLE "|traces.@(npy|sgy|png)|" DC_STATE_NAMES
                              ".@(hdf5|xdmf|npy|png))",
                          .table = DC_TOTALS_TABLE};
    dc_append(kind.writes, sizeof kind.writes, "@(" DC_TOTALS_TABLE "%s%s|%s.@(%s%s))",
              dc_job_has(job, &dc_opt_segy)        ? "|traces.@(npy|sgy)"
              : dc_job_has(job, &dc_opt_receivers) ? "|traces.npy"
                                                   : "",
              dc_job_has(job, &dc_opt_receivers) && dc_job_has(job, &dc_opt_pictures)
                  ? "|traces.png"
                  : "",
              DC_STATE_NAMES, strcmp(dc_job_text(job, &dc_opt_format), "npy") ? "hdf5|xdmf" : "npy",
              dc_job_has(job, &dc_opt_pictures) ? "|png" : "");
    return dc_job_claim_folder(job, checkpointer, &kind);
}

static dc_run_sizes file_sizes(const dc_field_job *field) {
    const dc_field_problem *problem = &field->problem;
    const int64_t width = dc_real_bytes(problem->precision);
    const int64_t cells = dc_grid_cells(&problem->grid) * width;
    const int64_t seismogram =
        dc_size_product(dc_field_trace_rows(&field->run), field->run.seismogram.count * width);
    const dc_gather *gather = &field->run.gather.headers;
    int64_t layers = 0;
    for (int face = 0; face < DC_FACES; face++)
        layers += dc_brick_size(dc_layer_brick(&problem->grid, face)) * DC_LAYER_VALUES * width;
    return (dc_run_sizes){cells, dc_state_fields(problem) * cells + layers + seismogram,
                          seismogram + gather->traces * (gather->samples * (int64_t)sizeof(float) +
                                                         DC_SEGY_HEADER_BYTES)};
}

static dc_status prepare(dc_field_job *field, const dc_equation *equation) {
    dc_job *job = field->job;
    dc_field_problem *problem = &field->problem;
    dc_run *run = &field->run.run;
    problem->precision = dc_job_precision(job);
    problem->reach = 1;
    DC_TRY(dc_job_check_run(job));
    DC_TRY(claim_folder(job, &run->checkpointer));
    DC_TRY(dc_job_open_grid(job, &problem->quantity[DC_FIELD_NOW], &problem->grid));
    DC_TRY(dc_field_style_of(job, &problem->grid, &field->picture.style));
    DC_TRY(dc_recall_settings(field));
    DC_TRY(equation->describe(field));
    DC_TRY(take_resources(field));
    const bool verify = dc_job_has(job, &dc_opt_verify);
    if (verify)
        DC_TRY(dc_probe_create(job->team, &field->probe, problem));
    double limit;
    field->before_march = dc_device_now(&job->device);
    DC_TRY(dc_march_load(&field->run.march, job->team, &job->device, problem,
                         verify ? &field->probe : NULL, &limit));
    if (equation->choose_method)
        DC_TRY(equation->choose_method(field, limit));
    if (!field->run.implicit) {
        DC_TRY(choose_dt(field, equation, limit));
        problem->trace_interval = problem->dt;
    }
    dc_job_warn_if_all_fixed(job, &problem->grid);
    DC_TRY(dc_job_timeline(job, 0, problem->dt, NULL, &run->timeline));
    if (field->run.seismogram.count)
        DC_TRY(check_seismogram(field));
    fix_settings(field);
    DC_TRY(equation->accept(field));
    return dc_job_plan_folder(job, run, file_sizes(field));
}

static dc_status verify(dc_field_job *field) {
    if (field->run.implicit) {
        dc_array_check check = {dc_grid_cells(&field->problem.grid),
                                .limit = field->implicit.tolerance};
        DC_TRY(dc_implicit_verify(&field->run, &field->problem, &check.largest));
        return dc_job_report_check(field->job, check);
    }
    dc_array_check check = {.samples = DC_PROBES,
                            .limit = field->problem.precision == DC_SINGLE ? 5e-5 : 1e-13};
    DC_TRY(dc_field_verify(&field->run, &field->probe, &check.largest));
    return dc_job_report_check(field->job, check);
}

static dc_status evolve(dc_field_job *field) {
    dc_job *job = field->job;
    const dc_field_problem *problem = &field->problem;
    dc_field_run *run = &field->run;
    const dc_checkpointer *checkpointer = &run->run.checkpointer;
    run->outputs =
        (dc_field_outputs){&run->march, checkpointer->folder, dc_job_text(job, &dc_opt_format)};
    if (dc_job_has(job, &dc_opt_pictures))
        DC_TRY(dc_field_begin_pictures(field));
    dc_status status = dc_field_evolve(run);
    dc_job_report_run(job, &run->run, run->started > 0 ? run->started : run->run.work_ended);
    job->work = (double)dc_grid_cells(&problem->grid) *
                (double)(checkpointer->state.bookmark.step - checkpointer->first_step);
    job->rate_unit = "cells/s";
    DC_TRY(status);
    if (run->outputs.picture && run->outputs.folder)
        DC_TRY(dc_field_finish_pictures(field));
    static const dc_stat stats[] = {DC_STAT_SUM, DC_STAT_MIN, DC_STAT_MAX};
    for (int i = 0; i < DC_COUNT(stats); i++)
        dc_json_set_real(job->result, dc_stat_names[stats[i]],
                         dc_moments_stat(&run->outputs.totals, stats[i]));
    if (!problem->wave) {
        dc_json_set_real(job->result, "heat", run->outputs.heat);
        dc_report_flows(job, &run->march.links, run->outputs.flows);
    }
    if (run->implicit)
        dc_json_set_integer(job->result, "cycles", run->implicit->solver.cycles);
    if (run->seismogram.count)
        dc_json_set_real(job->result, "trace_interval", problem->trace_interval);
    return dc_job_has(job, &dc_opt_verify) ? verify(field) : DC_OK;
}

dc_status dc_field_check_line(dc_job *job, dc_status (*describe)(dc_field_job *field)) {
    dc_field_job field = {.job = job, .problem.precision = dc_job_precision(job)};
    DC_TRY(dc_job_check_run(job));
    DC_TRY(dc_job_check_length(job, NULL));
    DC_TRY(dc_job_any_grid(job, &field.problem.grid));
    return describe(&field);
}

void dc_field_close(dc_field_job *field) {
    for (dc_quantity_role role = 0; role < DC_QUANTITIES; role++)
        dc_array_close(field->job->team, &field->problem.quantity[role].array);
    dc_boundary_close(field->job->team, &field->problem.boundary);
    dc_arena_free(&field->run.march.links.arena);
    dc_arena_free(&field->implicit.solver.system.links.arena);
    dc_arena_free(&field->picture.arena);
    dc_arena_free(&field->probe.arena);
    dc_arena_free(&field->arena);
}

dc_status dc_run_field(dc_job *job, const dc_equation *equation) {
    dc_field_job field = {.job = job};
    if (!prepare(&field, equation) && !dc_job_has(job, &dc_opt_dry_run))
        evolve(&field);
    dc_field_close(&field);
    return job->team->error.status;
}
