/* A classifier as a folder, and its use on new rows. */
#include "base/checksum.h"
#include "io/report/stream.h"
#include "learn/commands/classes.h"
#include "learn/commands/description.h"
#include "learn/commands/project_labels.h"
#include "learn/commands/resident.h"
#include "run/record_reader.h"

enum { PARTS = 5 };

static void list_parts(dc_class_model *model, dc_model_part parts[PARTS]) {
    dc_classifier *classifier = model->classifier;
    const int64_t vectors = classifier->starts[classifier->classes];
    const dc_model_part all[PARTS] = {
        DC_SCALING_PARTS(&model->scaling, classifier->columns),
        {"vectors.npy", &classifier->vectors, {2, {vectors, classifier->columns}}},
        {"weights.npy", &classifier->weights, {2, {vectors, classifier->classes - 1}}},
        {"offsets.npy", &classifier->offsets, {1, {dc_class_pairs(classifier->classes)}}}};
    memcpy(parts, all, sizeof all);
}

/* Of what the arrays' own checksums leave out. The classes may be renamed. */
static dc_word checksum_of(const dc_class_model *model) {
    const dc_classifier *classifier = model->classifier;
    const uint64_t starts =
        dc_hash(classifier->starts, DC_DOUBLES(classifier->classes + 1), dc_bits_of(model->gamma));
    return dc_word_printf("%016" PRIx64,
                          dc_hash(model->formula, (int64_t)strlen(model->formula), starts));
}

dc_status dc_classifier_save(dc_learning *learning, dc_class_model *model) {
    json_t *names = json_array(), *counts = json_array();
    for (int64_t own = 0; own < model->classifier->classes; own++) {
        json_array_append_new(names, dc_json_text(model->names[own]));
        json_array_append_new(counts, json_integer(dc_class_range(model->classifier, own).count));
    }
    dc_model_part parts[PARTS];
    list_parts(model, parts);
    return dc_save_model_parts(learning, "svm",
                               json_pack("{s:o, s:o, s:o, s:o, s:f, s:s}", "label",
                                         dc_json_text(model->label), "classes", names, "vectors",
                                         counts, "kernel", dc_json_text(model->formula), "gamma",
                                         model->gamma, "checksum", checksum_of(model).text),
                               parts, PARTS);
}

static bool read_classes(json_t *description, dc_class_model *model) {
    dc_classifier *classifier = model->classifier;
    json_t *names, *counts;
    const char *checksum;
    if (json_unpack(description, "{s:s, s:o, s:o, s:s, s:F, s:s}", "label", &model->label,
                    "classes", &names, "vectors", &counts, "kernel", &model->formula, "gamma",
                    &model->gamma, "checksum", &checksum))
        return false;
    classifier->classes = (int64_t)json_array_size(names);
    if (classifier->classes < 2 || classifier->classes > DC_MOST_CLASSES)
        return false;
    for (int64_t own = 0; own < classifier->classes; own++) {
        const json_int_t count = json_integer_value(json_array_get(counts, (size_t)own));
        model->names[own] = json_string_value(json_array_get(names, (size_t)own));
        if (!model->names[own] || strchr(model->names[own], '\n') || count < 0 || count > INT32_MAX)
            return false;
        classifier->starts[own + 1] = classifier->starts[own] + count;
    }
    return !strcmp(checksum, checksum_of(model).text);
}

static bool has_name(const char *names, const char *name) {
    for (const size_t length = strlen(name); *names; names += strcspn(names, "\n") + 1)
        if (!strncmp(names, name, length) && names[length] == '\n')
            return true;
    return false;
}

/* A table may still have the column of the classes, as the one that trained the model had. */
static dc_status open_table(dc_learning *learning, const dc_class_model *model, const char *names) {
    dc_job *job = learning->job;
    dc_array *table = learning->arrays.input;
    DC_TRY(dc_learning_open(learning, job->invocation->input[1]));
    if (table->columns == model->classifier->columns + 1 &&
        (table->names ? has_name(table->names, model->label)
                      : dc_is_digits(dc_span_of(model->label)))) {
        dc_team_say(job->team, DC_NOTE,
                    "%s: left out column %s, which held the classes in the training", table->name,
                    dc_excerpt(model->label).text);
        dc_array_close(job->team, table);
        DC_TRY(dc_open_without_label(learning, job->invocation->input[1], model->label));
    }
    return dc_check_same_columns(job, table, model->classifier->columns, names, "the model");
}

static dc_status load(dc_learning *learning, json_t *description, dc_class_model *model) {
    dc_job *job = learning->job;
    dc_error *error = &job->team->error;
    const char *names = NULL;
    if (!dc_load_model_columns(learning, description, &model->classifier->columns, &names) &&
        !read_classes(description, model))
        dc_refuse_damage(error, dc_description_path(job).text,
                         "its classes and its kernel do not have their checksum");
    if (!error->status)
        dc_similarity_parse(&model->classifier->similarity, model->formula, model->gamma,
                            &learning->arena, error);
    DC_TRY(dc_team_agree(job->team));
    dc_model_part parts[PARTS];
    list_parts(model, parts);
    DC_TRY(dc_load_model_parts(learning, description, parts, PARTS));
    return open_table(learning, model, names);
}

typedef struct {
    dc_learning *learning;
    dc_class_model model;
    char delimiter; /* 0 for an output that is not text */
    bool integers;
    double values[DC_MOST_CLASSES]; /* of the classes, for such an output */
    int32_t *found;                 /* for all rows */
} labelling;

