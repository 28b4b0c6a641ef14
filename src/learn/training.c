#include "learn/training.h"

#include "base/checksum.h"
#include "io/random.h"
#include "learn/iteration.h"

/* A checkpoint holds the search's state, and one array of these numbers, the best weights of the
 * finished starts, and the weights of the current start. */
enum { START, EVALUATIONS, VALUE, BEST_VALUE, NUMBERS };

/* Unless they are standardized, all columns share one scale, so that the objective is the error in
 * the table's own units. */
static void choose_scales(dc_training *training) {
    const dc_pca *pca = &training->pca;
    const int64_t columns = dc_model_columns(&pca->model);
    const double rows = (double)training->learner->table->rows;
    const double common =
        pca->standardize || pca->total == 0 ? 1 : sqrt(pca->total / (double)columns);
    for (int64_t i = 0; i < columns; i++) {
        const double scale = pca->model.scale[i];
        double left = pca->column_variances[i];
        for (int64_t k = 0; k < pca->components; k++)
            left -= pca->variances[k] * pow(pca->model.weights[k * columns + i], 2);
        training->linear_error +=
            fmax(0, left) * scale * scale * (rows - 1) / rows / (double)columns;
        training->model.scale[i] = scale * common;
    }
}

/* Unit u of each hidden layer starts out as a rising function of principal component u mod K.
 * Weights that are only random often fold a curve, and no descent undoes that. */
static double weight_from_pca(const dc_training *training, int layer, int64_t output,
                              int64_t input) {
    const dc_pca *pca = &training->pca;
    const dc_network *network = &training->model.network;
    const int64_t columns = network->width[0], count = pca->components,
                  k = (layer ? input : output) % count;
    const double spread =
        pca->total > 0 ? sqrt(pca->variances[k] * (double)columns / pca->total) : 0;
    const double share = (double)count / network->width[layer];
    if (!layer)
        return pca->model.weights[k * columns + input] / fmax(spread, 0.1);
    if (layer + 1 == network->layers)
        return 2 * share * spread * pca->model.weights[k * columns + output];
    return output % count == k ? 1.5 * share : 0;
}

static void draw_weights(dc_training *training) {
    const dc_network *network = &training->model.network;
    dc_random random = {training->seed, UINT64_MAX - (uint64_t)training->start};
    double *weight = training->point;
    for (int layer = 0; layer < network->layers; layer++) {
        const int inputs = network->width[layer], outputs = network->width[layer + 1];
        for (int o = 0; o < outputs; o++)
            for (int i = 0; i < inputs; i++) {
                const double noise = 0.1 * dc_random_normal(&random) / sqrt(inputs);
                *weight++ =
                    weight_from_pca(training, layer, o, i) * (0.3 + dc_random_uniform(&random)) +
                    noise;
            }
        for (int o = 0; o < outputs; o++)
            *weight++ = dc_layer_has_tanh(network, layer) ? 2 * dc_random_uniform(&random) - 1 : 0;
    }
    training->evaluations = 0;
    training->value = INFINITY;
    if (training->search.state)
        dc_lbfgs_start(training->search, training->point);
}

static dc_status fetch(void *argument) {
    dc_training *training = argument;
    const int64_t count = dc_model_weights(&training->model);
    double *saved = training->saved;
    saved[START] = (double)training->start;
    saved[EVALUATIONS] = (double)training->evaluations;
    saved[VALUE] = training->value;
    saved[BEST_VALUE] = training->best_value;
    memcpy(saved + NUMBERS, training->model.weights, (size_t)DC_DOUBLES(count));
    memcpy(saved + NUMBERS + count, training->point, (size_t)DC_DOUBLES(count));
    if (!training->learner->team->rank)
        memcpy(training->saved_search, training->search.state,
               (size_t)DC_DOUBLES(dc_lbfgs_size(count)));
    return DC_OK;
}

static dc_status restore(dc_training *training) {
    const int64_t count = dc_model_weights(&training->model);
    dc_team *team = training->learner->team;
    double *saved = training->saved;
    DC_TRY(dc_checkpointer_load(&training->checkpointer));
    dc_team_broadcast(team, 0, saved, DC_DOUBLES(NUMBERS + 2 * count));
    training->start = (int64_t)saved[START];
    training->evaluations = (int64_t)saved[EVALUATIONS];
    training->value = saved[VALUE];
    training->best_value = saved[BEST_VALUE];
    memcpy(training->model.weights, saved + NUMBERS, (size_t)DC_DOUBLES(count));
    memcpy(training->point, saved + NUMBERS + count, (size_t)DC_DOUBLES(count));
    if (!training->search.state)
        return DC_OK;
    if (!team->rank)
        memcpy(training->search.state, training->saved_search,
               (size_t)DC_DOUBLES(dc_lbfgs_size(count)));
    if (!training->accord.led)
        dc_team_broadcast(team, 0, training->search.state, DC_DOUBLES(dc_lbfgs_size(count)));
    if (!dc_lbfgs_has_started(training->search)) /* the checkpoint is of a version without it */
        dc_lbfgs_start(training->search, training->point);
    return DC_OK;
}

typedef struct {
    uint64_t sum;
    int64_t row, columns;
} table_hash;

static void add_row(void *context, const double *row) {
    table_hash *hash = context;
    hash->sum += dc_hash(row, DC_DOUBLES(hash->columns), (uint64_t)hash->row++);
}

