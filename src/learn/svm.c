#include "learn/svm.h"

#include "base/quantile.h"
#include "mpi/agree.h"

/* The state: these numbers, the newer half of the last working set, the offsets, the weights, and
 * the slopes of the pair's rows. */
enum { FIRST, SECOND, PAIRS_DONE, STEPS, GAP, KEPT, NUMBERS, HALF = DC_WORKING_ROWS / 2 };

/* A working set is solved until its gap is this share of the whole gap, since the other rows will
 * soon change it again. */
#define SHARE_OF_GAP 0.1

enum { MOST_SET_STEPS = 100000 };

/* A pair that needs more steps than this, and than so many for each row, is given up. */
#define MOST_STEPS 1e8
#define MOST_STEPS_PER_ROW 1e3

int64_t dc_svm_state(const dc_classifier *classifier, int64_t rows) {
    return NUMBERS + HALF + dc_class_pairs(classifier->classes) + rows * classifier->classes;
}

static int64_t chosen_bytes(const dc_classifier *classifier, int64_t count) {
    return DC_DOUBLES(count * (classifier->columns + 2));
}

dc_memory_need dc_svm_need(const dc_classifier *classifier, int64_t rows, bool gpu) {
    const int64_t set = dc_min(rows, DC_WORKING_ROWS), tile = dc_similarity_bytes(rows, gpu);
    const int64_t twins = chosen_bytes(classifier, set) + DC_DOUBLES(set * set + 2 * rows);
    const int64_t host =
        twins + DC_DOUBLES(3 * rows) + dc_iteration_bytes(dc_svm_state(classifier, rows));
    return gpu ? (dc_memory_need){host, twins + tile + DC_DOUBLES(rows * classifier->columns)}
               : (dc_memory_need){host + tile};
}

/* The two classes at hand. Their rows are numbered from 0, through the first class and the second.
 */
typedef struct {
    dc_svm *svm;
    int64_t classes[2];
    dc_range rows[2];
    int64_t count;
    double *slopes;
} pair;

static pair pair_at_hand(dc_svm *svm) {
    const dc_classifier *classifier = svm->classifier;
    const double *state = svm->iteration.state;
    pair made = {svm, {(int64_t)state[FIRST], (int64_t)state[SECOND]}};
    for (int side = 0; side < 2; side++)
        made.count += (made.rows[side] = dc_class_range(classifier, made.classes[side])).count;
    made.slopes = classifier->weights + svm->rows.count * (classifier->classes - 1);
    return made;
}

static bool in_second(const pair *pair, int64_t i) {
    return i >= pair->rows[0].count;
}

static int64_t row_of(const pair *pair, int64_t i) {
    return in_second(pair, i) ? pair->rows[1].first + i - pair->rows[0].count
                              : pair->rows[0].first + i;
}

static double *weight_of(const pair *pair, int64_t i) {
    const dc_classifier *classifier = pair->svm->classifier;
    const bool side = in_second(pair, i);
    return classifier->weights + row_of(pair, i) * (classifier->classes - 1) +
           dc_weight_place(pair->classes[side], pair->classes[!side]);
}

static double lowest_of(const pair *pair, int64_t i) {
    return in_second(pair, i) ? -pair->svm->cost : 0;
}

/* The gain from moving a weight up, for a sign of 1, or down; minus infinity at its bound. */
static double gain_of(const pair *pair, int64_t i, int sign) {
    const double bound = lowest_of(pair, i) + (sign > 0 ? pair->svm->cost : 0);
    return *weight_of(pair, i) == bound ? -INFINITY : sign * pair->slopes[i];
}

/* Adds up to `wanted` rows to the set, those with the most gain in one direction. */
static int take_best(const pair *pair, int sign, int wanted, int64_t *members, int count) {
    dc_svm *svm = pair->svm;
    double *gains = svm->keys, *open = gains + pair->count;
    int64_t open_count = 0;
    for (int64_t i = 0; i < pair->count; i++) {
        gains[i] = svm->taken[i] ? -INFINITY : gain_of(pair, i, sign);
        open[open_count] = gains[i];
        open_count += gains[i] > -INFINITY;
    }
    if (!open_count || wanted < 1)
        return count;
    const double least = dc_select(open, open_count, dc_max(0, open_count - wanted));
    for (int ties = 0; ties < 2; ties++)
        for (int64_t i = 0; i < pair->count && wanted; i++)
            if (ties ? gains[i] == least : gains[i] > least) {
                svm->taken[members[count++] = i] = true;
                wanted--;
            }
    return count;
}

