#include "learn/svm.h"

#include "base/checksum.h"
#include "base/quantile.h"
#include "io/random.h"
#include "learn/commands/classes.h"
#include "learn/commands/project_labels.h"
#include "learn/commands/resident.h"

static DC_DEFINE_OPTION(opt_label, "Learning", "label", DC_TEXT, "COLUMN",
                        "the one that holds the classes, by its name or its number from 0");
static DC_DEFINE_OPTION(opt_kernel, "Learning", "kernel", DC_TEXT, "KIND",
                        "rbf, linear, or formula:TEXT of d, d2, dot and gamma", "rbf");
static DC_DEFINE_OPTION(opt_cost, "Learning", "cost", DC_POSITIVE, "C",
                        "of a row within the margin; a higher one fits more closely", "1");
static DC_DEFINE_OPTION(
    opt_gamma, "Learning", "gamma", DC_POSITIVE, "VALUE",
    "of the kernel; by default 1 over the columns times the variance of all values");
static DC_DEFINE_OPTION(
    opt_holdout, "Learning", "holdout", DC_REAL, "SHARE",
    "of each class's rows to keep from the training, to measure the accuracy on", "0.2");

enum { MOST_LISTED_CLASSES = 30 };

typedef struct {
    dc_learning *learning;
    dc_svm svm;
    dc_classifier classifier;
    dc_classes classes;
    const char *formula;
    double gamma;
    dc_scaling scaling;
    int64_t *order; /* the training rows by class, and then the held-out ones */
    dc_samples training, held;
    int32_t *found; /* the classes of the latter */
    int64_t right;
    dc_excerpt_rows excerpt;
    int64_t *excerpt_classes;
} machine;

static const char *formula_of(const dc_job *job) {
    static const char prefix[] = "formula:";
    const char *kernel = dc_job_text(job, &opt_kernel);
    return !strcmp(kernel, "rbf")                        ? "exp(-gamma*d2)"
           : !strcmp(kernel, "linear")                   ? "dot"
           : !strncmp(kernel, prefix, sizeof prefix - 1) ? kernel + sizeof prefix - 1
                                                         : NULL;
}

static dc_status check_options(dc_job *job, dc_similarity *similarity, dc_arena *arena) {
    dc_error *error = &job->team->error;
    if (!dc_job_has(job, &opt_label))
        return dc_refuse(error, "svm needs --label COLUMN, the column that holds the classes");
    if (!(dc_job_real(job, &opt_holdout) >= 0 && dc_job_real(job, &opt_holdout) < 1))
        return dc_refuse(error, "--holdout is a share from 0 to below 1, such as 0.2, not '%s'",
                         dc_job_text(job, &opt_holdout));
    if (!formula_of(job))
        return dc_refuse(error,
                         "--kernel must be rbf, linear, or a formula such as 'formula:(gamma*dot + "
                         "1)^3', not '%s'",
                         dc_excerpt(dc_job_text(job, &opt_kernel)).text);
    DC_TRY(dc_similarity_parse(similarity, formula_of(job), 1, arena, error));
    return dc_job_has(job, &opt_gamma) && !similarity->has_gamma
               ? dc_refuse(error, "--gamma does nothing, since this kernel has none")
               : DC_OK;
}

static dc_status check_line(dc_job *job) {
    DC_SCOPED_ARENA(arena);
    return check_options(job, &(dc_similarity){0}, &arena);
}

static dc_memory_need need_on(const void *problem, int ranks) {
    const machine *machine = problem;
    const dc_learner *learner = &machine->learning->learner;
    const int64_t rows = learner->table->rows;
    const dc_memory_need training = dc_svm_need(&machine->classifier, rows, learner->budget.gpu),
                         testing =
                             dc_classify_need(&machine->classifier, rows, learner->budget.gpu);
    return (dc_memory_need){training.host + testing.host +
                                DC_DOUBLES(2 * rows * (learner->table->columns + 2)),
                            dc_max(training.device, testing.device)};
}

static double draw_of(const machine *machine, int64_t row) {
    /* Not the first draw, which a generated table's row of that number has had. */
    return dc_random_uniform(&(dc_random){
        (uint64_t)dc_job_integer(machine->learning->job, &dc_opt_seed), (uint64_t)row, UINT64_MAX});
}

