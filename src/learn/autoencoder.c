#include "learn/autoencoder.h"

#include "io/random.h"

/* A network too large for the fused kernel goes layer by layer, in double, in batches of about this
 * many values. */
enum { BATCH_VALUES = 1 << 20 };

static int64_t all_units(const dc_network *network) {
    return dc_units_before(network, network->layers + 1);
}

static int64_t batch_rows(const dc_network *network, int64_t rows) {
    return dc_max(1, dc_min(rows, BATCH_VALUES / dc_max(1, all_units(network))));
}

/* The error and the gradient, and room for each column's error. */
static int64_t sum_count(const dc_network *network) {
    return 1 + dc_parameters_before(network, network->layers) + network->width[0];
}

static int64_t scratch_count(const dc_network *network, int64_t rows) {
    return dc_can_fuse(network) ? dc_fused_parts(rows) * sum_count(network)
                                : 2 * batch_rows(network, rows) * all_units(network);
}

int64_t dc_autoencoder_bytes(const dc_array *table, const dc_network *network, int ranks) {
    const int64_t rows = dc_ceil_div(table->rows, ranks);
    return rows * table->columns * dc_real_bytes(table->precision) +
           DC_DOUBLES(scratch_count(network, rows) + batch_rows(network, rows) +
                      4 * sum_count(network));
}

dc_strips dc_plan_autoencoder(const dc_learner *learner, const dc_network *network) {
    const dc_array *table = learner->table;
    const int64_t kept = dc_autoencoder_bytes(table, network, learner->team->size);
    dc_learner beside = *learner;
    *(learner->budget.gpu ? &beside.budget.room.device : &beside.budget.room.host) -= kept;
    dc_strips strips = dc_plan_strips(
        &beside, (dc_strip_spec){.in = table->columns * dc_real_bytes(table->precision)});
    strips.learner = learner;
    *(learner->budget.gpu ? &strips.need.device : &strips.need.host) += kept;
    return strips;
}

static void keep_strip(void *work, dc_device *device, const dc_slot *slot) {
    const dc_autoencoder *coder = work;
    const dc_array *table = coder->strips.learner->table;
    const dc_range rows = dc_strip_lines(work, slot->index);
    const dc_rows kept = {coder->rows, table->columns, table->precision};
    dc_map_columns(device,
                   (dc_columns_job){rows.count, table->columns, table->precision, table->precision,
                                    slot->buffer[DC_IN_A],
                                    dc_rows_at(kept, rows.first - coder->strips.own.first, 0).reals,
                                    coder->mean, coder->inverse_scale});
}

dc_status dc_autoencoder_load(dc_autoencoder *coder) {
    const dc_learner *learner = coder->strips.learner;
    const dc_network *network = &coder->model->network;
    dc_device *device = learner->device;
    const int64_t rows = dc_max(1, coder->strips.own.count), bytes = DC_DOUBLES(sum_count(network));
    coder->staged = dc_device_alloc(device, DC_PINNED_MEMORY, bytes);
    coder->returned = dc_device_alloc(device, DC_PINNED_MEMORY, bytes);
    coder->weights = dc_device_alloc(device, DC_DEVICE_MEMORY, bytes);
    coder->sums = dc_device_alloc(device, DC_DEVICE_MEMORY, bytes);
    coder->scratch =
        dc_device_alloc(device, DC_DEVICE_MEMORY, DC_DOUBLES(scratch_count(network, rows)));
    coder->rows = dc_device_alloc(device, DC_DEVICE_MEMORY, rows * coder->strips.spec.in);
    coder->summed = dc_event_create(device, "pass summed");
    coder->ones = dc_device_ones(learner, batch_rows(network, rows));
    coder->mean = dc_mirror(device, coder->model->mean, network->width[0]);
    coder->inverse_scale = dc_mirror_inverse_scale(learner, coder->model);
    return dc_strips_run(&coder->strips, (dc_tile_work){.compute = keep_strip});
}