/* Half of the last set stays, or the weights would swing from one set to the next. */
static int choose_set(const pair *pair, int64_t members[DC_WORKING_ROWS]) {
    dc_svm *svm = pair->svm;
    double *state = svm->iteration.state;
    if (pair->count <= DC_WORKING_ROWS) {
        for (int64_t i = 0; i < pair->count; i++)
            members[i] = i;
        return (int)pair->count;
    }
    const int kept = (int)state[KEPT];
    memset(svm->taken, 0, (size_t)pair->count);
    for (int k = 0; k < kept; k++)
        svm->taken[members[k] = (int64_t)state[NUMBERS + k]] = true;
    int count = take_best(pair, 1, (DC_WORKING_ROWS - kept) / 2, members, kept);
    count = take_best(pair, -1, DC_WORKING_ROWS - count, members, count);
    count = take_best(pair, 1, DC_WORKING_ROWS - count, members, count);
    state[KEPT] = (double)dc_min(HALF, count);
    for (int k = 0; k < state[KEPT]; k++)
        state[NUMBERS + k] = (double)members[count - 1 - k];
    return count;
}

/* Sends these rows to the device. Their norms follow them, and then `changes` unless that is NULL.
 */
static dc_normed_rows send_rows(const pair *pair, const int64_t *members, int count,
                                const double *changes) {
    dc_svm *svm = pair->svm;
    const int64_t columns = svm->classifier->columns;
    double *rows = svm->chosen.host, *norms = rows + count * columns;
    for (int k = 0; k < count; k++)
        memcpy(rows + k * columns, svm->classifier->vectors + row_of(pair, members[k]) * columns,
               (size_t)DC_DOUBLES(columns));
    dc_find_norms(rows, count, columns, norms);
    for (int k = 0; k < count; k++)
        norms[count + k] = changes ? changes[k] : 0;
    dc_twin_send(svm->learner->device, svm->chosen, chosen_bytes(svm->classifier, count));
    return (dc_normed_rows){svm->chosen.device,
                            (const double *)svm->chosen.device + count * columns, count};
}

/* For rank 0. It leaves the new weights in the set, and returns the steps. */
static int64_t solve_set(const pair *pair, const int64_t *members, int count) {
    dc_svm *svm = pair->svm;
    dc_device *device = svm->learner->device;
    dc_working_set *set = &svm->set;
    const dc_normed_rows rows = send_rows(pair, members, count, NULL);
    dc_similarity_values(&svm->classifier->similarity, rows, rows, svm->values.device);
    dc_twin_fetch(device, svm->values, DC_DOUBLES((int64_t)count * count));
    set->count = count;
    set->values = svm->values.host;
    set->cost = svm->cost;
    for (int k = 0; k < count; k++) {
        set->weights[k] = *weight_of(pair, members[k]);
        set->slopes[k] = pair->slopes[members[k]];
        set->lowest[k] = lowest_of(pair, members[k]);
    }
    const double gap = count == pair->count ? 0 : SHARE_OF_GAP * svm->iteration.state[GAP];
    return device->error.status ? 0
                                : dc_smo_solver_for(device->isa)(
                                      set, fmax(gap, 0.9 * DC_SVM_TOLERANCE), MOST_SET_STEPS);
}

static dc_status update_slopes(const pair *pair, const int64_t *members, int count,
                               const double *changes) {
    dc_svm *svm = pair->svm;
    dc_team *team = svm->learner->team;
    const dc_normed_rows changed = send_rows(pair, members, count, changes);
    const dc_range own = dc_split(pair->count, team->size, team->rank);
    for (int64_t side = 0, first = 0; side < 2; first += pair->rows[side++].count) {
        const dc_range part = dc_range_overlap(own, (dc_range){first, pair->rows[side].count});
        if (part.count)
            dc_similarity_sums(&svm->classifier->similarity,
                               dc_normed_part(svm->rows,
                                              (dc_range){row_of(pair, part.first), part.count},
                                              svm->classifier->columns),
                               changed, changed.norms + count, 1,
                               (double *)svm->changes.device + part.first - own.first);
    }
    dc_twin_fetch(svm->learner->device, svm->changes, DC_DOUBLES(own.count));
    DC_TRY(dc_agree_on_device(team, svm->learner->device));
    for (int64_t i = 0; i < pair->count; i++)
        pair->slopes[i] = dc_range_holds(own, i)
                              ? pair->slopes[i] - ((const double *)svm->changes.host)[i - own.first]
                              : 0;
    dc_team_allgather_in_place(team, pair->slopes, DC_DOUBLES(pair->count));
    return DC_OK;
}