/* Each class holds out the rows with its lowest draws, and keeps at least one. A class whose rows
 * were all dropped goes. */
static dc_status split_rows(machine *machine) {
    const dc_learner *learner = &machine->learning->learner;
    dc_classifier *classifier = &machine->classifier;
    dc_categories *names = &machine->classes.names;
    const int64_t rows = learner->table->rows;
    int32_t *of_row = machine->classes.of_row, renamed[DC_MOST_CLASSES];
    int64_t ends[DC_MOST_CLASSES + 1] = {0}, next[DC_MOST_CLASSES];
    double *draws = dc_learner_reals(learner, rows), least[DC_MOST_CLASSES];
    machine->order = dc_arena_alloc(learner->arena, rows, sizeof(int64_t), &learner->team->error);
    DC_TRY(dc_team_agree(learner->team));
    for (int64_t row = 0; row < rows; row++)
        ends[of_row[row] + 1]++;
    for (int64_t own = 0, total = ends[0] = 0; own < names->count; own++) {
        const int64_t count = ends[own + 1];
        next[own] = ends[own + 1] = total += count;
        renamed[own] = (int32_t)classifier->classes;
        names->names[classifier->classes] = names->names[own];
        classifier->classes += count > 0;
    }
    for (int64_t row = 0; row < rows; row++)
        if (of_row[row] >= 0)
            draws[--next[of_row[row]]] = draw_of(machine, row);
    for (int64_t own = 0; own < names->count; own++) {
        const int64_t count = ends[own + 1] - ends[own],
                      held = dc_min(count - 1,
                                    llround(dc_job_real(machine->learning->job, &opt_holdout) *
                                            (double)count));
        least[own] = count ? dc_select(draws + ends[own], count, held) : 0;
        next[own] = classifier->starts[renamed[own]];
        for (int64_t i = ends[own]; i < ends[own + 1]; i++)
            classifier->starts[renamed[own] + 1] = next[own] += draws[i] >= least[own];
        next[own] = classifier->starts[renamed[own]];
    }
    machine->training.rows = classifier->starts[classifier->classes];
    for (int64_t row = 0; row < rows; row++) {
        const int32_t own = of_row[row];
        if (own >= 0) {
            machine->order[draw_of(machine, row) >= least[own]
                               ? next[own]++
                               : machine->training.rows + machine->held.rows++] = row;
            of_row[row] = renamed[own];
        }
    }
    if (ends[names->count] < rows)
        dc_json_set_integer(machine->learning->job->result, "dropped_rows",
                            machine->learning->arrays.input->rows - ends[names->count]);
    if (ends[names->count] < rows)
        dc_team_say(learner->team, DC_WARNING, "%s: left out %" PRId64 " rows without a class",
                    learner->table->name, rows - ends[names->count]);
    return DC_OK;
}

static dc_status check_classes(const machine *machine) {
    const dc_learner *learner = &machine->learning->learner;
    const int64_t classes = machine->classifier.classes;
    if (classes < 2)
        return dc_refuse(&learner->team->error,
                         "%s has %s%s%s, and a classifier needs at least two; check --label",
                         learner->table->name, classes ? "only the class '" : "no class",
                         classes ? dc_excerpt(*machine->classes.names.names).text : "",
                         classes ? "'" : "");
    if (classes > MOST_LISTED_CLASSES && 2 * classes > learner->table->rows)
        return dc_refuse(&learner->team->error,
                         "the column that --label names has %" PRId64
                         " different values in the %" PRId64
                         " rows of %s, so it holds no classes; for a quantity, use fit",
                         classes, learner->table->rows, learner->table->name);
    return DC_OK;
}

