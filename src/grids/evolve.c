#include "grids/evolve.h"

#include "grids/sample_view.h"
#include "mpi/agree.h"

static void step(void *argument, int64_t after, int64_t count, bool observed) {
    dc_field_run *run = argument;
    run->started = run->started > 0 ? run->started : dc_now();
    dc_march_steps(&run->march, after, count);
}

static void advance(void *argument, double until, double seconds, dc_advance *advance) {
    dc_field_run *run = argument;
    run->started = run->started > 0 ? run->started : dc_now();
    dc_implicit_advance(run->implicit, until, seconds, advance);
}

static dc_status synchronize(void *argument) {
    dc_field_run *run = argument;
    return dc_agree_on_device(run->march.team, run->march.part.device);
}

static dc_status fetch_view(void *argument, const dc_moment *moment) {
    dc_field_run *run = argument;
    if (run->implicit)
        return dc_implicit_fetch(run->implicit, (double *)run->march.host);
    dc_march_fetch_at(&run->march, moment->step, moment->offset);
    return synchronize(argument);
}

static dc_status take_seismogram(void *argument, const dc_moment *moment) {
    dc_field_run *run = argument;
    dc_seismogram_collect(&run->seismogram);
    DC_TRY(synchronize(run));
    const dc_run_folder *folder = run->outputs.folder;
    if (!moment->last || !folder)
        return DC_OK;
    if (run->gather.segy)
        DC_TRY(dc_gather_save(&run->gather, &run->seismogram, &run->march.problem->grid,
                              dc_run_file(folder, "traces.sgy").text));
    return dc_seismogram_save(&run->seismogram, dc_run_file(folder, "traces.npy").text);
}

/* The seismogram is the last array, and it grows. */
static void size_seismogram(dc_field_run *run) {
    dc_state *state = &run->run.checkpointer.state;
    dc_state_array *array = &state->array[state->arrays - 1];
    if (run->seismogram.count) {
        array->extent[1] = run->seismogram.rows;
        array->own = dc_seismogram_own(&run->seismogram);
    }
}

static dc_status fetch_state(void *argument) {
    dc_field_run *run = argument;
    dc_seismogram_collect(&run->seismogram);
    size_seismogram(run);
    return run->implicit ? fetch_view(run, NULL) : dc_march_fetch(&run->march);
}

/* An array that has some values for each cell of a brick, side by side along the last axis. */
static dc_state_array array_of(const dc_field_problem *problem, const char *name, dc_brick whole,
                               dc_brick own, int64_t per_cell, void *values) {
    const dc_grid *grid = &problem->grid;
    dc_state_array array = {name, problem->precision, grid->dimensions, {1}, {{{0, 1}}}, values};
    for (int axis = 0; axis < grid->dimensions; axis++) {
        const int from = dc_grid_axis(grid, axis), to = DC_AXES - grid->dimensions + axis;
        const int64_t factor = from == 2 ? per_cell : 1;
        array.extent[to] = whole.axis[from].count * factor;
        array.own.axis[to] = (dc_range){(own.axis[from].first - whole.axis[from].first) * factor,
                                        own.axis[from].count * factor};
    }
    return array;
}

static void name_state(dc_field_run *run) {
    static const char *const names[] = {"Field", "FieldBefore"};
    static const char *const layer_names[] = {"Layer0-", "Layer0+", "Layer1-",
                                              "Layer1+", "Layer2-", "Layer2+"};
    const dc_march *march = &run->march;
    const dc_field_problem *problem = march->problem;
    const dc_grid *grid = &problem->grid;
    dc_state *state = &run->run.checkpointer.state;
    for (int role = 0; role < dc_state_fields(problem); role++)
        dc_state_add_array(state, array_of(problem, names[role], dc_brick_of(grid->extent),
                                           march->part.storage.own, 1, dc_march_host(march, role)));
    for (int named = 0; named < 2 * grid->dimensions; named++) {
        const int face = 2 * dc_grid_axis(grid, named / 2) + named % 2;
        const dc_layer *layer = &march->layers.face[face];
        dc_state_array array = array_of(problem, layer_names[named], dc_layer_brick(grid, face),
                                        layer->own, DC_LAYER_VALUES, layer->host);
        array.optional = run->lacks_layers;
        if (grid->layer[face / 2][face % 2])
            dc_state_add_array(state, array);
    }
    if (run->implicit)
        dc_state_add_numbers(state, "NextStep", &run->implicit->next_step, 1);
    const dc_seismogram *seismogram = &run->seismogram;
    if (seismogram->count)
        dc_state_add_array(state, (dc_state_array){"Traces",
                                                   problem->precision,
                                                   2,
                                                   {1, 0, seismogram->count},
                                                   dc_seismogram_own(seismogram),
                                                   seismogram->kept});
}

int64_t dc_field_trace_rows(const dc_field_run *run) {
    return run->implicit ? dc_trace_rows(run->march.problem, run->run.timeline.end)
                         : dc_timeline_steps(&run->run.timeline) + 1;
}

