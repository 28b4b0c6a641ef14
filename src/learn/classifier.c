#include "learn/classifier.h"

#include "mpi/agree.h"

#define BATCH_BYTES (8 * DC_MIB)

enum { CHECKED_ROWS = 16 };

static int64_t batch_rows(const dc_classifier *classifier) {
    return dc_max(1, BATCH_BYTES / DC_DOUBLES(classifier->columns + 1 +
                                              2 * dc_class_pairs(classifier->classes)));
}

dc_memory_need dc_classify_need(const dc_classifier *classifier, int64_t vectors, bool gpu) {
    const int64_t model = DC_DOUBLES(vectors * (classifier->columns + classifier->classes));
    const int64_t tile = dc_similarity_bytes(dc_max(vectors, batch_rows(classifier)), gpu);
    const int64_t batch = dc_max(BATCH_BYTES, DC_DOUBLES(classifier->columns));
    return gpu ? (dc_memory_need){model + batch + DC_STAGING_BYTES, model + batch + tile}
               : (dc_memory_need){model + batch + tile};
}

static int64_t pair_of(int64_t classes, int64_t first, int64_t second) {
    return dc_class_pairs(classes) - dc_class_pairs(classes - first) + second - first - 1;
}

double dc_plain_decision(const dc_classifier *classifier, const double *row, int64_t first,
                         int64_t second, double *scratch, double *size) {
    long double sum = classifier->offsets[pair_of(classifier->classes, first, second)];
    *size = 1;
    for (int side = 0; side < 2; side++) {
        const int64_t own = side ? second : first,
                      place = dc_weight_place(own, side ? first : second);
        for (int64_t i = classifier->starts[own]; i < classifier->starts[own + 1]; i++) {
            const double weight = classifier->weights[i * (classifier->classes - 1) + place];
            const double term =
                weight == 0
                    ? 0
                    : weight * dc_plain_similarity(&classifier->similarity, row,
                                                   classifier->vectors + i * classifier->columns,
                                                   scratch);
            sum += term;
            *size += fabs(term);
        }
    }
    return (double)sum;
}

/* Each class's sums for some rows: for each row, one against each other class. */
typedef struct {
    const dc_classifier *classifier;
    const double *sums;
    int64_t rows;
} batch;

static double decision_of(batch batch, int64_t row, int64_t first, int64_t second) {
    const int64_t classes = batch.classifier->classes;
    return batch.sums[(first * batch.rows + row) * (classes - 1) + dc_weight_place(first, second)] +
           batch
               .sums[(second * batch.rows + row) * (classes - 1) + dc_weight_place(second, first)] +
           batch.classifier->offsets[pair_of(classes, first, second)];
}

/* A tie goes to the earlier class. Returns -1 if a sum is not finite. */
static int32_t vote(batch batch, int64_t row) {
    int32_t votes[DC_MOST_CLASSES], winner = 0;
    memset(votes, 0, (size_t)batch.classifier->classes * sizeof *votes);
    for (int32_t first = 0; first < batch.classifier->classes; first++) {
        for (int32_t second = first + 1; second < batch.classifier->classes; second++) {
            const double decision = decision_of(batch, row, first, second);
            if (!isfinite(decision))
                return -1;
            votes[decision > 0 ? first : second]++;
        }
        winner = votes[first] > votes[winner] ? first : winner;
    }
    return winner;
}

static void check_rows(batch batch, const double *rows, double *scratch, dc_array_check *check) {
    const dc_classifier *classifier = batch.classifier;
    for (int64_t row = 0; row < dc_min(CHECKED_ROWS, batch.rows); row++, check->samples++) {
        const int64_t second = dc_max(1, classifier->classes - 1), first = row % second;
        double size;
        const double right = dc_plain_decision(classifier, rows + row * classifier->columns, first,
                                               second, scratch, &size);
        dc_check_include(check, fabs(decision_of(batch, row, first, second) - right) / size);
    }
}

static dc_status classify(const dc_learner *learner, dc_classifier *classifier,
                          const dc_samples *rows, int32_t *classes, dc_array_check *check) {
    dc_device *device = learner->device;
    const int64_t columns = classifier->columns, count = classifier->starts[classifier->classes],
                  width = classifier->classes - 1;
    const int64_t height = dc_max(1, dc_min(rows->own.count, batch_rows(classifier)));
    double *norms = dc_learner_reals(learner, count),
           *scratch = dc_learner_reals(learner, classifier->similarity.graph.count);
    DC_TRY(dc_team_agree(learner->team));
    dc_similarity_start(&classifier->similarity, device, columns, dc_max(count, height));
    const dc_normed_rows vectors = {
        dc_lend_to_device(device, classifier->vectors, DC_DOUBLES(count * columns)),
        dc_lend_to_device(device, dc_find_norms(classifier->vectors, count, columns, norms),
                          DC_DOUBLES(count)),
        count};
    const double *weights =
        dc_lend_to_device(device, classifier->weights, DC_DOUBLES(count * width));
    const dc_twin given = dc_twin_create(device, DC_DOUBLES(height * (columns + 1))),
                  sums = dc_twin_create(device, DC_DOUBLES(height * classifier->classes * width));
    for (int64_t top = 0; top < rows->own.count && !device->error.status; top += height) {
        const batch batch = {classifier, sums.host, dc_min(height, rows->own.count - top)};
        memcpy(given.host, dc_sample_row(rows, top), (size_t)DC_DOUBLES(batch.rows * columns));
        dc_find_norms(given.host, batch.rows, columns, (double *)given.host + batch.rows * columns);
        dc_twin_send(device, given, DC_DOUBLES(batch.rows * (columns + 1)));
        const dc_normed_rows part = {
            given.device, (const double *)given.device + batch.rows * columns, batch.rows};
        for (int64_t own = 0; own < classifier->classes; own++)
            dc_similarity_sums(&classifier->similarity, part,
                               dc_normed_part(vectors, dc_class_range(classifier, own), columns),
                               weights + classifier->starts[own] * width, width,
                               (double *)sums.device + own * batch.rows * width);
        dc_twin_fetch(device, sums, DC_DOUBLES(batch.rows * classifier->classes * width));
        for (int64_t row = 0; row < batch.rows && !device->error.status; row++)
            if ((classes[top + row] = vote(batch, row)) < 0)
                dc_error_set(&device->error, DC_REFUSED,
                             "the kernel's formula is not finite for some rows of %s",
                             learner->table->name);
        if (check && !top && !device->error.status)
            check_rows(batch, given.host, scratch, check);
    }
    return dc_agree_on_device(learner->team, device);
}

dc_status dc_classify(const dc_learner *learner, dc_classifier *classifier, const dc_samples *rows,
                      int32_t *classes, dc_array_check *check) {
    const dc_device_mark mark = dc_device_now(learner->device);
    classify(learner, classifier, rows, classes, check);
    dc_device_release(learner->device, mark);
    if (check) {
        check->limit = 1e-7;
        check->largest = dc_team_allreduce_real(learner->team, DC_MAX, check->largest);
        check->samples = dc_team_allreduce_integer(learner->team, DC_SUM, check->samples);
    }
    return learner->team->error.status;
}
