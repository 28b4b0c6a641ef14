#include "learn/layout.h"

#include "io/random.h"
#include "mpi/agree.h"

/* The state: these numbers, the positions, and the last step's forces. */
enum { STEPS, SPEED, EFFICIENCY, NUMBERS };

enum { THREADED_NODES = 4096 };

int64_t dc_layout_state(const dc_layout_run *layout) {
    return NUMBERS + 4 * layout->graph.nodes;
}

dc_memory_need dc_layout_need(const void *problem, int ranks) {
    const dc_layout_run *layout = problem;
    const int64_t nodes = layout->graph.nodes,
                  twins = DC_DOUBLES(2 * nodes + 2 * dc_ceil_div(nodes, ranks));
    return (dc_memory_need){twins + DC_DOUBLES(2 * nodes) +
                                dc_iteration_bytes(dc_layout_state(layout)),
                            layout->learner->budget.gpu ? twins : 0};
}

static double mass_of(const dc_edges *graph, int64_t node) {
    return (double)(1 + graph->starts[node + 1] - graph->starts[node]);
}

/* Sets `forces` to each node's sum over the others. */
static dc_status repel(dc_layout_run *layout) {
    dc_device *device = layout->learner->device;
    const int64_t nodes = layout->graph.nodes, own_bytes = DC_DOUBLES(2 * layout->own.count);
    float(*places)[4] = layout->places.host;
    for (int64_t i = 0; i < nodes; i++)
        memcpy(places[i],
               (float[4]){(float)layout->positions[2 * i], (float)layout->positions[2 * i + 1],
                          (float)mass_of(&layout->graph, i)},
               sizeof *places);
    dc_twin_send(device, layout->places, nodes * (int64_t)sizeof *places);
    if (layout->own.count)
        DC_LAUNCH(
            device, DC_STREAM_COMPUTE, repulsion_sums,
            &(dc_repulsion_job){layout->own, nodes, layout->places.device, layout->pushes.device});
    dc_twin_fetch(device, layout->pushes, own_bytes);
    DC_TRY(dc_agree_on_device(layout->learner->team, device));
    memset(layout->forces, 0, (size_t)DC_DOUBLES(2 * nodes));
    memcpy(layout->forces + 2 * layout->own.first, layout->pushes.host, (size_t)own_bytes);
    dc_team_allgather_in_place(layout->learner->team, layout->forces, DC_DOUBLES(2 * nodes));
    return DC_OK;
}

static double length_of(double x, double y) {
    return sqrt(x * x + y * y);
}

/* Weighs the repulsion, and adds the pull of the edges and of the centre. */
static void add_forces(dc_layout_run *layout) {
    const dc_edges *graph = &layout->graph;
    const double repulsion = graph->nodes < 100 ? 10 : 2, *positions = layout->positions;
#pragma omp parallel for schedule(dynamic, 1024) if (graph->nodes > THREADED_NODES)
    for (int64_t i = 0; i < graph->nodes; i++) {
        const double *own = positions + 2 * i, radius = length_of(own[0], own[1]);
        double *force = layout->forces + 2 * i;
        for (int axis = 0; axis < 2; axis++)
            force[axis] =
                mass_of(graph, i) *
                (repulsion * force[axis] - (radius > 0 ? layout->gravity * own[axis] / radius : 0));
        for (const dc_edge *edge = graph->ends + graph->starts[i];
             edge < graph->ends + graph->starts[i + 1]; edge++)
            for (int axis = 0; axis < 2; axis++)
                force[axis] += edge->weight / layout->unit_weight *
                               (positions[2 * (int64_t)edge->to + axis] - own[axis]);
    }
}

/* The speed is as high as keeps the nodes' swinging within a tolerance of their steady motion. */
static void adapt_speed(double *state, double nodes, double swinging, double traction) {
    const double usual = 0.05 * sqrt(nodes), least_efficiency = 0.05;
    double tolerance = fmax(sqrt(usual), fmin(10, usual * traction / (nodes * nodes)));
    if (swinging > 2 * traction) {
        state[EFFICIENCY] *= state[EFFICIENCY] > least_efficiency ? 0.5 : 1;
        tolerance = fmax(tolerance, 1);
    }
    const double wanted =
        swinging > 0 ? tolerance * state[EFFICIENCY] * traction / swinging : state[SPEED];
    if (swinging > tolerance * traction)
        state[EFFICIENCY] *= state[EFFICIENCY] > least_efficiency ? 0.7 : 1;
    else if (state[SPEED] < 1000)
        state[EFFICIENCY] = fmin(1.3 * state[EFFICIENCY], 1e6);
    state[SPEED] = fmax(1e-9, fmin(wanted, 1.5 * state[SPEED]));
}