/* Moves the state from the host's copy to the device. */
static dc_status start(dc_field_run *run, bool resumed) {
    dc_march *march = &run->march;
    dc_implicit *implicit = run->implicit;
    DC_TRY(implicit ? dc_implicit_restore(implicit, (double *)march->host)
                    : dc_march_start(march, !resumed            ? DC_FROM_INPUT
                                            : run->lacks_layers ? DC_FROM_FIELDS
                                                                : DC_FROM_STATE));
    if (!resumed)
        dc_seismogram_sample(&run->seismogram,
                             implicit ? implicit->solver.u : dc_march_field(march, DC_FIELD_NOW));
    march->seismogram = run->seismogram.count ? &run->seismogram : NULL;
    if (implicit) {
        implicit->time = run->run.checkpointer.state.bookmark.reached;
        implicit->seismogram = march->seismogram;
    }
    return DC_OK;
}

dc_status dc_field_evolve(dc_field_run *run) {
    dc_march *march = &run->march;
    const dc_field_problem *problem = march->problem;
    dc_checkpointer *checkpointer = &run->run.checkpointer;
    const bool resumed = checkpointer->first_step > 0;
    dc_profile_enter(&march->team->profile, DC_PHASE_START);
    if (run->seismogram.count)
        DC_TRY(
            dc_seismogram_create(&run->seismogram, march->team,
                                 run->implicit ? &run->implicit->solver.system.part : &march->part,
                                 &problem->grid, problem->reach, dc_field_trace_rows(run)));
    name_state(run);
    if (resumed) {
        run->seismogram.rows = run->implicit
                                   ? dc_trace_rows(problem, checkpointer->state.bookmark.reached)
                                   : checkpointer->first_step + 1;
        size_seismogram(run);
        DC_TRY(dc_checkpointer_load(checkpointer));
    }
    DC_TRY(start(run, resumed));
    if (run->seismogram.count)
        dc_observers_add(&run->run.observers, (dc_observer){run, .take = take_seismogram});
    dc_field_outputs_attach(&run->outputs, &run->run.observers);
    dc_field_sampler sampler = {march, run->implicit};
    dc_field_sampler_attach(&sampler, &run->run.live);
    dc_profile_enter(&march->team->profile, DC_PHASE_COMPUTE);
    return dc_run_loop(&run->run, &(dc_stepper){run, step, synchronize, NULL, fetch_view,
                                                fetch_state, .stride = problem->depth,
                                                .advance = run->implicit ? advance : NULL});
}

dc_status dc_field_verify(dc_field_run *run, dc_probe *probe, double *error) {
    dc_march *march = &run->march;
    const int64_t step = run->run.checkpointer.state.bookmark.step;
    dc_profile_enter(&march->team->profile, DC_PHASE_VERIFY);
    DC_TRY(dc_march_fetch(march));
    for (int role = 0; role < dc_state_fields(march->problem); role++)
        dc_probe_take(probe, role, dc_march_host(march, role));
    dc_probe_take_layers(probe, &march->layers);
    march->seismogram = NULL;
    dc_march_steps(march, step, probe->steps);
    DC_TRY(dc_march_fetch(march));
    *error = dc_probe_error(march->team, probe, step, march->host, &march->layers);
    return DC_OK;
}

dc_status dc_implicit_verify(dc_field_run *run, dc_field_problem *problem, double *error) {
    dc_implicit *implicit = run->implicit;
    dc_poisson_system *system = &implicit->solver.system;
    dc_team *team = run->march.team;
    double *found = (double *)run->march.host, *finer = system->host;
    dc_profile_enter(&team->profile, DC_PHASE_VERIFY);
    DC_TRY(dc_implicit_fetch(implicit, found));
    DC_TRY(dc_read_initial_heat(problem, &system->links, finer));
    DC_TRY(dc_implicit_restore(implicit, finer));
    implicit->tolerance /= 10;
    implicit->time = implicit->next_step = 0;
    implicit->seismogram = NULL;
    dc_implicit_advance(implicit, run->run.timeline.end, INFINITY, &(dc_advance){0});
    DC_TRY(dc_implicit_fetch(implicit, finer));
    double most = 0;
    for (int64_t cell = 0; cell < dc_brick_size(system->links.own); cell++)
        most = fmax(most, fabs(found[cell] - finer[cell]));
    const dc_quantity *initial = &problem->quantity[DC_FIELD_NOW];
    const double low = fmin(initial->least, dc_moments_stat(&run->outputs.totals, DC_STAT_MIN)),
                 high = fmax(initial->most, dc_moments_stat(&run->outputs.totals, DC_STAT_MAX));
    most = dc_team_allreduce_real(team, DC_MAX, most);
    *error = most > 0 ? most / fmax(high - low, 1e-9 * fmax(high, -low)) : 0;
    return DC_OK;
}
