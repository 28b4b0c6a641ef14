#include "particles/evolve.h"

#define LAST_GOOD_NAME "last_good.hdf5"

typedef struct {
    dc_mover *mover;
    dc_evolution *evolution;
    double shown; /* the time of the mover's latest look */
} workload;

static dc_status evaluate(dc_mover *mover, int64_t step) {
    dc_team *team = mover->team;
    dc_profile_enter(&team->profile, DC_PHASE_COMPUTE);
    if (mover->slow) /* so it counts as accepted before */
        dc_team_progress(team, (dc_progress){0});
    mover->table->start(mover, step);
    return mover->table->settle(mover);
}

dc_status dc_first_forces(dc_mover *mover, bool with_acceleration, dc_totals *totals) {
    DC_TRY(evaluate(mover, 0));
    DC_TRY(mover->table->fetch(mover, with_acceleration));
    return dc_totals_of_input(mover->team, totals, mover->particles, &mover->external);
}

static void step(void *argument, int64_t after, int64_t count, bool observed) {
    dc_mover *mover = ((workload *)argument)->mover;
    for (int64_t i = 1; i <= count; i++)
        mover->table->step(mover, after + i, observed && i == count);
}

static void advance(void *argument, double until, double seconds, dc_advance *advance) {
    dc_mover *mover = ((workload *)argument)->mover;
    mover->table->advance(mover, until, seconds, advance);
}

static dc_status settle(void *argument) {
    workload *workload = argument;
    /* The outputs first, while the device still works on the queued steps. */
    DC_TRY(dc_outputs_advance(&workload->evolution->outputs, false));
    return workload->mover->table->settle(workload->mover);
}

static dc_status flush(void *argument) {
    return dc_outputs_advance(&((workload *)argument)->evolution->outputs, true);
}

static dc_status observe(void *argument, const dc_moment *moment) {
    dc_mover *mover = ((workload *)argument)->mover;
    dc_evolution *evolution = ((workload *)argument)->evolution;
    if (moment->offset > 0) {
        mover->table->look_ahead(mover, moment->step, moment->offset);
        DC_TRY(mover->table->settle(mover));
        evolution->run.work_ended = dc_now();
    }
    ((workload *)argument)->shown = moment->time;
    DC_TRY(flush(argument));
    if (dc_outputs_strayed(&evolution->outputs))
        return DC_OK;
    dc_profile_enter(&mover->team->profile, DC_PHASE_WRITE);
    DC_TRY(mover->table->fetch(mover, false));
    DC_TRY(dc_outputs_begin(&evolution->outputs, mover->particles, moment));
    dc_profile_enter(&mover->team->profile, DC_PHASE_COMPUTE);
    return DC_OK;
}

static bool is_spoilt(void *argument) {
    return dc_outputs_strayed(&((workload *)argument)->evolution->outputs);
}

static dc_status fetch(void *argument) {
    dc_mover *mover = ((workload *)argument)->mover;
    return mover->table->fetch_state(mover);
}

/* The forces follow from the positions, and the masses, softenings and units from the input. */
static void name_state(dc_state *state, dc_mover *mover, dc_outputs *outputs) {
    const dc_particles *particles = mover->particles;
    dc_state_array vectors = {.name = "Coordinates",
                              .precision = DC_DOUBLE,
                              .dimensions = 2,
                              .extent = {1, particles->header.total, 3},
                              .own = {{{0, 1}, particles->own, {0, 3}}},
                              .values = particles->position};
    dc_state_add_array(state, vectors);
    vectors.name = "Velocities";
    vectors.values = particles->velocity;
    dc_state_add_array(state, vectors);
    mover->table->name_state(mover, state);
    dc_state_add_numbers(state, "InitialKinetic", &outputs->initial.value[DC_TOTAL_KINETIC], 1);
    dc_state_add_numbers(state, "InitialPotential", &outputs->initial.value[DC_TOTAL_POTENTIAL], 1);
    dc_state_add_numbers(state, "LargestEnergyError", &outputs->energy_error_max, 1);
    dc_state_add_optional_number(state, "WorstUnexplainedError", &outputs->worst_error);
    dc_state_add_optional_number(state, "WorstUnexplainedTime", &outputs->worst_time);
}