static dc_status step(void *context) {
    dc_layout_run *layout = context;
    const int64_t nodes = layout->graph.nodes;
    double *state = layout->iteration.state, *before = layout->positions + 2 * nodes,
           *now = layout->forces;
    DC_TRY(repel(layout));
    add_forces(layout);
    double swinging = 0, traction = 0;
    for (int64_t i = 0; i < nodes; i++) {
        swinging += mass_of(&layout->graph, i) *
                    length_of(now[2 * i] - before[2 * i], now[2 * i + 1] - before[2 * i + 1]);
        traction += mass_of(&layout->graph, i) *
                    length_of(now[2 * i] + before[2 * i], now[2 * i + 1] + before[2 * i + 1]) / 2;
    }
    if (!isfinite(swinging))
        return dc_fail(&layout->learner->team->error, "the layout flew apart; try --unweighted");
    adapt_speed(state, (double)nodes, swinging, traction);
#pragma omp parallel for if (nodes > THREADED_NODES)
    for (int64_t i = 0; i < nodes; i++) {
        const double swing =
            mass_of(&layout->graph, i) *
            length_of(now[2 * i] - before[2 * i], now[2 * i + 1] - before[2 * i + 1]);
        for (int64_t at = 2 * i; at < 2 * i + 2; at++) {
            layout->positions[at] += now[at] * state[SPEED] / (1 + sqrt(state[SPEED] * swing));
            before[at] = now[at];
        }
    }
    state[STEPS]++;
    return DC_OK;
}

static dc_status start(void *context) {
    const dc_layout_run *layout = context;
    layout->iteration.state[SPEED] = layout->iteration.state[EFFICIENCY] = 1;
    for (int64_t i = 0; i < 2 * layout->graph.nodes; i++)
        layout->positions[i] = 20 * sqrt((double)layout->graph.nodes) *
                               (dc_random_uniform(&(dc_random){layout->seed, (uint64_t)i}) - 0.5);
    return DC_OK;
}

static double done(const void *context) {
    const dc_layout_run *layout = context;
    return layout->iteration.state[STEPS] / (double)layout->iterations;
}

dc_status dc_lay_out(dc_layout_run *layout) {
    const dc_learner *learner = layout->learner;
    const dc_edges *graph = &layout->graph;
    layout->forces = dc_learner_reals(learner, 2 * graph->nodes);
    DC_TRY(dc_iteration_create(&layout->iteration, learner, dc_layout_state(layout)));
    layout->positions = layout->iteration.state + NUMBERS;
    for (int64_t i = 0; i < 2 * graph->count; i++)
        layout->unit_weight += graph->ends[i].weight / (double)(2 * graph->count);
    layout->own = dc_split(graph->nodes, learner->team->size, learner->team->rank);
    layout->places = dc_twin_create(learner->device, graph->nodes * (int64_t)sizeof(float[4]));
    layout->pushes = dc_twin_create(learner->device, DC_DOUBLES(2 * layout->own.count));
    DC_TRY(dc_agree_on_device(learner->team, learner->device));
    return dc_iterate(&layout->iteration, (dc_method){layout, start, step, done});
}

dc_array_check dc_verify_layout(dc_layout_run *layout) {
    enum { SAMPLES = 64 };
    const int64_t nodes = layout->graph.nodes;
    const double *positions = layout->positions;
    dc_array_check check = {dc_min(SAMPLES, nodes), 0, 1e-3};
    if (repel(layout))
        return check;
    for (int64_t k = 0; k < check.samples; k++) {
        const int64_t i = dc_range_end(dc_split(nodes, check.samples, k)) - 1;
        double x = layout->forces[2 * i], y = layout->forces[2 * i + 1], sizes = 0x1p-1000;
        for (int64_t j = 0; j < nodes; j++) {
            const double across = positions[2 * i] - positions[2 * j],
                         up = positions[2 * i + 1] - positions[2 * j + 1];
            const double push =
                mass_of(&layout->graph, j) / (across * across + up * up + DC_REPULSION_SOFTENING2);
            x -= push * across;
            y -= push * up;
            sizes += push * length_of(across, up);
        }
        dc_check_include(&check, length_of(x, y) / sizes);
    }
    return check;
}
