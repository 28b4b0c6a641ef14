#include "workloads/nbody/evolve.h"

/* An evaluation of this many interactions keeps a user waiting, so it counts as accepted before. */
#define LONG_EVALUATION 1e11

typedef struct {
    dc_direct *direct;
    dc_evolution *evolution;
} workload;

static dc_status evaluate(dc_direct *direct, int64_t step) {
    dc_team *team = direct->team;
    dc_profile_enter(&team->profile, DC_PHASE_COMPUTE);
    if ((double)direct->partition.total[DC_SOURCES] * (double)direct->particles->header.total >
        LONG_EVALUATION)
        dc_team_progress(team, (dc_progress){0});
    dc_direct_start(direct, step);
    return dc_direct_settle(direct);
}

dc_status dc_first_forces(dc_direct *direct, bool with_acceleration, dc_totals *totals) {
    DC_TRY(evaluate(direct, 0));
    DC_TRY(dc_direct_fetch(direct, with_acceleration));
    return dc_totals_of_input(direct->team, totals, direct->particles);
}

static void step(void *argument, int64_t after, int64_t count, bool observed) {
    for (int64_t i = 1; i <= count; i++)
        dc_direct_step(((workload *)argument)->direct, after + i, observed && i == count);
}

static dc_status settle(void *argument) {
    workload *workload = argument;
    /* The outputs first, while the device still works on the queued steps. */
    DC_TRY(dc_outputs_advance(&workload->evolution->outputs, false));
    return dc_direct_settle(workload->direct);
}

static dc_status flush(void *argument) {
    return dc_outputs_advance(&((workload *)argument)->evolution->outputs, true);
}

static dc_status observe(void *argument, const dc_moment *moment) {
    dc_direct *direct = ((workload *)argument)->direct;
    dc_evolution *evolution = ((workload *)argument)->evolution;
    if (moment->offset > 0) {
        dc_direct_look_ahead(direct, moment->step, moment->offset);
        DC_TRY(dc_direct_settle(direct));
        evolution->run.work_ended = dc_now();
    }
    DC_TRY(flush(argument));
    dc_profile_enter(&direct->team->profile, DC_PHASE_WRITE);
    DC_TRY(dc_direct_fetch(direct, false));
    DC_TRY(dc_outputs_begin(&evolution->outputs, direct->particles, moment));
    dc_profile_enter(&direct->team->profile, DC_PHASE_COMPUTE);
    return DC_OK;
}

static dc_status fetch(void *argument) {
    return dc_direct_fetch_state(((workload *)argument)->direct);
}

/* The forces follow from the positions, and the masses, softenings and units from the input. */
static void name_state(dc_state *state, dc_direct *direct, dc_outputs *outputs) {
    const dc_particles *particles = direct->particles;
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
    dc_state_add_numbers(state, "FrameOrigin", direct->frame.origin, 3);
    dc_state_add_numbers(state, "FrameVelocity", direct->frame.velocity, 3);
    dc_state_add_numbers(state, "FrameElapsed", &direct->frame.elapsed, 1);
    dc_state_add_numbers(state, "InitialKinetic", &outputs->initial.value[DC_TOTAL_KINETIC], 1);
    dc_state_add_numbers(state, "InitialPotential", &outputs->initial.value[DC_TOTAL_POTENTIAL], 1);
    dc_state_add_numbers(state, "LargestEnergyError", &outputs->energy_error_max, 1);
}

static dc_status resume(dc_direct *direct, dc_evolution *evolution) {
    dc_team *team = direct->team;
    dc_keeper *keeper = &evolution->run.keeper;
    if (evolution->picture && keeper->state.bookmark.snapshots) {
        /* The first snapshot, which showed the input, fixed the colours. */
        dc_picture_bin(evolution->picture, direct->particles);
        dc_picture_merge(team, evolution->picture);
        if (!team->rank)
            dc_picture_draw(evolution->picture, &team->error);
        DC_TRY(dc_team_agree(team));
    }
    DC_TRY(dc_keeper_load(keeper));
    DC_TRY(dc_direct_restore(direct));
    return evaluate(direct, keeper->first_step);
}

dc_status dc_evolve(dc_direct *direct, dc_evolution *evolution) {
    dc_run *run = &evolution->run;
    dc_outputs *outputs = &evolution->outputs;
    outputs->team = direct->team;
    outputs->folder = run->keeper.folder;
    outputs->picture = evolution->picture;
    name_state(&run->keeper.state, direct, outputs);
    DC_TRY(run->keeper.source ? resume(direct, evolution)
                              : dc_first_forces(direct, false, &outputs->initial));
    workload workload = {direct, evolution};
    DC_TRY(dc_run_loop(run, &(dc_stepper){&workload, step, settle, observe, flush, fetch}));
    return evolution->keep_acceleration ? dc_direct_fetch(direct, true) : DC_OK;
}
