#include "grids/evolve.h"

#include "mpi/agree.h"

static void step(void *argument, int64_t after, int64_t count, bool observed) {
    dc_field_run *run = argument;
    run->started = run->started > 0 ? run->started : dc_now();
    dc_march_steps(&run->march, after, count);
}

static dc_status synchronize(void *argument) {
    dc_field_run *run = argument;
    return dc_agree_on_device(run->march.team, run->march.part.device);
}

static dc_status fetch_view(void *argument, const dc_moment *moment) {
    dc_march_fetch_at(&((dc_field_run *)argument)->march, moment->step, moment->offset);
    return synchronize(argument);
}

static dc_status take_seismogram(void *argument, const dc_moment *moment) {
    dc_field_run *run = argument;
    dc_seismogram_collect(&run->seismogram);
    DC_TRY(synchronize(run));
    return moment->last && run->outputs.folder
               ? dc_seismogram_save(&run->seismogram,
                                    dc_run_file(run->outputs.folder, "traces.npy").text)
               : DC_OK;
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
    return dc_march_fetch(&run->march);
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
    const dc_seismogram *seismogram = &run->seismogram;
    if (seismogram->count)
        dc_state_add_array(state, (dc_state_array){"Traces",
                                                   problem->precision,
                                                   2,
                                                   {1, 0, seismogram->count},
                                                   dc_seismogram_own(seismogram),
                                                   seismogram->kept});
}

dc_status dc_field_evolve(dc_field_run *run) {
    dc_march *march = &run->march;
    dc_checkpointer *checkpointer = &run->run.checkpointer;
    const bool resumed = checkpointer->first_step > 0;
    dc_profile_enter(&march->team->profile, DC_PHASE_START);
    if (run->seismogram.count)
        DC_TRY(dc_seismogram_create(&run->seismogram, march->team, &march->part,
                                    dc_timeline_steps(&run->run.timeline) + 1));
    name_state(run);
    if (resumed) {
        run->seismogram.rows = checkpointer->first_step + 1;
        size_seismogram(run);
        DC_TRY(dc_checkpointer_load(checkpointer));
    }
    DC_TRY(dc_march_start(march, !resumed            ? DC_FROM_INPUT
                                 : run->lacks_layers ? DC_FROM_FIELDS
                                                     : DC_FROM_STATE));
    if (!resumed)
        dc_seismogram_sample(&run->seismogram, dc_march_field(march, DC_FIELD_NOW));
    march->seismogram = &run->seismogram;
    if (run->seismogram.count)
        dc_observers_add(&run->run.observers, (dc_observer){run, .take = take_seismogram});
    dc_field_outputs_attach(&run->outputs, &run->run.observers);
    dc_profile_enter(&march->team->profile, DC_PHASE_COMPUTE);
    return dc_run_loop(&run->run, &(dc_stepper){run, step, synchronize, NULL, fetch_view,
                                                fetch_state, .stride = march->problem->depth});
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