static dc_status plan(machine *machine) {
    dc_learning *learning = machine->learning;
    dc_job *job = learning->job;
    dc_iteration *iteration = &machine->svm.iteration;
    check_options(job, &machine->classifier.similarity, &learning->arena);
    DC_TRY(dc_team_agree(job->team));
    DC_TRY(
        dc_open_without_label(learning, job->invocation->input[0], dc_job_text(job, &opt_label)));
    DC_TRY(dc_resident_claim(
        learning, &iteration->checkpointer,
        DC_RESIDENT_FILES("model.json|@(mean|scale|vectors|weights|offsets|held_out).npy")));
    const dc_array *table = learning->learner.table;
    DC_TRY(dc_learning_prepare(learning,
                               pow((double)table->rows, 2) * (double)(200 + 4 * table->columns)));
    table = learning->learner.table;
    dc_result_shape(job, &table->shape);
    machine->classifier.columns = table->columns;
    DC_TRY(dc_classes_read(learning, dc_job_text(job, &opt_label), &machine->classes));
    DC_TRY(split_rows(machine));
    DC_TRY(check_classes(machine));
    dc_json_set_integer(job->result, "classes", machine->classifier.classes);
    dc_resident_fix_options(
        job, iteration,
        DC_OPTIONS(&opt_cost, &opt_gamma, &opt_holdout, &dc_opt_seed, &dc_opt_standardize));
    dc_state_fix_data(&iteration->checkpointer.state, "--kernel", dc_job_text(job, &opt_kernel),
                      dc_hash(machine->formula, (int64_t)strlen(machine->formula), 0));
    dc_state_fix_data(&iteration->checkpointer.state, "--label", dc_job_text(job, &opt_label),
                      dc_hash(machine->classes.of_row, table->rows * (int64_t)sizeof(int32_t), 0));
    return dc_resident_begin(learning, need_on, machine,
                             DC_DOUBLES(4 * dc_svm_state(&machine->classifier, table->rows) +
                                        table->rows * table->columns));
}

/* As scikit-learn's "scale", from the values before any centring of ours. */
static double usual_gamma(const machine *machine, bool centred) {
    const dc_samples *rows = &machine->training;
    const double *values = rows->values;
    const int64_t count = rows->rows * rows->columns;
    double sum = 0, squares = 0;
    for (int64_t i = 0; i < count; i++)
        sum += values[i] + (centred ? machine->scaling.mean[i % rows->columns] : 0);
    for (int64_t i = 0; i < count; i++)
        squares += pow(values[i] + (centred ? machine->scaling.mean[i % rows->columns] : 0) -
                           sum / (double)count,
                       2);
    return squares > 0 ? (double)rows->rows / squares : 1;
}

/* Centring saves digits, and changes no class, unless a formula of the user's takes products. */
static dc_status load(machine *machine) {
    dc_learning *learning = machine->learning;
    dc_job *job = learning->job;
    const dc_learner *learner = &learning->learner;
    dc_similarity *similarity = &machine->classifier.similarity;
    const int64_t columns = learner->table->columns, count = machine->training.rows,
                  held = machine->held.rows;
    dc_samples all;
    DC_TRY(dc_samples_read_all(learner, learner->table, &all));
    dc_iteration_fix_rows(&machine->svm.iteration, learner->table->name, &all);
    double *sorted = machine->classifier.vectors =
        dc_learner_reals(learner, (count + held) * columns);
    DC_TRY(dc_team_agree(job->team));
    for (int64_t i = 0; i < count + held; i++)
        memcpy(sorted + i * columns, dc_sample_row(&all, machine->order[i]),
               (size_t)DC_DOUBLES(columns));
    machine->training = (dc_samples){sorted, DC_DOUBLE, count, columns, {0, count}};
    const dc_range own = dc_split(held, job->team->size, job->team->rank);
    machine->held =
        (dc_samples){sorted + (count + own.first) * columns, DC_DOUBLE, held, columns, own};
    const bool centre = !similarity->has_product || !strcmp(machine->formula, "dot");
    DC_TRY(
        dc_resident_scale(learning, &machine->training, machine->order, centre, &machine->scaling));
    dc_samples_scale(&machine->held, machine->scaling);
    DC_TRY(dc_samples_excerpt(learner, &machine->training, &machine->excerpt));
    machine->gamma = dc_job_has(job, &opt_gamma)
                         ? dc_job_real(job, &opt_gamma)
                         : usual_gamma(machine, centre && !dc_job_has(job, &dc_opt_standardize));
    if (similarity->has_gamma)
        dc_json_set_real(job->options, opt_gamma.name, machine->gamma);
    dc_similarity_parse(similarity, machine->formula, machine->gamma, &learning->arena,
                        &job->team->error);
    double *scratch = dc_learner_reals(learner, similarity->graph.count);
    similarity->columns = columns;
    for (int64_t i = 0; i < count && !job->team->error.status; i += 1 + count / 64)
        if (!isfinite(dc_plain_similarity(similarity, sorted, sorted + i * columns, scratch)))
            dc_error_set(&job->team->error, DC_REFUSED,
                         "the kernel's formula is not finite for rows %" PRId64 " and %" PRId64
                         " of %s, counting from 0",
                         machine->order[0], machine->order[i], learner->table->name);
    return dc_team_agree(job->team);
}