static dc_status open_checkpointer(dc_training *training) {
    const dc_learner *learner = training->learner;
    dc_checkpointer *checkpointer = &training->checkpointer;
    const int64_t count = NUMBERS + 2 * dc_model_weights(&training->model);
    table_hash hash = {0, training->coder.strips.own.first, learner->table->columns};
    if (checkpointer->folder)
        dc_each_row(learner, add_row, &hash);
    dc_state_fix_data(&checkpointer->state, "the input", learner->table->name,
                      dc_team_checksum(learner->team, hash.sum));
    dc_state_add_array(&checkpointer->state,
                       dc_rank_0_array(learner->team, "training", training->saved, count));
    dc_state_array search = dc_rank_0_array(learner->team, "search", training->saved_search,
                                            dc_lbfgs_size(dc_model_weights(&training->model)));
    search.optional = true;
    dc_state_add_array(&checkpointer->state, search);
    DC_TRY(dc_team_agree(learner->team));
    DC_TRY(dc_checkpointer_find(checkpointer));
    if (checkpointer->first_step)
        DC_TRY(restore(training));
    else
        draw_weights(training);
    return dc_checkpointer_open(checkpointer, 0, false);
}

/* Asking the checkpointer takes a collective, so that waits for an alert. */
static void monitor(dc_training *training) {
    dc_checkpointer *checkpointer = &training->checkpointer;
    dc_team *team = training->learner->team;
    const int64_t made = ++checkpointer->state.bookmark.step - checkpointer->first_step;
    if (!training->accord.alerted)
        return;
    if (dc_checkpointer_ask(checkpointer) && !checkpointer->stop)
        dc_checkpointer_save(checkpointer, fetch, training);
    const int64_t step = training->start * training->iterations + training->evaluations,
                  steps = training->starts * training->iterations;
    const double now = dc_now();
    training->accord.alarm = now + dc_checkpointer_patience(checkpointer);
    dc_team_progress(team,
                     (dc_progress){step, steps, NAN,
                                   (now - training->began) * (double)(steps - step) / (double)made,
                                   .unit = "pass"});
}

/* From the current start, until that search ends or the checkpointer stops it. */
static dc_status descend(dc_training *training, const dc_objective *objective) {
    dc_team *team = training->learner->team;
    const int64_t count = objective->parameters;
    double *trial = training->trial, *sums = training->sums;
    while (!training->checkpointer.stop) {
        if (training->search.state)
            memcpy(trial, dc_lbfgs_trial(training->search), (size_t)DC_DOUBLES(count));
        trial[count] = training->evaluations < training->iterations;
        DC_TRY(dc_evaluate_trial(team, objective, &training->accord, trial, sums));
        if (trial[count] == 0)
            break;
        if (sums[0] < training->value) {
            training->value = sums[0];
            memcpy(training->point, trial, (size_t)DC_DOUBLES(count));
        }
        if (!isfinite(training->value))
            return dc_fail(&team->error, "the objective is not finite where the search starts");
        const bool gains =
            !training->search.state || dc_lbfgs_take(training->search, sums[0], sums + 1);
        training->evaluations = gains ? training->evaluations + 1 : training->iterations;
        monitor(training);
        DC_TRY(team->error.status);
    }
    return DC_OK;
}

static dc_status search_all(dc_training *training) {
    const dc_objective objective = dc_autoencoder_objective(&training->coder);
    dc_checkpointer *checkpointer = &training->checkpointer;
    training->began = dc_now();
    for (;;) {
        DC_TRY(descend(training, &objective));
        if (checkpointer->stop)
            break;
        if (training->value < training->best_value) {
            training->best_value = training->value;
            memcpy(training->model.weights, training->point,
                   (size_t)DC_DOUBLES(objective.parameters));
        }
        if (training->start + 1 >= training->starts)
            break;
        training->start++;
        draw_weights(training);
    }
    training->seconds = dc_now() - training->began;
    return dc_checkpointer_save(checkpointer, fetch, training);
}

dc_status dc_train(dc_training *training) {
    const dc_learner *learner = training->learner;
    dc_model *model = &training->model;
    const int64_t count = dc_model_weights(model);
    model->names = learner->table->names;
    model->mean = training->pca.model.mean;
    model->scale = dc_learner_reals(learner, dc_model_columns(model));
    model->weights = dc_learner_reals(learner, count);
    training->saved = dc_learner_reals(learner, NUMBERS + 2 * count);
    training->point = dc_learner_reals(learner, count);
    training->trial = dc_learner_reals(learner, count + 1);
    training->sums = dc_learner_reals(learner, count + DC_EXTRA_SUMS);
    training->saved_search =
        dc_learner_reals(learner, learner->team->rank ? 0 : dc_lbfgs_size(count));
    training->accord = (dc_accord){dc_needs_a_leader(DC_DOUBLES(dc_lbfgs_size(count))),
                                   learner->team->interrupted};
    const bool follows = training->accord.led && learner->team->rank;
    training->search =
        (dc_lbfgs){count, follows ? NULL : dc_learner_reals(learner, dc_lbfgs_size(count))};
    training->best_value = INFINITY;
    DC_TRY(dc_team_agree(learner->team));
    choose_scales(training);
    training->coder = (dc_autoencoder){dc_plan_autoencoder(learner, &model->network), model};
    DC_TRY(dc_autoencoder_load(&training->coder));
    if (!open_checkpointer(training))
        search_all(training);
    DC_TRY(dc_checkpointer_close(&training->checkpointer));
    /* The ranks' last bits may differ, and so their choice of the best weights. */
    dc_team_broadcast(learner->team, 0, model->weights, DC_DOUBLES(count));
    training->coder.in_table_units = true;
    const dc_objective objective = dc_autoencoder_objective(&training->coder);
    DC_TRY(dc_evaluate(learner->team, &objective, model->weights, training->sums));
    training->error = training->sums[0];
    return DC_OK;
}
