#include "learn/model.h"

enum { SAMPLED_ROWS = 64, BLOCK_VALUES = 1 << 17 };

typedef struct {
    int64_t inputs, outputs;
    const double *weights, *biases; /* the latter may be NULL */
    bool by_inputs;                 /* a row of weights belongs to an input */
} layer_view;

static layer_view view_of(const dc_model *model, const double *weights, int layer) {
    layer_view view = {model->network.width[layer], model->network.width[layer + 1], weights,
                       .by_inputs = model->linear && layer};
    if (!model->linear) {
        view.weights += dc_parameters_before(&model->network, layer);
        view.biases = view.weights + view.inputs * view.outputs;
    }
    return view;
}

int64_t dc_model_weights(const dc_model *model) {
    return model->linear ? dc_model_columns(model) * dc_model_scores(model)
                         : dc_parameters_before(&model->network, model->network.layers);
}

dc_network dc_linear_network(int64_t columns, int64_t components) {
    return (dc_network){2, 1, {(int)columns, (int)components, (int)columns}};
}

const double *dc_mirror_inverse_scale(const dc_learner *learner, const dc_model *model) {
    double *inverse = dc_learner_reals(learner, dc_model_columns(model));
    for (int64_t i = 0; inverse && i < dc_model_columns(model); i++)
        inverse[i] = 1 / model->scale[i];
    return dc_mirror(learner->device, inverse, dc_model_columns(model));
}

void dc_model_queue_layer(const dc_model *model, dc_device *device, const double *weights,
                          int layer, int64_t rows, const double *in, double *out) {
    const layer_view view = view_of(model, weights, layer);
    dc_gemm(device, view.by_inputs ? 0 : DC_TRANSPOSE_B, rows, view.outputs, view.inputs, in,
            view.weights, out);
    if (view.biases)
        dc_map_columns(device,
                       (dc_columns_job){rows, view.outputs, DC_DOUBLE, DC_DOUBLE, out, out,
                                        .plus = view.biases,
                                        .with_tanh = dc_layer_has_tanh(&model->network, layer)});
}

const double *dc_model_apply(const dc_model *model, const double *row, int layers,
                             double *scratch) {
    double *in = scratch, *out = scratch + dc_widest_layer(&model->network);
    for (int64_t i = 0; i < dc_model_columns(model); i++)
        in[i] = (row[i] - model->mean[i]) / model->scale[i];
    for (int layer = 0; layer < layers; layer++) {
        const layer_view view = view_of(model, model->weights, layer);
        for (int64_t o = 0; o < view.outputs; o++) {
            double sum = model->linear ? 0 : view.biases[o];
            for (int64_t i = 0; i < view.inputs; i++)
                sum += in[i] *
                       view.weights[view.by_inputs ? i * view.outputs + o : o * view.inputs + i];
            out[o] = dc_layer_has_tanh(&model->network, layer) ? tanh(sum) : sum;
        }
        double *spare = in;
        in = out;
        out = spare;
    }
    for (int64_t i = 0; layers == model->network.layers && i < dc_model_columns(model); i++)
        in[i] = in[i] * model->scale[i] + model->mean[i];
    return in;
}

typedef struct {
    dc_strips strips;
    const dc_model *model;
    int layers;
    const dc_array_sink *sink;
    const double *mean, *scale, *inverse_scale, *weights; /* on the device, as is the next */
    double *values[2];
} projection;

dc_strips dc_plan_projection(const dc_learner *learner, const dc_model *model, int layers) {
    const int64_t real = dc_real_bytes(learner->table->precision),
                  columns = dc_model_columns(model);
    return dc_plan_strips(
        learner, (dc_strip_spec){.in = columns * real,
                                 .out = model->network.width[layers] * real,
                                 .scratch = DC_DOUBLES(2 * dc_widest_layer(&model->network)),
                                 .mirrored = DC_DOUBLES(dc_model_weights(model) + 3 * columns)});
}

static void project_strip(void *work, dc_device *device, const dc_slot *slot) {
    const projection *pass = work;
    const dc_model *model = pass->model;
    const int64_t rows = dc_strip_lines(work, slot->index).count;
    const dc_precision precision = pass->strips.learner->table->precision;
    const bool back = pass->layers == model->network.layers;
    dc_map_columns(device, (dc_columns_job){rows, dc_model_columns(model), precision, DC_DOUBLE,
                                            slot->buffer[DC_IN_A], pass->values[0], pass->mean,
                                            pass->inverse_scale});
    for (int layer = 0; layer < pass->layers; layer++)
        dc_model_queue_layer(model, device, pass->weights, layer, rows, pass->values[layer % 2],
                             pass->values[(layer + 1) % 2]);
    dc_map_columns(device,
                   (dc_columns_job){rows, model->network.width[pass->layers], DC_DOUBLE, precision,
                                    pass->values[pass->layers % 2], slot->buffer[DC_OUT],
                                    .times = back ? pass->scale : NULL,
                                    .plus = back ? pass->mean : NULL});
}