static int32_t class_of_held(const machine *machine, int64_t i) {
    return machine->classes.of_row[machine->order[machine->training.rows + i]];
}

/* A high accuracy can hide that. */
static void warn_of_lost_classes(const machine *machine) {
    bool held[DC_MOST_CLASSES] = {0}, found[DC_MOST_CLASSES] = {0};
    for (int64_t i = 0; i < machine->held.rows; i++) {
        held[class_of_held(machine, i)] = true;
        found[machine->found[i]] |= machine->found[i] == class_of_held(machine, i);
    }
    char lost[DC_MESSAGE_SIZE / 2] = "";
    for (int64_t own = 0; own < machine->classifier.classes; own++)
        if (held[own] && !found[own])
            dc_append_item(lost, sizeof lost, dc_excerpt(machine->classes.names.names[own]).text);
    if (*lost)
        dc_team_say(machine->learning->job->team, DC_WARNING,
                    "the model gets no held-out row of these classes right: %s; a higher --cost or "
                    "--standardize may help",
                    lost);
}

static dc_status test(machine *machine, dc_array_check *check) {
    const dc_learner *learner = &machine->learning->learner;
    const dc_samples *held = &machine->held;
    machine->found =
        dc_arena_alloc(learner->arena, held->rows, sizeof(int32_t), &learner->team->error);
    DC_TRY(dc_team_agree(learner->team));
    DC_TRY(
        dc_classify(learner, &machine->classifier, held, machine->found + held->own.first, check));
    dc_team_allgather_in_place(learner->team, machine->found,
                               held->rows * (int64_t)sizeof(int32_t));
    for (int64_t i = 0; i < held->rows; i++)
        machine->right += machine->found[i] == class_of_held(machine, i);
    warn_of_lost_classes(machine);
    json_t *result = machine->learning->job->result;
    dc_json_set_integer(result, "support_vectors",
                        machine->classifier.starts[machine->classifier.classes]);
    dc_json_set_integer(result, "held_out", held->rows);
    if (held->rows)
        dc_json_set_real(result, "accuracy", (double)machine->right / (double)held->rows);
    return DC_OK;
}

static void draw_classes(FILE *page, const void *context) {
    const machine *machine = context;
    const dc_excerpt_rows *excerpt = &machine->excerpt;
    dc_draw_scatter(page, (dc_scatter){"Training rows, by class", excerpt->values, excerpt->count,
                                       excerpt->columns, machine->excerpt_classes,
                                       machine->classifier.classes, machine->classes.names.names});
}

static void list_confusions(FILE *page, const void *context) {
    const machine *machine = context;
    const int64_t classes = machine->classifier.classes;
    if (!machine->held.rows || classes > MOST_LISTED_CLASSES)
        return;
    int64_t counts[MOST_LISTED_CLASSES][MOST_LISTED_CLASSES] = {{0}};
    for (int64_t i = 0; i < machine->held.rows; i++)
        counts[class_of_held(machine, i)][machine->found[i]]++;
    dc_page_element(page, "h2", NULL, "Held-out rows, by their class and what they were taken for");
    fputs("<div class=\"table\"><table><tr><th>class</th>", page);
    for (int64_t found = 0; found < classes; found++)
        dc_page_element(page, "th", NULL, machine->classes.names.names[found]);
    for (int64_t own = 0; own < classes; own++) {
        fputs("</tr>\n<tr>", page);
        dc_page_element(page, "td", NULL, machine->classes.names.names[own]);
        for (int64_t found = 0; found < classes; found++)
            fprintf(page, "<td>%" PRId64 "</td>", counts[own][found]);
    }
    fputs("</tr></table></div>\n", page);
}