/* Sets the gap, and returns the pair's offset: the mean slope on the margin, if any row lies there.
 */
static double judge_slopes(const pair *pair) {
    double up = -INFINITY, down = -INFINITY, sum = 0, on_margin = 0, check = 0;
    for (int64_t i = 0; i < pair->count; i++) {
        const double rise = gain_of(pair, i, 1), fall = gain_of(pair, i, -1);
        up = rise > up ? rise : up;
        down = fall > down ? fall : down;
        on_margin += rise == -fall;
        sum += rise == -fall ? rise : 0;
        check += 0 * pair->slopes[i];
    }
    pair->svm->iteration.state[GAP] = up + down + check;
    return on_margin > 0 ? sum / on_margin : (up - down) / 2;
}

static dc_status end_step(const pair *pair, int64_t steps) {
    dc_svm *svm = pair->svm;
    dc_error *error = &svm->learner->team->error;
    double *state = svm->iteration.state;
    svm->classifier->offsets[(int64_t)state[PAIRS_DONE]] = judge_slopes(pair);
    if (isnan(state[GAP]) || (!steps && state[GAP] > DC_SVM_TOLERANCE))
        return dc_fail(error, "the kernel's formula is not finite for some pairs of rows of %s",
                       svm->learner->table->name);
    svm->steps += steps;
    state[STEPS] += (double)steps;
    if (state[GAP] > DC_SVM_TOLERANCE)
        return state[STEPS] < fmax(MOST_STEPS, MOST_STEPS_PER_ROW * (double)pair->count)
                   ? DC_OK
                   : dc_fail(error,
                             "the training has not converged in %.0f steps; add --standardize, or "
                             "lower --cost",
                             state[STEPS]);
    state[PAIRS_DONE]++;
    state[STEPS] = state[KEPT] = 0;
    if (++state[SECOND] == (double)svm->classifier->classes)
        state[SECOND] = ++state[FIRST] + 1;
    return DC_OK;
}

static dc_status step(void *context) {
    dc_svm *svm = context;
    dc_team *team = svm->learner->team;
    const pair pair = pair_at_hand(svm);
    if (svm->iteration.state[STEPS] == 0) {
        for (int64_t i = 0; i < pair.count; i++)
            pair.slopes[i] = in_second(&pair, i) ? -1 : 1;
        judge_slopes(&pair);
    }
    int64_t members[DC_WORKING_ROWS] = {0};
    const int count = choose_set(&pair, members);
    int64_t steps = team->rank ? 0 : solve_set(&pair, members, count);
    DC_TRY(dc_agree_on_device(team, svm->learner->device));
    dc_team_broadcast(team, 0, &steps, sizeof steps);
    dc_team_broadcast(team, 0, svm->set.weights, DC_DOUBLES(count));
    double changes[DC_WORKING_ROWS] = {0};
    int changed = 0;
    for (int k = 0; k < count; k++) {
        double *weight = weight_of(&pair, members[k]);
        members[changed] = members[k];
        changes[changed] = svm->set.weights[k] - *weight;
        changed += changes[changed] != 0;
        *weight = svm->set.weights[k];
    }
    DC_TRY(update_slopes(&pair, members, changed, changes));
    return end_step(&pair, steps);
}

static dc_status start(void *context) {
    ((dc_svm *)context)->iteration.state[SECOND] = 1;
    return DC_OK;
}

/* The gap falls about evenly in its logarithm. */
static double done(const void *context) {
    const dc_svm *svm = context;
    const double *state = svm->iteration.state;
    const double part =
        state[STEPS] > 0 ? fmax(0, fmin(0.99, log(state[GAP] / 2) / log(DC_SVM_TOLERANCE / 2))) : 0;
    return (state[PAIRS_DONE] + part) / (double)dc_class_pairs(svm->classifier->classes);
}

