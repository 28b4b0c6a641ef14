#include "workloads/nbody/evolve.h"

#include "io/output.h"
#include "workloads/run_loop.h"

/* An evaluation of this many interactions keeps a user waiting, so it counts as accepted before. */
#define LONG_EVALUATION 1e11

typedef struct {
    dc_direct *direct;
    const dc_evolution *evolution;
    dc_outputs outputs;
    double work_ended;
} run;

dc_status dc_first_forces(dc_direct *direct, bool with_acceleration, dc_totals *totals) {
    dc_team *team = direct->team;
    dc_profile_enter(&team->profile, DC_PHASE_COMPUTE);
    if ((double)direct->partition.total[DC_SOURCES] * (double)direct->particles->header.total >
        LONG_EVALUATION)
        dc_team_progress(team, (dc_progress){0});
    dc_direct_start(direct);
    DC_TRY(dc_direct_settle(direct));
    DC_TRY(dc_direct_fetch(direct, with_acceleration));
    return dc_totals_of_input(team, totals, direct->particles);
}

static void step(void *workload, int64_t number, bool observed) {
    dc_direct_step(((run *)workload)->direct, number, observed);
}

static dc_status settle(void *workload) {
    run *run = workload;
    /* The outputs first, while the device still works on the queued steps. */
    DC_TRY(dc_outputs_advance(&run->outputs, false));
    return dc_direct_settle(run->direct);
}

static dc_status observe(void *workload, const dc_moment *moment) {
    run *run = workload;
    dc_direct *direct = run->direct;
    dc_profile *profile = &direct->team->profile;
    if (moment->offset > 0) {
        dc_direct_look_ahead(direct, moment->step, moment->offset);
        DC_TRY(dc_direct_settle(direct));
    }
    run->work_ended = dc_now();
    DC_TRY(dc_outputs_advance(&run->outputs, true));
    dc_profile_enter(profile, DC_PHASE_WRITE);
    DC_TRY(dc_direct_fetch(direct, moment->last && run->evolution->keep_acceleration));
    DC_TRY(dc_outputs_begin(&run->outputs, direct->particles, moment));
    dc_profile_enter(profile, DC_PHASE_COMPUTE);
    return DC_OK;
}

dc_status dc_evolve(dc_direct *direct, const dc_evolution *evolution, dc_evolved *evolved) {
    dc_team *team = direct->team;
    double started = dc_now();
    run run = {
        .direct = direct,
        .evolution = evolution,
        .outputs = {.team = team, .folder = evolution->folder, .picture = evolution->picture}};
    DC_TRY(dc_first_forces(direct, false, &run.outputs.initial));
    if (evolution->folder)
        DC_TRY(dc_run_folder_create(team, evolution->folder));
    evolved->began = true;
    dc_team_progress(team, (dc_progress){0});
    dc_run_loop(team, &evolution->timeline, &(dc_stepper){&run, step, settle, observe});

    /* An output that is under way shows a sound, earlier state: finish it even after a failure. */
    dc_error failure = team->error;
    team->error.status = DC_OK;
    dc_outputs_advance(&run.outputs, true);
    if (failure.status)
        team->error = failure;
    evolved->totals = run.outputs.totals;
    evolved->energy_error = run.outputs.energy_error;
    evolved->energy_error_max = run.outputs.energy_error_max;
    evolved->work_seconds = run.work_ended - started;
    return team->error.status;
}