static dc_status read_numbers(labelling *labelling) {
    dc_job *job = labelling->learning->job;
    labelling->integers = true;
    for (int64_t own = 0; own < labelling->model.classifier->classes; own++) {
        double *value = &labelling->values[own];
        if (!dc_parse_real(labelling->model.names[own], value) || fabs(*value) >= 0x1p53)
            return dc_refuse(&job->team->error,
                             "the model has classes such as '%s', which %s cannot hold; write "
                             ".csv, .tsv or .txt",
                             dc_excerpt(labelling->model.names[own]).text,
                             dc_job_text(job, &dc_opt_output));
        labelling->integers &= *value == floor(*value);
    }
    return DC_OK;
}

static dc_status write_numbers(const labelling *labelling, dc_range own) {
    dc_learning *learning = labelling->learning;
    dc_team *team = learning->job->team;
    double *values = dc_learner_reals(&learning->learner, own.count);
    DC_TRY(dc_team_agree(team));
    for (int64_t i = 0; i < own.count; i++) {
        values[i] = labelling->values[labelling->found[own.first + i]];
        if (labelling->integers)
            memcpy(values + i, &(int64_t){(int64_t)values[i]}, sizeof(int64_t));
    }
    dc_sink_write(&learning->arrays.sink, (dc_rectangle){own, {0, 1}}, values, &team->error);
    return dc_team_agree(team);
}

/* A header comes only with labels or a name, as for numbers. */
static dc_status write_words(dc_team *team, FILE *text, const void *context) {
    const labelling *labelling = context;
    const dc_class_model *model = &labelling->model;
    dc_learning *learning = labelling->learning;
    if (team->rank)
        return DC_OK;
    DC_SCOPED_ARENA(arena);
    dc_captions captions = dc_learning_captions(learning, NULL);
    const dc_range rows = {0, learning->learner.table->rows};
    const bool named =
        captions.labelled && (dc_has_labels(&captions) || learning->learner.table->names);
    captions.names = named ? "predicted\n" : NULL;
    const char *header =
        dc_caption_header(&captions, 1, labelling->delimiter, &arena, &team->error);
    char **starts =
             dc_has_labels(&captions)
                 ? dc_caption_rows(&captions, rows, labelling->delimiter, &arena, &team->error)
                 : NULL,
         *cells[DC_MOST_CLASSES];
    for (int64_t own = 0; own < model->classifier->classes; own++)
        cells[own] = dc_caption_cell(model->names[own], labelling->delimiter, &arena, &team->error);
    DC_TRY(team->error.status);
    fputs(header, text);
    for (int64_t row = 0; row < rows.count; row++)
        fprintf(text, "%s%s\n", starts ? starts[row] : "", cells[labelling->found[row]]);
    return DC_OK;
}

static dc_memory_need need_on(const void *problem, int ranks) {
    enum { TEXT_BYTES = 64 };
    const labelling *labelling = problem;
    const dc_learner *learner = &labelling->learning->learner;
    const dc_classifier *classifier = labelling->model.classifier;
    dc_memory_need need =
        dc_classify_need(classifier, classifier->starts[classifier->classes], learner->budget.gpu);
    need.host += DC_DOUBLES(dc_ceil_div(learner->table->rows, ranks) * (classifier->columns + 1)) +
                 learner->table->rows * (labelling->delimiter ? TEXT_BYTES : 4);
    return need;
}

dc_status dc_project_classes(dc_learning *learning, json_t *description) {
    dc_job *job = learning->job;
    dc_team *team = job->team;
    const dc_learner *learner = &learning->learner;
    dc_classifier classifier = {0};
    labelling labelling = {learning,
                           {&classifier, .names = (const char *[DC_MOST_CLASSES]){0}},
                           dc_sink_delimiter(dc_job_text(job, &dc_opt_output))};
    DC_TRY(load(learning, description, &labelling.model));
    if (!labelling.delimiter)
        DC_TRY(read_numbers(&labelling));
    DC_TRY(dc_learning_prepare(learning, (double)learner->table->rows *
                                             (double)(classifier.starts[classifier.classes] *
                                                      (2 * classifier.columns + 100))));
    const dc_shape shape = {1, {learner->table->rows}};
    dc_result_shape(job, &shape);
    DC_TRY(dc_job_check_memory(job, need_on, &labelling));
    DC_TRY(dc_arrays_begin(&learning->arrays,
                           (dc_array_plan){need_on(&labelling, team->size),
                                           .shape = labelling.delimiter ? NULL : &shape, DC_DOUBLE,
                                           labelling.integers}));
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    dc_samples x = dc_samples_share(learner->table, DC_DOUBLE, team->size, team->rank);
    labelling.found = dc_arena_alloc(learner->arena, x.rows, sizeof(int32_t), &team->error);
    DC_TRY(dc_samples_read(learner, learner->table, &x));
    dc_samples_scale(&x, labelling.model.scaling);
    DC_TRY(dc_resident_start_work(learning, true));
    dc_array_check check = {0};
    DC_TRY(dc_classify(learner, &classifier, &x, labelling.found + x.own.first,
                       dc_job_has(job, &dc_opt_verify) ? &check : NULL));
    dc_resident_end_work(learning, (double)x.rows, "rows/s");
    if (dc_job_has(job, &dc_opt_verify))
        DC_TRY(dc_job_report_check(job, check));
    if (!labelling.delimiter)
        return write_numbers(&labelling, x.own);
    dc_team_allgather_in_place(team, labelling.found, x.rows * (int64_t)sizeof(int32_t));
    return dc_save_stream(team, dc_job_text(job, &dc_opt_output), write_words, &labelling);
}
