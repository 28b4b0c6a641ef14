#include "grids/commands/wave.h"

#include "run/record.h"

static DC_DEFINE_OPTION(opt_speed, "Grid", "speed", DC_TEXT, "C",
                        "of the wave: a number or a field", "1", .traits = DC_NUMBER_OR_INPUT);
static DC_DEFINE_OPTION(opt_density, "Grid", "density", DC_TEXT, "RHO", "of the medium, as a field",
                        .traits = DC_NUMBER_OR_INPUT);
static DC_DEFINE_OPTION(opt_initial_rate, "Grid", "initial-rate", DC_TEXT, "V",
                        "du/dt at the start: a number or a field", .traits = DC_NUMBER_OR_INPUT);
static DC_DEFINE_OPTION(opt_order, "Grid", "order", DC_CHOICE, "N", "of the stencil", "8",
                        DC_CHOICES("2", "4", "8"));

/* A checkpoint without an order is of order 2. */
static void choose_order(dc_field_job *field) {
    const dc_job *job = field->job;
    const double earlier = field->earlier.order;
    dc_field_problem *problem = &field->problem;
    problem->reach = 1 << dc_job_integer(job, &opt_order);
    if (field->earlier.found && !dc_job_has(job, &opt_order))
        problem->reach = earlier == 8 ? 4 : earlier == 4 ? 2 : 1;
    problem->grid.wide_stencil = problem->reach > 1;
}

static dc_status choose_layers(dc_field_job *field) {
    dc_job *job = field->job;
    dc_grid *grid = &field->problem.grid;
    const double earlier = field->earlier.absorbing_width;
    const int64_t width = dc_job_has(job, &dc_opt_absorbing_width)
                              ? dc_job_integer(job, &dc_opt_absorbing_width)
                          : earlier >= 2 && earlier <= (double)dc_opt_absorbing_width.most
                              ? (int64_t)earlier
                              : dc_default_layer_width(&field->problem);
    for (int face = 0; face < DC_FACES; face++)
        if (grid->face[face / 2][face % 2] == DC_ABSORBING)
            field->problem.absorbing_width = grid->layer[face / 2][face % 2] = width;
    if (dc_job_has(job, &dc_opt_absorbing_width) && !field->problem.absorbing_width)
        return dc_refuse(&job->team->error,
                         "--absorbing-width does nothing without an absorbing face; add --boundary "
                         "absorbing");
    return DC_OK;
}

static dc_status describe_medium(dc_field_job *field) {
    field->problem.wave = true;
    DC_TRY(dc_field_quantity(field, DC_MEDIUM, &opt_speed, DC_NOT_NEGATIVE));
    DC_TRY(dc_field_quantity(field, DC_FIELD_BEFORE, &opt_initial_rate, DC_ANY_SIGN));
    DC_TRY(dc_field_quantity(field, DC_DENSITY, &opt_density, DC_ABOVE_ZERO));
    choose_order(field);
    return choose_layers(field);
}

static dc_word order_of(const dc_field_job *field) {
    return dc_word_printf("%d", 2 * field->problem.reach);
}

static dc_status describe(dc_field_job *field) {
    json_t *options = field->job->options;
    DC_TRY(describe_medium(field));
    json_object_set_new(options, "order", json_string(order_of(field).text));
    dc_json_set_integer(options, "absorbing-width", field->problem.absorbing_width);
    return dc_field_survey(field);
}

static dc_status choose_dt(dc_field_job *field) {
    if (!(field->earlier.dt > 0))
        return dc_wave_choose_dt(field);
    field->problem.dt = field->earlier.dt;
    return DC_OK;
}

static dc_status accept_run(dc_field_job *field) {
    dc_team *team = field->job->team;
    const dc_field_problem *problem = &field->problem;
    dc_run *run = &field->run.run;
    /* A setting that is added after the search is not compared, but later checkpoints have it. */
    const bool migrates = field->earlier.found && field->earlier.order == 0 && problem->reach == 1;
    if (!migrates)
        dc_state_fix_text(&run->checkpointer.state, "--order", order_of(field).text);
    DC_TRY(dc_job_find_checkpoint(field->job, run));
    if (migrates)
        dc_state_fix_text(&run->checkpointer.state, "--order", order_of(field).text);
    field->run.lacks_layers = migrates;
    if (migrates && problem->absorbing_width)
        dc_team_say(team, DC_NOTE,
                    "the checkpoint damped the outer cells of the field; from here on they are "
                    "ordinary cells, and matched layers beyond them absorb");
    DC_TRY(dc_wave_check_accuracy(field));
    const bool segy = dc_job_has(field->job, &dc_opt_segy);
    if (problem->absorbing_width || segy)
        DC_TRY(dc_wave_choose_frequency(field));
    if (segy)
        DC_TRY(dc_gather_make_plan(
            team, problem, dc_field_trace_rows(&field->run), field->run.seismogram.count,
            (int)dc_job_integer(field->job, &dc_opt_shot_number), &field->run.gather));
    if (problem->shot.present && dc_shot_onset(&problem->shot, problem->dt) > run->timeline.end)
        dc_team_say(
            team, DC_WARNING,
            "the wavelet is 0 until the run ends at time %g; are its times in the same unit?",
            run->timeline.end);
    return DC_OK;
}

static dc_status check_line(dc_job *job) {
    DC_TRY(dc_field_check_line(job, describe_medium));
    return dc_survey_check_line(job);
}

static dc_status run(dc_job *job) {
    if (dc_job_has(job, &dc_opt_shots))
        return dc_run_shots(job, describe_medium);
    return dc_run_field(job, &(dc_equation){describe, NULL, choose_dt, accept_run});
}

const dc_command dc_wave_command = {
    .name = "wave",
    .usage = "U (--until T | --steps N) -o DIR",
    .summary = "let a wave run through a 2-D or 3-D field",
    .details =
        "Steps d2u/dt2 = c^2 lap u from the field U. DIR gets final.npy, totals.csv, record.json,\n"
        "checkpoints, and any traces, snapshots and pictures. Without --dt it takes an accurate "
        "one.\nA face may also be absorbing, as in --boundary "
        "absorbing,0-=fixed.\n" DC_FIELD_INPUTS,
    .examples =
        {"distcompute wave zeros:400x600 --dx 2.5 --speed 1500 --source-at 400,750 \\\n"
         "      --wavelet ricker:f=25 --boundary absorbing,0-=fixed --until 0.4 --pictures -o shot",
         "mpirun -np 8 distcompute wave a.npy --speed b.h5:/data --steps 1000 -o ripples"},
    .inputs = 1,
    .options = DC_COMMAND_OPTIONS(DC_FIELD_RUN_OPTIONS(
        &opt_speed, &opt_density, &opt_initial_rate, &dc_opt_source_at, &dc_opt_shots,
        &dc_opt_wavelet, &dc_opt_receivers, &dc_opt_segy, &dc_opt_shot_number,
        &dc_opt_absorbing_width, &opt_order, &dc_opt_wave_tolerance)),
    .scaling = {.power = 1, .output = "run", .answer = "run/final.npy"},
    .needs_output = true,
    .output_is_folder = true,
    .check_line = check_line,
    .run = run,
    .plots = dc_field_plots,
};
