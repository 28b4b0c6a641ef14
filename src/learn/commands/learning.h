/* What the commands that learn share: their table, their folder and their files. */
#pragma once

#include "arrays/commands/arrays.h"
#include "io/report/chart.h"
#include "learn/pca.h"
#include "run/checkpointer.h"

extern const dc_option dc_opt_standardize;

#define DC_TABLE_INPUTS                                                                            \
    "X has a row for each sample. It is delimited text, Parquet, .npy, HDF5 (file.h5:/name) or\n"  \
    "another array, a quoted pattern whose files stack by rows, or random:RxC. Columns of text\n"  \
    "are left out."

/* The most components that get a column in columns.csv. */
enum { DC_MOST_CSV_LOADINGS = 50 };

/* Writing more as text would take longer than the fit. */
enum { DC_MOST_CSV_SCORES = 1000000 };

/* It must not be moved. */
typedef struct {
    dc_job *job;
    dc_arrays arrays;
    dc_learner learner;
    dc_arena arena;
} dc_learning;

/* Runs `command`, and frees what it used. */
dc_status dc_run_learning(dc_job *job, dc_status (*command)(dc_learning *learning));

/* Opens the first table. */
dc_status dc_learning_open(dc_learning *learning, const char *name);

/* The two halves of that, for a command that changes the request, or has a second table. */
dc_array_request dc_learning_request(const dc_learning *learning, const char *name);
dc_status dc_learning_open_as(dc_learning *learning, const dc_array_request *requests, int inputs);

/* Refuses a table whose columns are not these, which `owner` has. */
dc_status dc_check_same_columns(dc_job *job, const dc_array *table, int64_t columns,
                                const char *names, const char *owner);

/* For scores as text: the table's labels, and a header if there are any. */
dc_captions dc_learning_captions(const dc_learning *learning, const dc_model *model);

/* Whether the folder gets scores.csv. */
bool dc_learning_labels_scores(const dc_learning *learning, const dc_model *model);

/* Opens a device, and leaves out rows with missing values if asked to. `operations` is an estimate
 * of the whole work. */
dc_status dc_learning_prepare(dc_learning *learning, double operations);

/* Refuses a table that is too small for this many components. `option` names the option that asked
 * for them. */
dc_status dc_learning_check_size(dc_learning *learning, int64_t components, const char *option);

/* Claims the folder that -o names, if any. `arrays` names the .npy files of this kind of model,
 * with bars between them. */
dc_status dc_learning_claim(dc_learning *learning, dc_checkpointer *checkpointer,
                            const char *arrays);

/* Refuses a folder that has no room for this model and its scores. */
dc_status dc_learning_plan_folder(dc_learning *learning, const dc_model *model);

/* As dc_arrays_begin, and starts the BLAS. `later` is the need of a later pass, which must fit
 * too. */
dc_status dc_learning_begin(dc_learning *learning, dc_strips strips, dc_memory_need later,
                            const dc_shape *output);

/* `variances` are those of the columns, unless the job standardizes them. */
void dc_learning_warn_of_one_column(dc_learning *learning, const double *variances);

/* Projects the table for scores.npy, or for --verify alone, and reads the scores back. */
dc_status dc_learning_score(dc_learning *learning, const dc_model *model);

/* Writes the model into the job's folder, with columns.csv and any rows.npy and scores.csv. */
dc_status dc_model_save(dc_learning *learning, const dc_model *model);
dc_status dc_model_load(dc_learning *learning, json_t *description, dc_model *model);

/* Writes rank 0's values as a file of the job's folder. */
dc_status dc_save_in_folder(dc_job *job, const char *name, const double *values, dc_shape shape);

/* An array of a model, in a file of its folder. */
typedef struct {
    const char *name;
    double **values;
    dc_shape shape;
} dc_model_part;

#define DC_SCALING_PARTS(scaling, columns)                                                         \
    {"mean.npy", &(scaling)->mean, {1, {columns}}}, {                                              \
        "scale.npy", &(scaling)->scale, {                                                          \
            1, {                                                                                   \
                columns                                                                            \
            }                                                                                      \
        }                                                                                          \
    }

/* Writes the parts, and then model.json with their checksums, the columns, and `members`, which it
 * takes over. */
dc_status dc_save_model_parts(dc_learning *learning, const char *kind, json_t *members,
                              const dc_model_part *parts, int count);

/* Reads the columns' number and names. Not collective. */
dc_status dc_load_model_columns(dc_learning *learning, json_t *description, int64_t *columns,
                                const char **names);

dc_status dc_load_model_parts(dc_learning *learning, json_t *description,
                              const dc_model_part *parts, int count);

/* Writes report.html: `lead`, the charts that `draw` makes, and the tables that `list` does. With a
 * model it adds the first two scores, and the columns. Both functions run on rank 0 only. */
typedef struct {
    const char *title, *lead;
    const dc_model *model;
    void (*draw)(FILE *page, const void *context);
    const void *context;
    void (*list)(FILE *page, const void *context);
} dc_model_page;

dc_status dc_learning_report(dc_learning *learning, dc_model_page page);