static dc_status save(machine *machine) {
    dc_learning *learning = machine->learning;
    dc_job *job = learning->job;
    const dc_samples *held = &machine->held;
    machine->excerpt_classes = dc_arena_alloc(&learning->arena, machine->excerpt.count,
                                              sizeof(int64_t), &job->team->error);
    DC_TRY(dc_team_agree(job->team));
    for (int64_t i = 0; i < machine->excerpt.count; i++)
        machine->excerpt_classes[i] =
            machine->classes.of_row[machine->order[machine->excerpt.rows[i]]];
    DC_TRY(dc_resident_open_folder(learning));
    DC_TRY(dc_resident_save_rows(
        learning, (dc_row_result){"held_out",
                                  {1, {held->rows}},
                                  held->own,
                                  machine->order + machine->training.rows + held->own.first,
                                  true}));
    DC_TRY(dc_classifier_save(
        learning, &(dc_class_model){&machine->classifier, machine->scaling,
                                    machine->classes.names.names, machine->formula, machine->gamma,
                                    *machine->classes.column_name ? machine->classes.column_name
                                                                  : dc_job_text(job, &opt_label)}));
    char lead[PATH_MAX] = "";
    dc_append(lead, sizeof lead,
              "From %" PRId64 " rows of %s in %" PRId64 " classes, it keeps %" PRId64
              " support vectors.",
              machine->training.rows, learning->learner.table->name, machine->classifier.classes,
              machine->classifier.starts[machine->classifier.classes]);
    if (held->rows)
        dc_append(lead, sizeof lead, " Of %" PRId64 " other rows, it gets %.1f%% right.",
                  held->rows, 100 * (double)machine->right / (double)held->rows);
    return dc_learning_report(learning, (dc_model_page){"Support vector classifier", lead, NULL,
                                                        draw_classes, machine, list_confusions});
}

static dc_status train(dc_learning *learning) {
    dc_job *job = learning->job;
    machine machine = {learning,
                       {&learning->learner, dc_job_real(job, &opt_cost), &machine.classifier},
                       .formula = formula_of(job)};
    DC_TRY(plan(&machine));
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    DC_TRY(load(&machine));
    DC_TRY(dc_resident_start_work(learning, true));
    dc_array_check checked = {0}, *check = dc_job_has(job, &dc_opt_verify) ? &checked : NULL;
    DC_TRY(dc_resident_report_run(job, &machine.svm.iteration, dc_svm_train(&machine.svm, check)));
    DC_TRY(test(&machine, check));
    dc_resident_end_work(learning, (double)machine.svm.steps, "steps/s");
    if (check)
        DC_TRY(dc_job_report_check(job, checked));
    return job->folder.path ? save(&machine) : DC_OK;
}

static dc_status run(dc_job *job) {
    return dc_run_learning(job, train);
}

const dc_command dc_svm_command = {
    .name = "svm",
    .usage = "X --label COLUMN [-o DIR]",
    .summary = "train a support vector classifier, and test it on held-out rows",
    .details = DC_TABLE_INPUTS "\nThe classes may be words or numbers. project applies the model.",
    .examples =
        {"distcompute svm flowers.csv --label species --standardize -o model",
         "distcompute svm data.npy --label 0 --kernel 'formula:(gamma*dot + 1)^3' --cost 10"},
    .inputs = 1,
    .options = DC_COMMAND_OPTIONS(&dc_opt_output, &opt_label, &opt_kernel, &opt_cost, &opt_gamma,
                                  &opt_holdout, &dc_opt_standardize, DC_LONG_RUN_OPTIONS,
                                  &dc_opt_drop_missing, DC_ARRAY_OPTIONS),
    .output_is_folder = true,
    .check_line = check_line,
    .run = run,
};
