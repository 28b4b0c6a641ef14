#include "particles/evolve.h"

#include "io/particles/softening_limit.h"
#include "particles/sample_view.h"

#define LAST_GOOD_NAME "last_good.hdf5"

typedef struct {
    dc_integrator *integrator;
    dc_evolution *evolution;
    double shown; /* the time of the integrator's latest look */
} workload;

static dc_status evaluate(dc_integrator *integrator, int64_t step) {
    dc_team *team = integrator->system->team;
    dc_profile_enter(&team->profile, DC_PHASE_COMPUTE);
    if (integrator->system->slow) /* report the job as accepted before the long wait */
        dc_team_progress(team, (dc_progress){0});
    integrator->start(integrator, step);
    return integrator->system->table->synchronize(integrator->system);
}

dc_status dc_first_forces(dc_integrator *integrator, const dc_external *external,
                          bool with_acceleration, dc_totals *totals) {
    DC_TRY(evaluate(integrator, 0));
    DC_TRY(dc_system_fetch(integrator->system, with_acceleration));
    return dc_totals_of_input(integrator->system->team, totals, integrator->system->particles,
                              external);
}

static void step(void *argument, int64_t after, int64_t count, bool observed) {
    dc_integrator *integrator = ((workload *)argument)->integrator;
    for (int64_t i = 1; i <= count; i++)
        integrator->step(integrator, after + i, observed && i == count);
}

static void advance(void *argument, double until, double seconds, dc_advance *advance) {
    dc_integrator *integrator = ((workload *)argument)->integrator;
    integrator->advance(integrator, until, seconds, advance);
}

static dc_status synchronize(void *argument) {
    dc_system *system = ((workload *)argument)->integrator->system;
    return system->table->synchronize(system);
}

static dc_status look(void *argument, const dc_moment *moment) {
    workload *workload = argument;
    if (moment->offset > 0) {
        workload->integrator->look_ahead(workload->integrator, moment->step, moment->offset);
        DC_TRY(synchronize(workload));
        workload->evolution->run.work_ended = dc_now();
    }
    workload->shown = moment->time;
    return DC_OK;
}

static dc_status fetch_view(void *argument, const dc_moment *moment) {
    dc_system *system = ((workload *)argument)->integrator->system;
    return dc_system_fetch(system, false);
}

static bool has_diverged(void *argument) {
    return dc_outputs_strayed(&((workload *)argument)->evolution->outputs);
}

static dc_status fetch_state(void *argument) {
    dc_system *system = ((workload *)argument)->integrator->system;
    return system->table->fetch_state(system);
}

/* The forces follow from the positions, and the masses, softenings and units from the input. */
static void name_state(dc_state *state, dc_integrator *integrator, dc_outputs *outputs) {
    dc_system *system = integrator->system;
    const dc_particles *particles = system->particles;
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
    system->table->name_state(system, state);
    if (integrator->name_state)
        integrator->name_state(integrator, state);
    dc_state_add_numbers(state, "InitialKinetic", &outputs->initial.value[DC_TOTAL_KINETIC], 1);
    dc_state_add_numbers(state, "InitialPotential", &outputs->initial.value[DC_TOTAL_POTENTIAL], 1);
    dc_state_add_numbers(state, "LargestEnergyError", &outputs->energy_error_max, 1);
    dc_state_add_optional_number(state, "WorstUnexplainedError", &outputs->worst_error);
    dc_state_add_optional_number(state, "WorstUnexplainedTime", &outputs->worst_time);
}

static dc_status resume(dc_integrator *integrator, dc_evolution *evolution) {
    dc_team *team = integrator->system->team;
    dc_checkpointer *checkpointer = &evolution->run.checkpointer;
    if (evolution->picture && checkpointer->state.bookmark.snapshots) {
        /* The first snapshot, which showed the input, fixed the colours. */
        dc_picture_bin(evolution->picture, integrator->system->particles);
        dc_picture_merge(team, evolution->picture);
        if (!team->rank)
            dc_picture_draw(evolution->picture, &team->error);
        DC_TRY(dc_team_agree(team));
    }
    /* The initial totals come from the input, but for the two energies, which the checkpoint holds.
     */
    dc_totals_sum(&evolution->outputs.initial, integrator->system->particles,
                  evolution->outputs.external, evolution->run.timeline.start);
    dc_totals_merge(team, &evolution->outputs.initial);
    DC_TRY(dc_checkpointer_load(checkpointer));
    if (dc_outputs_strayed(&evolution->outputs))
        return DC_OK;
    DC_TRY(integrator->system->table->restore(integrator->system));
    return evaluate(integrator, checkpointer->first_step);
}