static void store_strip(void *work, const dc_slot *slot, dc_portion portion, dc_error *error) {
    const projection *pass = work;
    const dc_rectangle rectangle = {dc_strip_lines(work, slot->index),
                                    {0, pass->model->network.width[pass->layers]}};
    dc_store_portion(pass->sink, rectangle, portion, slot->buffer[DC_OUT], error);
}

dc_status dc_project(const dc_learner *learner, const dc_model *model, int layers,
                     const dc_array_sink *sink) {
    dc_device *device = learner->device;
    const int64_t columns = dc_model_columns(model);
    projection pass = {dc_plan_projection(learner, model, layers), model, layers, sink};
    DC_TRY(dc_strips_check(&pass.strips));
    dc_device_mark mark = dc_device_now(device);
    pass.mean = dc_mirror(device, model->mean, columns);
    pass.scale = dc_mirror(device, model->scale, columns);
    pass.inverse_scale = dc_mirror_inverse_scale(learner, model);
    pass.weights = dc_mirror(device, model->weights, dc_model_weights(model));
    for (int i = 0; i < DC_COUNT(pass.values); i++)
        pass.values[i] = dc_device_alloc(device, DC_DEVICE_MEMORY,
                                         pass.strips.lines * pass.strips.spec.scratch / 2);
    dc_strips_run(&pass.strips, (dc_tile_work){.compute = project_strip, .store = store_strip});
    dc_device_release(device, mark);
    return learner->team->error.status;
}

static dc_status read_rows(const dc_array *array, dc_range rows, double *to, dc_error *error) {
    return dc_read_doubles((dc_view){array}, (dc_rectangle){rows, {0, array->columns}}, to, error);
}

dc_array_check dc_verify_projection(const dc_learner *learner, const dc_model *model, int layers,
                                    const dc_array *result) {
    dc_team *team = learner->team;
    const int64_t widest = dc_widest_layer(&model->network),
                  samples = dc_min(SAMPLED_ROWS, result->rows);
    double *row = dc_learner_reals(learner, 4 * widest);
    dc_array_check check = {samples, 0, result->precision == DC_SINGLE ? 1e-6 : 1e-9};
    for (int64_t sample = team->rank; row && sample < samples; sample += team->size) {
        double *found = row + widest;
        const dc_range at = {sample * (result->rows - 1) / dc_max(1, samples - 1), 1};
        if (read_rows(learner->table, at, row, &team->error) ||
            read_rows(result, at, found, &team->error))
            break;
        const double *wanted = dc_model_apply(model, row, layers, found + widest);
        double size = model->linear ? 0 : 1;
        for (int64_t i = 0; i < dc_model_columns(model); i++)
            size = hypot(size, (row[i] - model->mean[i]) / model->scale[i]);
        for (int64_t i = 0; i < result->columns; i++) {
            const double unit = layers == model->network.layers ? model->scale[i] : 1;
            if (found[i] != wanted[i])
                dc_check_include(&check,
                                 fabs(found[i] - wanted[i]) / (size * unit + fabs(wanted[i])));
        }
    }
    check.largest = dc_team_allreduce_real(team, DC_MAX, check.largest);
    dc_team_agree(team);
    return check;
}

void dc_each_row(const dc_learner *learner, void (*visit)(void *context, const double *row),
                 void *context) {
    dc_team *team = learner->team;
    const dc_array *table = learner->table;
    const dc_range own = dc_split(table->rows, team->size, team->rank);
    const int64_t height =
        dc_max(1, dc_min(BLOCK_VALUES, learner->budget.room.host / 32) / table->columns);
    DC_SCOPED_ARENA(arena);
    double *block = dc_arena_alloc(&arena, height * table->columns, sizeof *block, &team->error);
    for (int64_t top = own.first; top < dc_range_end(own) && !team->error.status; top += height) {
        const dc_range rows = dc_range_overlap(own, (dc_range){top, height});
        read_rows(table, rows, block, &team->error);
        for (int64_t row = 0; row < rows.count; row++)
            visit(context, block + row * table->columns);
    }
}
