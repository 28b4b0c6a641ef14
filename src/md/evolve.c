#include "md/evolve.h"

#include "mpi/agree.h"

#include <inttypes.h>

static void step(void *workload, int64_t after, int64_t count, bool observed) {
    dc_md_advance(&((dc_md_run *)workload)->system, after, count);
}

static dc_status synchronize(void *workload) {
    const dc_md_system *system = &((dc_md_run *)workload)->system;
    dc_team *team = system->domain.team;
    DC_TRY(dc_agree_on_device(team, system->domain.device));
    if (!system->blown_up)
        return DC_OK;
    return dc_fail(
        &team->error, "the run blew up at step %" PRId64 ": atom %" PRId64 " %s",
        system->mishap.step, system->mishap.id,
        system->mishap.overlap
            ? "ran into another"
            : dc_word_printf("moved more than %.3g in one step", system->verlet.longest_move).text);
}

static dc_status fetch_view(void *workload, const dc_moment *moment) {
    dc_md_run *md = workload;
    return dc_md_domain_fetch(&md->system.domain, &md->atoms);
}

static dc_status fetch_state(void *workload) {
    dc_md_run *md = workload;
    DC_TRY(fetch_view(md, NULL));
    for (int64_t i = 0; i < 3 * md->atoms.own.count; i++) {
        md->positions[i] = md->atoms.atoms[i / 3].position[i % 3];
        md->velocities[i] = md->atoms.atoms[i / 3].velocity[i % 3];
    }
    return DC_OK;
}

static dc_status declare_state(dc_md_run *md) {
    dc_team *team = md->system.domain.team;
    dc_state *state = &md->run.checkpointer.state;
    const dc_range own = md->atoms.own;
    md->positions = dc_arena_alloc(&md->atoms.arena, 6 * own.count, sizeof(double), &team->error);
    DC_TRY(dc_team_agree(team));
    md->velocities = md->positions + 3 * own.count;
    dc_state_array array = {
        "Positions",  DC_DOUBLE, 2, {1, md->atoms.header.total, 3}, {{{0, 1}, own, {0, 3}}},
        md->positions};
    dc_state_add_array(state, array);
    array.name = "Velocities";
    array.values = md->velocities;
    dc_state_add_array(state, array);
    dc_state_add_numbers(state, "PairCounts", md->outputs.pairs, DC_RDF_BINS);
    dc_state_add_numbers(state, "PairSamples", &md->outputs.samples, 1);
    return DC_OK;
}

static dc_status resume(dc_md_run *md) {
    dc_checkpointer *checkpointer = &md->run.checkpointer;
    DC_TRY(dc_checkpointer_load(checkpointer));
    if (!checkpointer->first_step)
        return DC_OK;
    for (int64_t i = 0; i < 3 * md->atoms.own.count; i++) {
        md->atoms.atoms[i / 3].position[i % 3] = md->positions[i];
        md->atoms.atoms[i / 3].velocity[i % 3] = md->velocities[i];
    }
    return dc_md_start(&md->system, &md->atoms);
}

/* The bookmark goes to where the failed batch of steps began. A resume would fail again, as it
 * cannot change the step, so that state is also written as an input for a new run. */
static void keep_last_sound_state(dc_md_run *md) {
    dc_checkpointer *checkpointer = &md->run.checkpointer;
    dc_error *error = &checkpointer->team->error, failure = *error;
    dc_bookmark *at = &checkpointer->state.bookmark;
    error->status = DC_OK;
    at->step = dc_md_roll_back(&md->system);
    if (!fetch_state(md))
        dc_checkpointer_save(checkpointer, NULL, NULL);
    if (!dc_checkpointer_wait(checkpointer) &&
        !dc_md_write_atoms(&md->outputs, DC_LAST_SOUND_NAME,
                           md->run.timeline.start + dc_run_reached(&md->run, at)))
        dc_append(failure.message, sizeof failure.message,
                  ". The checkpoint and %s hold step %" PRId64
                  "; start from that file with a smaller --dt than %g%s",
                  dc_run_file(checkpointer->folder, DC_LAST_SOUND_NAME ".xyz").text, at->step,
                  md->run.timeline.dt,
                  md->system.mishap.overlap && !md->model.potential.formula.count
                      ? ", unless kT is above about 500 epsilon, which is md's limit"
                      : "");
    *error = failure;
}

dc_status dc_md_evolve(dc_md_run *md) {
    dc_checkpointer *checkpointer = &md->run.checkpointer;
    DC_TRY(declare_state(md));
    if (checkpointer->source)
        DC_TRY(resume(md));
    dc_md_outputs_attach(&md->outputs, &md->run);
    md->started = dc_now();
    const dc_stepper stepper = {md, step, synchronize, .fetch_view = fetch_view,
                                .fetch_state = fetch_state};
    const dc_status status = dc_run_loop(&md->run, &stepper);
    if (md->system.blown_up && checkpointer->folder && md->system.mishap.step)
        keep_last_sound_state(md);
    return status;
}