static dc_status resume(dc_mover *mover, dc_evolution *evolution) {
    dc_team *team = mover->team;
    dc_keeper *keeper = &evolution->run.keeper;
    if (evolution->picture && keeper->state.bookmark.snapshots) {
        /* The first snapshot, which showed the input, fixed the colours. */
        dc_picture_bin(evolution->picture, mover->particles);
        dc_picture_merge(team, evolution->picture);
        if (!team->rank)
            dc_picture_draw(evolution->picture, &team->error);
        DC_TRY(dc_team_agree(team));
    }
    /* The checkpoint replaces the two that need it, and the input gives the other first totals. */
    dc_totals_sum(&evolution->outputs.initial, mover->particles, &mover->external);
    dc_totals_merge(team, &evolution->outputs.initial);
    DC_TRY(dc_keeper_load(keeper));
    if (dc_outputs_strayed(&evolution->outputs))
        return DC_OK;
    DC_TRY(mover->table->restore(mover));
    return evaluate(mover, keeper->first_step);
}

/* The checkpoint shows the failure itself, which no new start could get past. So the bodies as
 * they were last looked at go beside it. */
static dc_status save_last_good(workload *workload) {
    dc_mover *mover = workload->mover;
    dc_keeper *keeper = &workload->evolution->run.keeper;
    DC_TRY(dc_keeper_save(keeper, fetch, workload));
    DC_TRY(dc_keeper_wait(keeper));
    DC_TRY(mover->table->fetch(mover, false));
    dc_particles state = *mover->particles;
    state.header.time = workload->shown;
    state.acceleration = state.potential = NULL;
    return dc_particles_write(mover->team, dc_run_file(keeper->folder, LAST_GOOD_NAME).text, &state,
                              false);
}

static dc_status give_up(workload *workload) {
    dc_error *error = &workload->mover->team->error;
    const dc_run_folder *folder = workload->evolution->run.keeper.folder;
    if (!workload->mover->stuck || !folder)
        return error->status;
    dc_error failure = *error;
    error->status = DC_OK;
    if (save_last_good(workload))
        dc_append(failure.message, sizeof failure.message, ". Also, %s", error->message);
    else
        dc_append(failure.message, sizeof failure.message, ", and start anew from %s, at time %.9g",
                  dc_run_file(folder, LAST_GOOD_NAME).text, workload->shown);
    *error = failure;
    return error->status;
}

dc_status dc_evolve(dc_mover *mover, dc_evolution *evolution) {
    dc_run *run = &evolution->run;
    dc_outputs *outputs = &evolution->outputs;
    outputs->team = mover->team;
    outputs->folder = run->keeper.folder;
    outputs->picture = evolution->picture;
    outputs->step_option = dc_step_option(mover);
    outputs->external = &mover->external;
    outputs->dt = run->timeline.dt;
    name_state(&run->keeper.state, mover, outputs);
    DC_TRY(run->keeper.source ? resume(mover, evolution)
                              : dc_first_forces(mover, false, &outputs->initial));
    if (dc_outputs_strayed(outputs)) /* before its checkpoint, so the folder stays as it is */
        return DC_OK;
    workload workload = {mover, evolution,
                         run->timeline.start + dc_run_reached(run, &run->keeper.state.bookmark)};
    dc_stepper stepper = {&workload,
                          step,
                          settle,
                          observe,
                          flush,
                          fetch,
                          .advance = mover->table->advance ? advance : NULL,
                          .is_spoilt = is_spoilt};
    /* A stop for another cause must not invite a resume. */
    if (dc_run_loop(run, &stepper) == DC_STOPPED && dc_outputs_strayed(outputs))
        mover->team->error.status = DC_OK;
    if (mover->team->error.status)
        return give_up(&workload);
    return evolution->keep_acceleration && !dc_outputs_strayed(outputs)
               ? mover->table->fetch(mover, true)
               : DC_OK;
}