static void queue_batch(const dc_autoencoder *coder, dc_range batch) {
    const dc_network *network = &coder->model->network;
    dc_device *device = coder->strips.learner->device;
    const int64_t rows = batch.count, columns = network->width[0],
                  parameters = dc_model_weights(coder->model);
    const dc_rows kept = {coder->rows, columns, coder->strips.learner->table->precision};
    double *values = coder->scratch, *deltas = values + rows * all_units(network);
    dc_map_columns(device, (dc_columns_job){rows, columns, kept.precision, DC_DOUBLE,
                                            dc_rows_at(kept, batch.first, 0).reals, values});
    int64_t out = 0;
    for (int layer = 0; layer < network->layers; layer++) {
        const double *in = values + out;
        out += rows * network->width[layer];
        dc_model_queue_layer(coder->model, device, coder->weights, layer, rows, in, values + out);
    }
    DC_LAUNCH(device, DC_STREAM_COMPUTE, learn_delta,
              &((dc_delta_job){rows, columns, values + out, deltas + out, values,
                               coder->weights + parameters}));
    dc_gemm(device, DC_ACCUMULATE, 1, columns, rows, coder->ones, values + out,
            coder->sums + 1 + parameters);
    for (int layer = network->layers - 1; layer >= 0; layer--) {
        const int64_t inputs = network->width[layer], outputs = network->width[layer + 1];
        const int64_t in = out - rows * inputs, first = dc_parameters_before(network, layer);
        double *gradient = coder->sums + 1 + first;
        if (dc_layer_has_tanh(network, layer))
            DC_LAUNCH(device, DC_STREAM_COMPUTE, learn_delta,
                      &((dc_delta_job){rows, outputs, values + out, deltas + out}));
        dc_gemm(device, DC_TRANSPOSE_A | DC_ACCUMULATE, outputs, inputs, rows, deltas + out,
                values + in, gradient);
        dc_gemm(device, DC_ACCUMULATE, 1, outputs, rows, coder->ones, deltas + out,
                gradient + inputs * outputs);
        if (layer)
            dc_gemm(device, 0, rows, inputs, outputs, deltas + out, coder->weights + first,
                    deltas + in);
        out = in;
    }
}

/* The kernels work on sums, and the mean is taken afterwards, so single precision keeps its
 * range. */
static void evaluate(void *context, const double *point, double *sums, dc_error *error) {
    const dc_autoencoder *coder = context;
    const dc_model *model = coder->model;
    const dc_array *table = coder->strips.learner->table;
    dc_device *device = coder->strips.learner->device;
    const int64_t rows = coder->strips.own.count, parameters = dc_model_weights(model),
                  count = sum_count(&model->network), batch = batch_rows(&model->network, rows);
    if (!rows)
        return;
    double unit = coder->in_table_units ? 0 : 1;
    for (int64_t i = 0; coder->in_table_units && i < table->columns; i++)
        unit = fmax(unit, model->scale[i]);
    memcpy(coder->staged, point, (size_t)DC_DOUBLES(parameters));
    for (int64_t i = 0; i < table->columns; i++)
        coder->staged[parameters + i] = coder->in_table_units ? pow(model->scale[i] / unit, 2) : 1;
    dc_upload(device, DC_STREAM_COMPUTE, coder->weights, coder->staged, DC_DOUBLES(count - 1));
    dc_clear(device, DC_STREAM_COMPUTE, coder->sums, DC_DOUBLES(count));
    if (dc_can_fuse(&model->network))
        DC_LAUNCH(
            device, DC_STREAM_COMPUTE, learn_fused,
            &((dc_fused_job){model->network, table->precision, rows, coder->rows, coder->weights,
                             coder->weights + parameters, coder->scratch, coder->sums}));
    else
        for (int64_t top = 0; top < rows; top += batch)
            queue_batch(coder, (dc_range){top, dc_min(batch, rows - top)});
    dc_download(device, DC_STREAM_COMPUTE, coder->returned, coder->sums, DC_DOUBLES(count));
    dc_event_record(device, DC_STREAM_COMPUTE, coder->summed);
    dc_host_wait(device, coder->summed);
    if (dc_error_adopt(error, &device->error))
        return;
    const double share = unit * unit / ((double)table->rows * (double)table->columns);
    for (int64_t i = 0; i < count; i++)
        sums[i <= parameters ? i : 0] += share * coder->returned[i];
}