static dc_status check_margins(const dc_svm *svm, dc_array_check *check) {
    enum { SAMPLES = 64 };
    const dc_classifier *classifier = svm->classifier;
    dc_team *team = svm->learner->team;
    double *scratch = dc_learner_reals(svm->learner, classifier->similarity.graph.count), size;
    DC_TRY(dc_team_agree(team));
    const int64_t samples = dc_min(SAMPLES, svm->rows.count);
    for (int64_t k = team->rank, own = 0; k < samples; k += team->size, check->samples++) {
        const int64_t row = dc_split(svm->rows.count, samples, k).first;
        while (row >= classifier->starts[own + 1])
            own++;
        const int64_t other = (own + 1 + k % (classifier->classes - 1)) % classifier->classes;
        const double weight = fabs(
            classifier->weights[row * (classifier->classes - 1) + dc_weight_place(own, other)]);
        const double beyond =
            (own < other ? 1 : -1) *
                dc_plain_decision(classifier, classifier->vectors + row * classifier->columns,
                                  dc_min(own, other), dc_max(own, other), scratch, &size) -
            1;
        const double miss = fmax(weight > 0 ? beyond : 0, weight < svm->cost ? -beyond : 0);
        dc_check_include(check, miss <= 1.01 * DC_SVM_TOLERANCE + 1e-7 * size ? 0 : miss);
    }
    return DC_OK;
}

static void keep_support_vectors(dc_classifier *classifier) {
    const int64_t width = classifier->classes - 1;
    for (int64_t own = 0, row = 0, kept = 0; own < classifier->classes; own++) {
        for (; row < classifier->starts[own + 1]; row++) {
            bool supports = false;
            for (int64_t k = 0; k < width; k++)
                supports |= (classifier->weights[kept * width + k] =
                                 classifier->weights[row * width + k]) != 0;
            memmove(classifier->vectors + kept * classifier->columns,
                    classifier->vectors + row * classifier->columns,
                    (size_t)DC_DOUBLES(classifier->columns));
            kept += supports;
        }
        classifier->starts[own + 1] = kept;
    }
}

static dc_status train(dc_svm *svm, dc_array_check *check) {
    const dc_learner *learner = svm->learner;
    dc_device *device = learner->device;
    dc_classifier *classifier = svm->classifier;
    const int64_t rows = classifier->starts[classifier->classes], columns = classifier->columns,
                  set = dc_min(rows, DC_WORKING_ROWS);
    double *norms = dc_learner_reals(learner, rows);
    svm->keys = dc_learner_reals(learner, 2 * rows);
    svm->taken = dc_arena_alloc(learner->arena, rows, sizeof(bool), &learner->team->error);
    DC_TRY(dc_iteration_create(&svm->iteration, learner, dc_svm_state(classifier, rows)));
    classifier->offsets = svm->iteration.state + NUMBERS + HALF;
    classifier->weights = classifier->offsets + dc_class_pairs(classifier->classes);
    dc_similarity_start(&classifier->similarity, device, columns, rows);
    svm->rows = (dc_normed_rows){
        dc_lend_to_device(device, classifier->vectors, DC_DOUBLES(rows * columns)),
        dc_lend_to_device(device, dc_find_norms(classifier->vectors, rows, columns, norms),
                          DC_DOUBLES(rows)),
        rows};
    svm->chosen = dc_twin_create(device, chosen_bytes(classifier, set));
    svm->values = dc_twin_create(device, DC_DOUBLES(set * set));
    svm->changes = dc_twin_create(device, DC_DOUBLES(rows));
    DC_TRY(dc_agree_on_device(learner->team, device));
    DC_TRY(dc_iterate(&svm->iteration, (dc_method){svm, start, step, done}));
    if (check)
        DC_TRY(check_margins(svm, check));
    keep_support_vectors(classifier);
    return DC_OK;
}

dc_status dc_svm_train(dc_svm *svm, dc_array_check *check) {
    const dc_device_mark mark = dc_device_now(svm->learner->device);
    train(svm, check);
    dc_device_release(svm->learner->device, mark);
    return svm->learner->team->error.status;
}