/* The checkpoint shows the failure itself, which no new start could get past. So the bodies as
 * they were last looked at go beside it. */
static dc_status save_last_good(workload *workload) {
    dc_integrator *integrator = workload->integrator;
    dc_checkpointer *checkpointer = &workload->evolution->run.checkpointer;
    DC_TRY(dc_checkpointer_save(checkpointer, fetch_state, workload));
    DC_TRY(dc_checkpointer_wait(checkpointer));
    DC_TRY(dc_system_fetch(integrator->system, false));
    dc_particles state = *dc_shown_bodies(integrator->system);
    dc_set_time(&state.header, workload->shown);
    state.acceleration = state.potential = NULL;
    return dc_particles_write(integrator->system->team,
                              dc_run_file(checkpointer->folder, LAST_GOOD_NAME).text, &state,
                              false);
}

static dc_status give_up(workload *workload) {
    dc_error *error = &workload->integrator->system->team->error;
    const dc_run_folder *folder = workload->evolution->run.checkpointer.folder;
    if (!workload->integrator->system->stuck || !folder)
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

dc_status dc_evolve(dc_integrator *integrator, dc_evolution *evolution) {
    dc_run *run = &evolution->run;
    dc_outputs *outputs = &evolution->outputs;
    outputs->team = integrator->system->team;
    outputs->particles = dc_shown_bodies(integrator->system);
    outputs->start = run->timeline.start;
    outputs->lost_energy =
        integrator->system->survivors || outputs->particles->header.cosmology.periodic
            ? &integrator->system->lost_energy
            : NULL;
    outputs->softening_work = isfinite(dc_softening_onset(&outputs->particles->header))
                                  ? &integrator->system->fetched_work
                                  : NULL;
    outputs->folder = run->checkpointer.folder;
    outputs->picture = evolution->picture;
    outputs->step_option = dc_step_option(integrator);
    outputs->dt = run->timeline.dt;
    DC_TRY(dc_outputs_attach(outputs, &run->observers));
    if (evolution->tracks) {
        evolution->tracks->mass = integrator->system->mass;
        DC_TRY(dc_tracks_attach(evolution->tracks, &run->observers));
    }
    name_state(&run->checkpointer.state, integrator, outputs);
    DC_TRY(run->checkpointer.source
               ? resume(integrator, evolution)
               : dc_first_forces(integrator, outputs->external, false, &outputs->initial));
    if (dc_outputs_strayed(outputs)) /* before its checkpoint, so the folder stays as it is */
        return DC_OK;
    workload workload = {integrator, evolution,
                         run->timeline.start +
                             dc_run_reached(run, &run->checkpointer.state.bookmark)};
    dc_stepper stepper = {&workload,
                          step,
                          synchronize,
                          look,
                          fetch_view,
                          fetch_state,
                          .advance = integrator->advance ? advance : NULL,
                          .has_diverged = has_diverged};
    dc_body_sampler sampler = {integrator, outputs->by_tree};
    dc_body_sampler_attach(&sampler, &run->live);
    /* A run that has also strayed must fail, and not exit as one that can be resumed. */
    if (dc_run_loop(run, &stepper) == DC_STOPPED && dc_outputs_strayed(outputs))
        integrator->system->team->error.status = DC_OK;
    if (integrator->system->team->error.status)
        return give_up(&workload);
    return evolution->keep_state && !dc_outputs_strayed(outputs)
               ? dc_system_fetch(integrator->system, evolution->keep_acceleration)
               : DC_OK;
}