dc_objective dc_autoencoder_objective(dc_autoencoder *coder) {
    return (dc_objective){coder, dc_model_weights(coder->model), true, evaluate};
}

/* The error is checked at the trained weights. The gradient is nearly 0 there, so it is checked at
 * perturbed weights. */
#define PERTURBATION 1e-2
#define STEP 1e-6

enum { HERE, BEHIND, AHEAD, POINTS };

typedef struct {
    dc_model models[POINTS];
    double *room, errors[POINTS];
} differences;

static void add_errors(void *context, const double *row) {
    differences *state = context;
    for (int k = 0; k < POINTS; k++) {
        const dc_model *model = &state->models[k];
        const double *back = dc_model_apply(model, row, model->network.layers, state->room);
        for (int64_t i = 0; i < dc_model_columns(model); i++)
            state->errors[k] += (back[i] - row[i]) * (back[i] - row[i]);
    }
}

dc_status dc_verify_autoencoder(dc_autoencoder *coder, dc_array_check *check) {
    const dc_learner *learner = coder->strips.learner;
    const dc_model *model = coder->model;
    const dc_objective objective = dc_autoencoder_objective(coder);
    const int64_t count = objective.parameters;
    differences state = {{*model, *model, *model},
                         dc_learner_reals(learner, 2 * dc_widest_layer(&model->network))};
    double *perturbed = dc_learner_reals(learner, 4 * count + DC_EXTRA_SUMS);
    DC_TRY(dc_team_agree(learner->team));
    double *behind = state.models[BEHIND].weights = perturbed + count,
           *ahead = state.models[AHEAD].weights = behind + count, *sums = ahead + count;
    for (int64_t i = 0; i < count; i++) {
        dc_random random = {.index = (uint64_t)i};
        const double direction = dc_random_normal(&random);
        perturbed[i] = model->weights[i] + PERTURBATION * dc_random_normal(&random);
        behind[i] = perturbed[i] - STEP * direction;
        ahead[i] = perturbed[i] + STEP * direction;
    }
    dc_each_row(learner, add_errors, &state);
    dc_team_allreduce_reals(learner->team, DC_SUM, state.errors, POINTS);
    const double entries = (double)learner->table->rows * (double)learner->table->columns;
    double unit = 0, rise = 0, size = 0;
    for (int64_t i = 0; i < dc_model_columns(model); i++)
        unit = fmax(unit, model->scale[i]);
    DC_TRY(dc_evaluate(learner->team, &objective, model->weights, sums));
    dc_check_include(check, fabs(sqrt(sums[0]) - sqrt(state.errors[HERE] / entries)) / unit);
    DC_TRY(dc_evaluate(learner->team, &objective, perturbed, sums));
    for (int64_t i = 0; i < count; i++) {
        rise += sums[1 + i] * (ahead[i] - behind[i]);
        size += fabs(sums[1 + i] * (ahead[i] - behind[i]));
    }
    dc_check_include(check, fabs(rise - (state.errors[AHEAD] - state.errors[BEHIND]) / entries) /
                                (size + STEP * unit * unit));
    check->limit = learner->table->precision == DC_SINGLE ? 1e-4 : 1e-6;
    check->largest = dc_team_allreduce_real(learner->team, DC_MAX, check->largest);
    return DC_OK;
}
