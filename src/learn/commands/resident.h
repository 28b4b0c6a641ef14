/* What the commands share that keep their rows in memory: knn, kmeans, mds, layout, mi and svm. */
#pragma once

#include "learn/commands/learning.h"
#include "learn/iteration.h"
#include "run/long_run.h"
#include "run/record.h"
#include "run/resources.h"

#include <inttypes.h>

/* A pattern for the files of such a command, from those that are its own. */
#define DC_RESIDENT_FILES(own) "@(report.html|rows.npy|" own ")"

/* The check_line of a command whose options cannot clash. */
static inline dc_status dc_any_line(dc_job *job) {
    return DC_OK;
}

/* Claims the folder that -o names, if any. `checkpointer` is NULL for a command of one pass. */
dc_status dc_resident_claim(dc_learning *learning, dc_checkpointer *checkpointer,
                            const char *files);

/* Refuses a problem that does not fit the memory, or whose `written` bytes do not fit the folder.
 * Unless this is a dry run, the tables can be read afterwards. */
dc_status dc_resident_begin(dc_learning *learning, dc_need_function need, const void *problem,
                            int64_t written);

/* Starts the clock, and with `multiplies` first the BLAS. */
dc_status dc_resident_start_work(dc_learning *learning, bool multiplies);
void dc_resident_end_work(dc_learning *learning, double work, const char *rate_unit);

/* Scales the rows if the job standardizes, which needs them in double, and with `centre` in any
 * case. Else the scaling changes nothing. It warns of a column that outweighs all others, or counts
 * the rows. `places` has each row's in the table, or is NULL if they are in order. */
dc_status dc_resident_scale(dc_learning *learning, const dc_samples *samples, const int64_t *places,
                            bool centre, dc_scaling *scaling);

/* Makes these options settings, which a resumed run must match. */
void dc_resident_fix_options(dc_job *job, dc_iteration *iteration, dc_option_list options);

/* Puts the iterations and the checkpoints into the record, and passes the method's `status` on. */
dc_status dc_resident_report_run(dc_job *job, const dc_iteration *iteration, dc_status status);

/* Makes the folder ready for results, and writes any rows.npy. */
dc_status dc_resident_open_folder(dc_learning *learning);

/* A result with a row for each of the table's. */
typedef struct {
    const char *stem; /* of its file's name */
    dc_shape shape;
    dc_range own; /* this rank's rows, which `values` holds */
    const void *values;
    bool integers;      /* int64_t; else doubles */
    const char *column; /* if not NULL, a table with labels also gets CSV, with these columns */
} dc_row_result;

dc_status dc_resident_save_rows(dc_learning *learning, dc_row_result result);

/* A scatter plot of rows, coloured by their groups. With more than two columns it shows their first
 * two principal components. `names` may be NULL. */
typedef struct {
    const char *title;
    const double *rows;
    int64_t count, columns;
    const int64_t *groups; /* or NULL */
    int64_t group_count;
    const char *const *names;
} dc_scatter;

void dc_draw_scatter(FILE *page, dc_scatter scatter);
